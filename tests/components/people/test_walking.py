"""Where a person is heading, and what lights and robots make of it."""

import asyncio
import math

import numpy as np
import pytest
import walks
from peis_components.home.lighting import Lighting
from peis_components.home.rooms import Rooms
from peis_components.localisation.transform import FixedTransform
from peis_components.people.intentions import Walk
from peis_components.people.intentions.destination import Destination
from peis_components.people.intentions.floor_plan import FloorPlan

import peis
from peis.testing import in_memory

ROOMS = {"living": [[0, 0], [6, 4]], "hall": [[6, 0], [7.2, 4]], "bath": [[7.2, 0], [10, 4]], "bed": [[0, 4], [6, 7]]}
DOORWAYS = [(6, 2), (7.2, 2), (1, 4)]


def heading_after(start, end, rate=10, doorways=DOORWAYS):
    walk, seconds = Walk(ROOMS, doorways), math.dist(start, end)
    for share in np.linspace(0, 1, round(seconds * rate) + 1):
        walk.add(1.8e9 + share * seconds, np.add(start, share * np.subtract(end, start)))
        heading = walk.heading()
    return heading


@pytest.mark.parametrize("rate", [1, 5, 100])
def test_the_room_behind_the_door_that_they_walk_to_is_announced_at_any_rate(rate):
    heading = heading_after((1, 2), (5, 2), rate)
    assert (heading.room, heading.speed) == ("living", pytest.approx(1))
    assert heading.entering(1.5) == pytest.approx(heading_after((1, 2), (5, 2)).entering(1.5))
    assert heading.approached(1.5) == {"hall"}
    assert heading.entering(3)["bath"] > 0.3 and heading.destinations["bed"] < 0.01
    assert heading.approached(0.5) == set()


def test_crossing_a_doorway_does_not_announce_the_room_opposite():
    rooms = ROOMS | {"hall": [[6, 0], [7.2, 7]], "study": [[7.2, 4], [10, 7]]}
    walk, announced = Walk(rooms, [(6, 2), (7.2, 2), (7.2, 6), (6, 6)]), set()
    for x in np.arange(3, 6.25, 0.1):
        walk.add(x, (x, 2))
        announced |= heading.approached(2) if (heading := walk.heading()) else set()
    assert announced == {"hall"}


def test_an_approach_does_not_end_when_the_walker_seems_a_little_slower():
    heading = heading_after((1, 2), (3.7, 2))
    assert (heading.approached(2), heading.approached(2, before={"hall"})) == (set(), {"hall"})


def test_walking_at_a_wall_announces_nothing_if_the_doorways_are_known():
    assert heading_after((4, 0.5), (4, 3.2)).approached(2) == set()
    assert heading_after((4, 0.5), (4, 3.2), doorways=()).approached(2) == {"bed"}


@pytest.mark.parametrize(("rate", "noise"), [(2, 0.15), (20, 0.15), (5, 0.05)])
def test_someone_who_stands_by_a_door_under_a_noisy_tracker_goes_nowhere(rate, noise):
    walk, random, walking = Walk(ROOMS, DOORWAYS), np.random.default_rng(0), []
    for time in np.arange(0, 40, 1 / rate):
        walk.add(time, random.normal((5.3, 2), noise))
        if time > 10:
            walking.append(bool((heading := walk.heading()) and heading.ways))
    assert np.mean(walking) < 0.02


def test_a_leap_a_late_reading_or_no_number_is_no_walk_and_a_new_clock_starts_afresh():
    walk = Walk(ROOMS, DOORWAYS)
    for start in (100, 0):
        for step in range(30):
            walk.add(start + step / 10, {12: (5.9, 2), 25: (math.nan, 2)}.get(step, (4, 2)))
            walk.add(start + step / 10 - 0.15 if step else math.nan, (4.5, 2))
            assert not (heading := walk.heading()) or not heading.ways
        assert heading.place == pytest.approx([4, 2])


def test_the_way_round_a_ring_of_rooms_is_the_shorter_one_from_where_they_are_now():
    rooms = {"a": [[0, 0], [4, 4]], "b": [[4, 0], [8, 4]], "c": [[4, 4], [8, 8]], "d": [[0, 4], [4, 8]]}
    plan = FloorPlan(rooms | {"shed": [[20, 0], [22, 2]]}, [(4, 2), (6, 4), (4, 6), (2, 4)])

    def way(place, room, reach=99):
        ways = plan.ways(np.array(place), room, reach)
        assert set(plan.spot_rooms[list(ways)]) == set(rooms)
        corners, legs = ways[plan.spots.tolist().index([7.5, 7.5])]
        return corners.tolist(), "".join(legs)

    assert way([3, 1], "a") == ([[3, 1], [4, 2], [6, 4], [7.5, 7.5]], "abc")
    assert way([1, 3], "a") == ([[1, 3], [2, 4], [4, 6], [7.5, 7.5]], "adc")
    assert way([5, 5], "c") == ([[5, 5], [7.5, 7.5]], "c")
    assert way([1, 3], "a", reach=2) == ([[1, 3], [2, 4], [4, 6]], "ad")


def test_noise_carries_nobody_through_a_wall_and_outdoors_is_no_room():
    assert heading_after((3, 3.6), (5, 4.2)).room == "living"
    assert heading_after((-5, 0), (-3, 0)).room is None
    assert heading_after((1, 2), (4, 2), doorways=[(7.2, 2)]).destinations == {"living": pytest.approx(1)}


@pytest.mark.parametrize(
    ("rooms", "doorways", "error"),
    [
        (ROOMS, [(0, 2)], "the doorway at 0, 2 touches only living"),
        ({"a": [[0, 0], [1, math.nan]]}, [], 'the room "a" needs two or more corners'),
        ({str(n): [[n, 0], [n + 1, 1]] for n in range(101)}, [], "101 rooms"),
    ],
)
def test_a_bad_plan_is_refused(rooms, doorways, error):
    with pytest.raises(ValueError, match=error):
        Walk(rooms, doorways)


def test_most_arrivals_in_random_flats_are_announced_a_second_early():
    announced, lead, false = walks.score(range(1000, 1018))
    assert announced >= 0.85 and lead > 1 and false <= 0.3


def test_a_slow_walk_shows_through_a_slow_and_noisy_tracker():
    walk, random, said = Walk(ROOMS, DOORWAYS), np.random.default_rng(0), []
    for time in np.arange(-10, 8, 0.5):
        walk.add(time, random.normal((1 + 0.6 * max(0, time), 2), 0.15))
        if time > 2:
            said.append(walk.heading().speed)
    assert np.mean(np.abs(np.subtract(said, 0.6)) < 0.3) > 0.8


class Tracker(peis.Component):
    """It gives no time, and its frame is its own."""

    position = peis.Output("Position", of="ann", frame="radar")

    async def move(self, start, end, seconds):
        for x in np.linspace(start, end, round(seconds * 7)).tolist():
            self.position.put({"x": x - 10, "y": 2})
            await asyncio.sleep(1 / 7)


class Hall(peis.Component):
    motion = peis.Output("Motion", room="hall")
    lamp = peis.Output("Light", room="hall", writable=True)

    @lamp.accept
    async def switch(self, on: bool):
        self.lamp.put(on)


async def lit_hall(ecology):
    tracker, hall = await ecology.add("tracker", Tracker()), await ecology.add("hall", Hall())
    await ecology.add("mount", FixedTransform(parent="map", child="radar", x=10))
    await ecology.add("rooms", Rooms(outlines=ROOMS))
    await ecology.add("ann", Destination(person="ann", doorways=DOORWAYS))
    await ecology.add("lights", Lighting(linger=5))
    await ecology.start("foresee", {"type": "Destination"})
    await ecology.start("light", {"type": "Lighting", "room": "hall"})
    await tracker.move(1, 1, 3)
    assert (await ecology.me.get("ann/destination")).value["room"] is None
    await tracker.move(1, 5, 4)
    assert (await ecology.me.get("hall/lamp")).value is True
    return tracker, hall


@in_memory
async def test_the_light_goes_off_again_when_the_tracker_falls_silent(ecology):
    _, hall = await lit_hall(ecology)
    hall.motion.put(False)
    await ecology.until("hall/lamp", False)
    assert await ecology.me.find("ann/approach/*") == []


@in_memory
async def test_the_end_of_an_approach_does_not_darken_a_room_whose_sensor_says_nothing(ecology):
    tracker, _ = await lit_hall(ecology)
    await tracker.move(5, 6.6, 1.6)
    await tracker.move(6.6, 6.6, 20)
    assert (await ecology.me.get("ann/approach/hall")).value is False
    assert (await ecology.me.get("hall/lamp")).value is True


class Scene(peis.Component):
    """A robot that hops to where it is sent, on a clear floor, and someone's ways."""

    pose = peis.Output("Pose", of="rover")
    map = peis.Output("Navigability", of="rover")
    ways = peis.Output("Ways", of="ann")

    async def run(self):
        self.place, self.coming = (3, 3.5), []
        while True:
            self.pose.put({"x": self.place[0], "y": self.place[1], "heading": 0})
            self.map.put({"cells": np.zeros((70, 60), np.int8), "x": 0, "y": 0, "resolution": 0.1, "radius": 0.15})
            self.ways.put(self.coming)
            await asyncio.sleep(0.2)


class Hop(peis.Component):
    uses = ["wheels"]
    going = peis.Output("Going", of="rover", to="<to>")
    obeys = ["to"]

    async def run(self):
        self.scene.place = tuple(map(float, self.bound["to"].split()))
        self.going.put({"state": "there"})


class Mop(peis.Component):
    uses = ["wheels"]
    cleaning = peis.Output("Cleaning", of="rover")
    obeys = ["to"]

    async def run(self):
        self.cleaning.put({})
        await super().run()


@pytest.mark.parametrize(("banned", "side"), [("bath", 1), ("bed", -1)])
@in_memory
async def test_a_working_robot_waits_aside_where_it_may_be_and_then_works_on(ecology, lab, banned, side):
    text = f"""
        components:
          rooms: {{use: rooms, with: {{outlines: {ROOMS}}}}}
          aside: {{use: make-way, with: {{robot: rover}}}}
        rules: {{private: {{forbid: [{{type: Going, to: {banned}}}]}}}}
        """
    await ecology.load(lab.write("home.yaml", text))
    scene, hop = await ecology.add("scene", Scene()), await ecology.add("hop", Hop())
    hop.scene = scene
    await ecology.add("mop", Mop())
    await ecology.start("courtesy", {"type": "MakingWay"})
    await ecology.start("clean", {"type": "Cleaning"})
    for harmless in ([{"points": [[0, 1], [6, 1]], "probability": 1}], [{"points": "here"}]):
        scene.coming = harmless
        await asyncio.sleep(3)
        assert scene.place == (3, 3.5)
    scene.coming = [{"points": [[0, 3.3], [6, 3.3]], "probability": 0.9}]
    await asyncio.sleep(10)
    await ecology.task("clean", "waiting")
    assert 0.6 < side * (scene.place[1] - 3.3) < 1
    scene.coming = []
    await ecology.task("clean", "running", timeout=3)
    assert "aside-rover" not in await ecology.me.tasks.reports()


@in_memory
async def test_a_robot_deep_in_a_forbidden_room_makes_way_by_leaving_it(ecology, lab):
    text = """
        components:
          rooms: {use: rooms, with: {outlines: {bath: [[-1, 0.6], [7, 8]], hall: [[-1, -1], [7, 0.6]]}}}
          aside: {use: make-way, with: {robot: rover}}
        rules: {private: {forbid: [{type: Going, to: bath}]}}
        """
    await ecology.load(lab.write("home.yaml", text))
    scene, hop = await ecology.add("scene", Scene()), await ecology.add("hop", Hop())
    hop.scene = scene
    await ecology.start("courtesy", {"type": "MakingWay"})
    scene.coming = [{"points": [[0, 3.3], [6, 3.3]], "probability": 0.9}]
    await asyncio.sleep(5)
    assert scene.place == pytest.approx((3, 0.3), abs=0.15)
