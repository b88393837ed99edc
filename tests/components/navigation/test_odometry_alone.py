"""A robot whose only pose is in `odom`, as a ROS base's is."""

import asyncio
import math

import pytest
from floors import ROOMS, TRACK, WALLS, Body, Laser, add_robot, room
from peis_components.localisation.odometry import Odometry
from peis_components.localisation.transform import FixedTransform

import peis
from peis.testing import in_memory

MISSING = "is in the frame odom, and Transform(of=r, parent=map, child=odom) is missing"


class Wheels(Odometry):
    async def run(self):
        async for t in self.wheels:
            self._roll(t)
            self.odom.put({**self._reckoning.raw._asdict(), "time": t.value["time"]}, cause=t)

    pose = peis.Output("Data")


async def add_bare_robot(ecology, folder, body, **options):
    await add_robot(ecology, folder, body, Laser(10, 0), odometry=False, **options)
    await ecology.add("wheels", Wheels(robot="r", track=TRACK))


@in_memory
async def test_it_cleans_and_says_which_frame_its_map_is_in(ecology, tmp_path):
    body = Body(room(1.6, 1.2), (0.5, 0.5, 1))
    await add_bare_robot(ecology, tmp_path, body)
    await ecology.start("job", "Cleaning(of=r)")
    assert (await ecology.until("navigator/map", bool))["frame"] == "odom"
    await ecology.task("job", "done", timeout=200)
    assert body.covered([(0, 0, 1.6, 1.2)]) > 0.9


@pytest.mark.parametrize("want", ["Cleaning(of=r)", "Going(of=r, to=2 1)"])
@in_memory
async def test_it_stands_while_rooms_matter_and_drives_once_it_is_placed_among_them(ecology, tmp_path, want):
    body, closed = Body(WALLS, (1, 1, 2)), list(ROOMS)[-1]
    rules = f"{{private: {{forbid: [{{type: Cleaning, room: {closed}}}]}}}}"
    await add_bare_robot(ecology, tmp_path, body, rules=rules)
    await ecology.start("job", want)
    await asyncio.sleep(5)
    assert MISSING in (await ecology.task("job", "running")).reason and body.pose == body.start

    await ecology.add("origin", FixedTransform(of="r", parent="map", child="odom", x=1, y=1, yaw=2))
    if "Going" in want:
        await ecology.task("job", "done")
        assert math.dist(body.pose[:2], (2, 1)) < 0.15
    else:
        route = await ecology.until("navigator/route", bool)
        assert route["frame"] == "map" and math.dist(route["points"][0], body.pose[:2]) < 0.2


@in_memory
async def test_a_goal_does_not_move_into_odom_when_the_transform_is_lost(ecology, tmp_path):
    body = Body(room(8, 2), (1, 1, 0))
    await add_bare_robot(ecology, tmp_path, body)
    await ecology.remove("rooms")
    await ecology.add("origin", FixedTransform(of="r", parent="map", child="odom", x=1, y=1))
    await ecology.start("job", "Going(of=r, to=5 1)")
    await ecology.until("drive/velocity", lambda velocity: velocity["linear"] > 0.3)
    await ecology.remove("origin")
    await asyncio.sleep(10)
    assert body.pose[0] < 2.5 and MISSING in (await ecology.me.tasks.report("job")).reason
