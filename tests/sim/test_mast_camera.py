"""What `object-detector` and anchoring make of the pictures from a simulated robot's mast."""

import math

import msgspec
import mujoco
import numpy as np
import pytest
from peis_components.perception.anchoring.anchors import Anchors
from peis_components.perception.anchoring.percepts import Percept, Percepts, Representation, Tolerances
from peis_components.perception.description import describe
from peis_sim.drivers.noise import noisy
from peis_sim.engine.mast import from_mast
from peis_sim.engine.physics import Physics
from peis_sim.engine.scene import AWAY
from peis_sim.scenarios.arena import arena
from peis_sim.scenarios.home import parcel


def look(physics, place, side, anchors, time):
    physics.data.joint(physics.model.body("vacuum").jntadr[0]).qpos[:2] = place
    mujoco.mj_kinematics(physics.model, physics.data)
    ideal, random = from_mast(physics, "vacuum", side), np.random.default_rng(time)
    depth = noisy(ideal, random, 0.002 * ideal["depth"] ** 2)["depth"]
    pixels = noisy({"pixels": ideal["pixels"]}, random)["pixels"]
    percepts = msgspec.convert(describe(depth, ideal["projection"], pixels, ideal["projection"]), Percepts)
    anchors.observe(percepts.seen, "vacuum", time, percepts.view)


def test_each_can_is_found_once_and_no_wall_is_and_a_can_that_is_taken_away_goes():
    physics = Physics(arena(np.random.default_rng(7), "vacuum", "shape", 3))
    anchors = Anchors(gate=0.2, misses=2, tolerances=Tolerances(colour_noise=5, size_noise=0.2))
    for number in range(6):
        physics.carry(f"new {number}", AWAY)
    look(physics, (1.7, 2.2), 288, anchors, 0)
    cans = {name: can for name, can in physics.scene.things.items() if name.startswith("old")}
    assert len(anchors.anchors) == len(cans) + 1  # and the door
    for can in cans.values():
        (seen,) = (each.latest for each in anchors.anchors if math.dist(each.latest.place, can.place) < 0.04)
        assert seen.size[2] == pytest.approx(can.size[2], rel=0.12)
        assert seen.colour == pytest.approx(can.colour, abs=12)
    physics.carry("old 0", AWAY)
    for time in (1, 2):
        look(physics, (1.7, 2.2), 288, anchors, time)
    assert len(anchors.anchors) == len(cans)
    assert all(math.dist(each.latest.place, cans["old 0"].place) > 0.2 for each in anchors.anchors)


@pytest.mark.parametrize("seed", [7, 8])
def test_a_door_is_known_by_its_place_and_a_parcel_keeps_one_anchor_as_it_comes_round_a_corner(seed):
    physics = Physics(parcel(np.random.default_rng(seed), seed))
    anchors = Anchors(gate=1, tolerances=Tolerances(colour_noise=5, size_noise=0.1))
    things = {
        name: Representation(**each.looks, place=each.place if each.says_where else None)
        for name, each in physics.scene.things.items()
    }

    def named(near):
        described = anchors.described(things, 0)
        return [each["thing"] for each in described if math.dist(each["place"], physics.place(near)) < 0.6]

    for time, place in enumerate([(5.2, 3.4), (4.5, 3.3)]):
        look(physics, place, 160, anchors, time)
    assert [named("door"), named("cupboard")] == [["door"], ["cupboard"]]
    physics.set_open("door", True)
    for time, place in enumerate([(3.3, 3.2), (2.9, 2.7), (2.9, 2.1), (2.8, 1.8), (2.8, 1.8), (2.8, 1.8)], 2):
        look(physics, place, 160, anchors, time)
    assert [named("door"), named("parcel")] == [[], ["parcel"]]


def test_a_part_may_be_of_any_larger_thing_and_does_not_shrink_what_was_seen_whole():
    heights = {"low": 0.1, "middling": 0.3, "tall": 0.5}
    things = {name: Representation("box", (99, 99, 99), (0.4, 0.3, height)) for name, height in heights.items()}
    part = Percept("box", (99, 99, 99), (0.2, 0.1, 0.25), (0.1, 0), partial=True)
    anchors = Anchors()
    anchors.observe([part], "eye", 0)
    assert sorted(anchors.described(things, 0)[0]["candidates"]) == ["middling", "tall"]
    for time, percept in enumerate([Percept("box", (99, 99, 99), (0.4, 0.3, 0.3), (0, 0)), *[part] * 12], 1):
        anchors.observe([percept], "eye", time)
    (anchor,) = anchors.described(things, 13)
    assert (anchor["id"], anchor["thing"], anchor["size"], anchor["place"]) == (1, "middling", [0.4, 0.3, 0.3], (0, 0))
