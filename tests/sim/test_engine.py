"""The simulator's physics, optics and time."""

import asyncio
import math
from dataclasses import replace

import numpy as np
import pytest
from peis_components.localisation.markers import Marker, locate
from peis_sim.drivers.cameras import DepthCamera
from peis_sim.drivers.fittings import SmartThing
from peis_sim.drivers.senses import Senses
from peis_sim.engine import ranging
from peis_sim.engine.optics import Viewpoint, ceiling_lens
from peis_sim.engine.physics import Physics
from peis_sim.engine.scene import Fixture, Robot, Scene, Thing, wall
from peis_sim.engine.sweep import Sweep
from peis_sim.scenarios.flat import FRONT, REAR, flat
from peis_sim.scenarios.home import HomeWorld, odour
from peis_sim.scenarios.push import TableWorld
from skimage.measure import points_in_poly

import peis
from peis.testing import in_memory

RED = 200, 30, 30


def driven(scene, linear, angular, seconds, robot="r"):
    physics = Physics(scene)
    physics.drive(robot, linear, angular)
    for _ in range(round(seconds / 0.2)):
        physics.step(0.2)
    return physics


@pytest.mark.parametrize("robot", [Robot((0, 0, 0)), Robot((0, 0, 0), 0.1, 2, 10), Robot((0, 0, 0), 0.6, 2, 300)])
def test_a_robot_of_any_build_drives_an_arc_that_its_encoders_agree_with(robot):
    physics = driven(Scene(robots={"r": robot}), 0.3, 0.3, 4)
    x, y, heading = physics.pose("r")
    assert (x, y, heading) == pytest.approx((math.sin(1.2), 1 - math.cos(1.2), 1.2), abs=0.08)
    left, right = physics.wheel_travel("r")
    assert (right - left) / robot.track == pytest.approx(heading, abs=0.05)


@pytest.mark.parametrize(
    ("force", "weight", "moves"), [(20, 2.5, True), (20, 7, False), (110, 13, True), (110, 30, False)]
)
def test_a_robot_pushes_what_its_force_can(force, weight, moves):
    box = Thing((0.3, 0.5, 0.3), RED, (0.5, 0), weight=weight)
    physics = driven(Scene(things={"box": box}, robots={"r": Robot((0, 0, 0), force=force)}), 0.3, 0, 4)
    assert physics.touched == {"r": {"box"}}
    assert physics.place("box")[0] > 1.2 if moves else physics.place("box")[0] < 0.6


@pytest.mark.parametrize(("height", "bumps"), [(0.3, 0), (1.2, 1)])
def test_only_a_low_robot_passes_under_a_table(height, bumps):
    table = Fixture(0.5, -1, 1, 1, 0.75, underside=0.7, name="table")
    physics = driven(Scene(fixtures=[table], robots={"r": Robot((0, 0, 0), height=height)}), 0.1, 0, 6)
    assert (physics.bumps["r"], physics.place("r")[0] > 0.55) == (bumps, not bumps)


def test_the_laser_sees_walls_and_other_robots_but_not_its_own():
    robots = {"r": Robot((0, 0, math.pi / 2)), "other": Robot((1, 0, 0))}
    ranges = ranging.scan(Physics(Scene(fixtures=[wall(-1, 2, 1, 2.1)], robots=robots)), "r")
    assert ranges[[0, 45, 90, 135]] == pytest.approx([math.inf, 0.84, 2, math.inf])  # behind, right, ahead, left


def test_the_detector_sees_what_is_near_and_not_hidden_and_its_view_says_the_same():
    places = {"near": (1, 0), "behind it": (2, 0), "far": (0, 3.2), "walled in": (-2, 0)}
    things = {name: Thing((0.2, 0.2, 0.2), RED, place) for name, place in places.items()}
    physics = Physics(Scene(fixtures=[wall(-1.1, -1, -1, 1)], things=things, robots={"r": Robot((0, 0, 0))}))
    assert [each["place"] for each in ranging.things_in_sight(physics, "r")] == [(1, 0)]
    assert not points_in_poly(list(places.values()), ranging.view(physics, "r")).any()
    physics.carry("near", (0, -2))
    assert points_in_poly([(1, 0)], ranging.view(physics, "r")).all()


def test_the_tracker_finds_the_robot_in_its_own_room_only():
    scene, marker = flat(np.random.default_rng(2)), Marker(front=FRONT, rear=REAR, radius=0.07, height=0.092)
    physics = driven(scene, 0.275, 0.2, 2.4, "vacuum")
    living, kitchen = (Viewpoint(physics, ceiling_lens(scene.rooms[each])) for each in ("living", "kitchen"))
    pose, visible = locate(living.photograph(), marker)
    assert math.dist(pose[:2], physics.place("vacuum")) < 0.01
    assert pose.heading == pytest.approx(physics.pose("vacuum")[2], abs=0.08)
    assert visible == pytest.approx(1, abs=0.2)
    assert locate(kitchen.photograph(), marker) is None


def test_the_seed_chooses_the_furniture():
    one, again, other = (flat(np.random.default_rng(seed)) for seed in (1, 1, 2))
    assert one == again != other


def test_on_odd_seeds_the_fridge_holds_two_foods_that_smell_alike():
    pairs = [{"milk", "yoghurt"}, {"fish", "prawns"}, {"cabbage", "broccoli"}, {"ham", "sausage"}]
    for seed in range(10):
        spoiled, *others = odour(np.random.default_rng(seed), seed).things["fridge"].foods
        assert any({spoiled, other} in pairs for other in others) == (seed % 2 == 1)


def test_the_floor_under_a_table_counts_only_for_a_robot_that_fits_there():
    scene = Scene({"room": (0, 0, 4, 1)}, [Fixture(2, -1, 5, 2, 0.75, underside=0.7)])
    for height, share in ((0.3, 0.5), (1.2, 1)):
        sweep = Sweep(scene, replace(Robot((0, 0, 0)), height=height))
        for x in np.arange(0, 1.85, 0.05):
            for y in np.arange(0, 1, 0.1):
                sweep.add((x, y))
        assert sweep.share == pytest.approx(share, abs=0.02)


@in_memory
async def test_time_waits_for_a_driven_robot_whose_motors_cut_out_if_it_falls_silent(ecology):
    world, me = await ecology.add("world", HomeWorld(scenario="aisles", speed=20)), ecology.me
    await me.call("world/motors", {"robot": "low", "velocity": (0.1, 0), "time": world.time})
    await asyncio.sleep(0.3)
    time = world.time
    await me.call("world/motors", {"robot": "low", "velocity": (0.1, 0), "time": time - 0.2})  # to an old step
    await me.call("world/motors", {"robot": "tall", "velocity": None})
    await asyncio.sleep(1)
    assert (world.time, (await me.call("world/truth"))["powered"]) == (time, ["low"])
    await asyncio.sleep(0.5)
    assert world.time > time and not (await me.call("world/truth"))["powered"]
    with pytest.raises(peis.Refused, match="no velocity"):
        await me.call("world/motors", {"robot": "low", "velocity": (math.nan, 0)})


@in_memory
async def test_a_driver_for_a_robot_that_is_not_there_says_so(ecology):
    await ecology.add("world", HomeWorld(scenario="aisles"))
    await ecology.add("senses", Senses(robot="lwo"))
    await asyncio.sleep(0.3)
    status = (await ecology.me.get("senses/@status")).value
    assert 'there is no robot "lwo" in this world, which has low, tall' in status["reason"]


@in_memory
async def test_how_long_a_thing_waits_on_the_table_changes_no_later_frame(ecology):
    async def frames_after_a_push(wait):
        await ecology.me.call("world/@control", "restart")
        await asyncio.sleep(wait)
        await ecology.me.call("world/motor", 0.35)
        async with ecology.me.subscribe("camera/frames") as frames:
            return [(await anext(frames)).value["depth"] for _ in range(3)]  # two of the empty table, and a thing

    camera = DepthCamera()
    camera.on_demand = False
    await ecology.add("camera", camera)
    await ecology.add("world", TableWorld(speed=20))
    soon, late = await frames_after_a_push(0.3), await frames_after_a_push(7)
    np.testing.assert_array_equal(soon, late)
    assert np.nanmedian(soon[2][44:52, 44:52]) < np.nanmedian(soon[0][44:52, 44:52]) - 0.01


@pytest.mark.parametrize("robot", [Robot((0, 0, 0)), Robot((0, 0, 0), 0.1, 2, 10), Robot((0, 0, 0), 0.6, 2, 300)])
def test_a_wild_command_takes_no_robot_through_a_wall(robot):
    physics = driven(Scene(fixtures=[wall(3, -9, 3.1, 9)], robots={"r": robot}), 1e300, 0, 5)
    assert physics.touched == {"r": {"wall"}} and 2 < physics.place("r")[0] < 3


@in_memory
async def test_a_door_whose_computer_restarts_still_knows_that_it_is_open(ecology):
    await ecology.add("world", HomeWorld(scenario="parcel"))
    await ecology.add("door", SmartThing(has="open"))
    await ecology.until("door/open", False)
    await ecology.me.call("door/open")
    await ecology.me.call("door/@control", "restart")
    await asyncio.sleep(1)
    assert (await ecology.me.get("door/open")).value is True
