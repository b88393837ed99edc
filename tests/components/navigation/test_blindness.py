"""A reading that says nothing is unknown, and never free."""

import asyncio
import math

import numpy as np
import pytest
from peis_components.localisation.pose import Pose
from peis_components.navigation.goto import Goto
from peis_components.navigation.navigability import FromScan, FromSlope, FromVolume
from peis_components.navigation.navigator import Navigator

from peis.testing import in_memory

ANGLES = np.radians(np.arange(-179, 180, 2))
WALLS = np.full(180, 1.8)
X, Y = (each.ravel() for each in np.mgrid[-1:2:0.04, -1:1:0.04])
FLOOR = np.column_stack([X, Y, 0 * X])
HERE = Pose(0, 0, 0)

BLIND_SCANS = {
    "NaN": WALLS * np.nan,
    "zero": WALLS * 0,
    "negative": -WALLS,
    "minus infinity": WALLS * -np.inf,
    "empty": np.empty(0),
    "NaN ahead": np.where(np.abs(ANGLES) < 0.2, np.nan, WALLS),
    "zero on the left": np.where(ANGLES > 0, 0, WALLS),
    "one beam in four": np.where(np.arange(180) % 4, np.nan, WALLS),
}
SEEING_SCANS = {
    "nothing hit": WALLS * np.inf,
    "one beam in ten fails": np.where(np.arange(180) % 10, WALLS, 0),
    "NaN behind": np.where(np.abs(ANGLES) > 2, np.nan, WALLS),
}
BLIND_CLOUDS = {
    "NaN": FLOOR * np.nan,
    "zero": FLOOR * 0,
    "empty": np.empty((0, 3)),
    "flat and empty": np.empty(0),
    "only behind": FLOOR[X < 0],
    "only the ceiling": np.add(FLOOR, [0, 0, 2.5]),
}


def scan(ranges):
    return {"ranges": ranges, "angle_min": ANGLES[0], "angle_increment": math.radians(2), "range_max": 4}


async def feed(ecology, reading, seconds=2, pose=HERE, rate=5):
    """Return the driver's command after each reading."""
    commands = []
    for _ in range(round(seconds * rate)):
        ecology.me.put("pose", pose._asdict())
        ecology.me.put("velocity", {"linear": 0, "angular": 0})
        ecology.me.put("reading", reading)
        await asyncio.sleep(1 / rate)
        commands += [(t.value["linear"], t.value["angular"]) for t in await ecology.me.find("driver/command")]
    return commands


async def add_navigator(ecology):
    links = {"pose": "test/pose", "scan": "test/reading", "velocity": "test/velocity"}
    await ecology.add("driver", Navigator(robot="r", radius=0.16), links=links)
    return "driver/progress"


class GoesEast(Goto):
    async def run(self):
        self.bound["to"] = "1.2 0"
        await super().run()


async def add_goto(ecology, grounding=None):
    grounding = grounding or FromScan(robot="r", radius=0.16)
    await ecology.add("map", grounding, links={"pose": "test/pose", "reading": "test/reading"})
    links = {"pose": "test/pose", "map": "map/map", "velocity": "test/velocity"}
    await ecology.add("driver", GoesEast(robot="r"), links=links)
    return "driver/going"


async def stops_says_so_and_goes_on(ecology, report, good, bad):
    assert set(await feed(ecology, bad)) == {(0, 0)}
    assert (await feed(ecology, good))[-1][0] > 0.3
    assert set(await feed(ecology, bad, seconds=12)) == {(0, 0)}
    assert (await ecology.me.get(report)).value["state"].startswith("blind: ")
    assert (await feed(ecology, good))[-1][0] > 0.3
    assert (await ecology.me.get(report)).value["state"] == "driving"


@pytest.mark.parametrize("fault", BLIND_SCANS)
@pytest.mark.parametrize("add", [add_navigator, add_goto])
@in_memory
async def test_a_blind_laser_stops_the_robot_until_it_sees_again(ecology, add, fault):
    await stops_says_so_and_goes_on(ecology, await add(ecology), scan(WALLS), scan(BLIND_SCANS[fault]))


@pytest.mark.parametrize("fault", BLIND_CLOUDS)
@pytest.mark.parametrize("grounding", [FromVolume, FromSlope])
@in_memory
async def test_a_blind_cloud_stops_the_robot_until_it_sees_again(ecology, grounding, fault):
    report = await add_goto(ecology, grounding(robot="r", radius=0.16, height=0.5))
    await stops_says_so_and_goes_on(ecology, report, {"points": FLOOR}, {"points": BLIND_CLOUDS[fault]})


@pytest.mark.parametrize("kind", SEEING_SCANS)
@pytest.mark.parametrize("add", [add_navigator, add_goto])
@in_memory
async def test_a_scan_that_shows_the_way_ahead_will_do(ecology, add, kind):
    await add(ecology)
    assert (await feed(ecology, scan(SEEING_SCANS[kind])))[-1][0] > 0.3


@pytest.mark.parametrize("add", [add_navigator, add_goto])
@in_memory
async def test_a_robot_that_stays_blind_fails_with_the_reason(ecology, add):
    await add(ecology)
    feeding = asyncio.create_task(feed(ecology, scan(WALLS * np.nan), seconds=35))
    status = await ecology.until("driver/@status", lambda status: status["state"] == "failed")
    assert "it is blind: its laser sees nothing valid" in str(status)
    await feeding


@pytest.mark.parametrize("add", [add_navigator, add_goto])
@in_memory
async def test_an_unknown_pose_moves_nothing_and_spoils_no_map(ecology, add):
    await add(ecology)
    assert set(await feed(ecology, scan(WALLS), pose=Pose(math.nan, 0, 0))) <= {(0, 0)}
    assert (await feed(ecology, scan(WALLS)))[-1][0] > 0.3


@pytest.mark.parametrize("fault", [np.nan, 0, -1])
@in_memory
async def test_failed_beams_mark_nothing_on_the_map(ecology, fault):
    await add_goto(ecology)
    await feed(ecology, scan(np.full(180, fault)), seconds=0.4)
    assert ((await ecology.me.get("map/map")).value["cells"] == -1).all()


@in_memory
async def test_the_navigator_takes_nothing_beyond_its_lasers_range_to_be_free(ecology):
    await add_navigator(ecology)
    await feed(ecology, scan(WALLS * np.inf) | {"range_max": 0.8})
    assert max((await ecology.me.get("driver/map")).value["cells"].shape) * 0.05 < 1.7


@in_memory
async def test_a_scan_that_arrives_late_is_taken_at_its_own_pose(ecology):
    await ecology.add("map", FromScan(robot="r", radius=0.1), links={"pose": "test/pose", "reading": "test/reading"})
    ecology.me.put("reading", scan(WALLS) | {"time": -9})
    for step in range(10):
        ecology.me.put("pose", {"x": step, "y": 0, "heading": 0, "time": step / 10})
        await asyncio.sleep(0.1)
    ecology.me.put("reading", scan(WALLS) | {"time": 0.5})
    assert (await ecology.me.get("map/map", timeout=1)).value["x"] == pytest.approx(5 - 1.8, abs=0.1)


@pytest.mark.parametrize("rate", [5, 40])
@in_memory
async def test_goto_is_as_patient_with_a_fast_laser_as_with_a_slow_one(ecology, rate):
    await add_goto(ecology)
    commands = await feed(ecology, scan(WALLS), seconds=8, rate=rate)
    assert len(commands) == 8 * rate and all(linear > 0.3 for linear, _ in commands[rate:])  # once it has sped up
