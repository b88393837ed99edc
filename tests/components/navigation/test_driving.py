"""What both drivers owe to the one controller and localiser, judged on a robot's true state."""

import asyncio
import math

import numpy as np
import pytest
from floors import RADIUS, ROOMS, WALLS, Body, Laser, add_robot, gaps_to, room
from peis_components.navigation.pushing import is_of

import peis
from peis.testing import in_memory

WANTS = {"navigator": {"type": "Cleaning", "of": "r"}, "goto": {"type": "Going", "of": "r", "to": "4 0.4"}}
drivers = pytest.mark.parametrize("driver", WANTS)


async def at_full_speed(ecology, folder, driver, laser):
    """It drives down a corridor that it could not turn aside in."""
    body = Body(room(4.5, 0.8), (0.4, 0.4, 0))
    await add_robot(ecology, folder, body, laser, speed=0.5)
    await ecology.start("job", WANTS[driver])
    await holds(lambda: body.velocity[0] > 0.49, 10)
    return body


async def holds(condition, seconds):
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.02)


async def reason_of(ecology):
    return (await ecology.task("job", "running")).reason


@drivers
@pytest.mark.parametrize("laser", [Laser(5, 0.25, (-0.1, 0, math.pi), -1), Laser(40, 0)], ids=["late", "prompt"])
@in_memory
async def test_it_stops_before_an_obstacle_that_appears(ecology, tmp_path, driver, laser):
    body = await at_full_speed(ecology, tmp_path, driver, laser)
    x = body.pose[0] + RADIUS + (0.5 if laser.latency else 0.15)
    body.boxes.append((x, 0, x + 0.3, 0.8))
    await asyncio.sleep(3)
    assert body.clearance() > 0.005


@drivers
@pytest.mark.parametrize(
    ("fault", "reason"), [({"is_on": False}, "a new "), ({"is_blind": True}, "sees nothing valid")]
)
@in_memory
async def test_it_stops_when_scans_stop_or_go_blind_says_so_and_goes_on(ecology, tmp_path, driver, fault, reason):
    laser = Laser(7, 0.1)
    body = await at_full_speed(ecology, tmp_path, driver, laser)
    vars(laser).update(fault)
    await asyncio.sleep(0.95)
    stopped = body.pose
    await asyncio.sleep(1.2)
    assert body.pose == stopped
    assert f"{driver} is held up: it waits for " in await reason_of(ecology) and reason in await reason_of(ecology)
    laser.is_on, laser.is_blind = True, False
    await holds(lambda: body.velocity[0] > 0.3, 2)
    assert not await reason_of(ecology)


@drivers
@pytest.mark.parametrize("skew", [-1000, -2.5, 2.5, 1000])
@in_memory
async def test_with_a_laser_on_another_clock_it_stands_and_says_so(ecology, tmp_path, driver, skew):
    body = Body(room(4.5, 0.8), (0.4, 0.4, 0))
    await add_robot(ecology, tmp_path, body, Laser(skew=skew))
    await ecology.start("job", WANTS[driver])
    await asyncio.sleep(4)
    assert body.pose == body.start
    assert f"stamps are {'ahead of' if skew > 0 else 'behind'} the poses'" in str(await ecology.me.tasks.report("job"))


@in_memory
async def test_it_drives_on_when_the_robots_clock_starts_again(ecology, tmp_path):
    body = await at_full_speed(ecology, tmp_path, "goto", Laser())
    body.epoch -= 90
    await ecology.task("job", "done", timeout=20)
    assert math.dist(body.pose[:2], (4, 0.4)) < 0.2 and body.clearance() > 0


@in_memory
async def test_goto_arrives_on_drifting_wheels_within_its_limits(ecology, tmp_path):
    body = Body(WALLS, (0.4, 2.3, 2), seed=3)
    await add_robot(ecology, tmp_path, body, Laser(5, 0.25), speed=0.5, rules="{slow: {limit: {speed: 0.3}}}")
    await ecology.start("watch", {"type": "Pose", "of": "r"})
    await ecology.start("job", WANTS["goto"])
    await ecology.task("job", "done", timeout=40)
    reckoned = (await ecology.me.get("odometry/pose", timeout=1)).value
    assert math.dist(body.pose[:2], (4, 0.4)) < 0.17 < math.dist(body.pose[:2], (reckoned["x"], reckoned["y"]))
    times, linear, angular = np.transpose(body.commands)
    assert 0.29 < linear.max() <= 0.3 and np.abs(angular).max() <= 2 and body.commands[-1][1:] == (0, 0)
    assert (np.interp(times + 0.25, times, linear) - linear).max() < 0.7 * 0.35
    assert body.clearance() > 0.03


class Source(peis.Component):
    """It gives the true pose, in a frame that is `error` metres off along y."""

    type: str

    def setup(self):
        self.pose = self.add("pose", peis.Output(self.type, of="r"))

    async def run(self):
        while True:
            time = self.body.advance() + self.body.epoch
            x, y, heading = self.body.pose
            self.pose.put({"x": x, "y": y + self.error, "heading": math.remainder(heading, math.tau), "time": time})
            await asyncio.sleep(0.1)


async def with_source(ecology, folder, body, type="Pose", error=0.0, laser=None, **options):
    await add_robot(ecology, folder, body, laser or Laser(), odometry=False, **options)
    source = Source(type=type)
    source.body, source.error = body, error
    return await ecology.add("source", source)


@pytest.mark.parametrize(("type", "steps"), [("Pose", 1), ("Pose", 15), ("PoseFix", 1), ("PoseFix", 30)])
@in_memory
async def test_a_source_that_corrects_itself_is_believed(ecology, tmp_path, type, steps):
    body = Body(room(4.5, 2), (0.4, 1.4, 0))
    source = await with_source(ecology, tmp_path, body, type, error=-0.7)
    await ecology.start("job", WANTS["goto"])
    await asyncio.sleep(2)
    for _ in range(steps):
        source.error += 0.7 / steps
        await asyncio.sleep(0.1)
    await ecology.task("job", "done", timeout=30)
    assert math.dist(body.pose[:2], (4, 0.4)) < 0.25 and body.clearance() > 0


@in_memory
async def test_a_robot_that_was_carried_round_a_wall_goes_on_to_cover_the_floor(ecology, tmp_path):
    body = Body([*room(2.4, 1.5), (1.2, 0, 1.3, 0.8)], (0.4, 0.4, 0))
    await with_source(ecology, tmp_path, body)
    await ecology.start("job", WANTS["navigator"])
    await asyncio.sleep(3)
    body.carry((1.9, 0.4, 1))
    await ecology.task("job", "done", timeout=100)
    assert body.covered([(0, 0, 2.4, 1.5)]) > 0.95 and body.clearance() > 0


@in_memory
async def test_a_narrow_laser_that_faces_a_corner_at_first_will_do(ecology, tmp_path):
    body = Body(room(1.3, 1.1), (0.25, 0.25, -2.4))
    await with_source(ecology, tmp_path, body, laser=Laser(view=2.2))
    await ecology.start("job", WANTS["navigator"])
    await ecology.task("job", "done", timeout=100)
    assert body.covered([(0, 0, 1.3, 1.1)]) > 0.95 and body.clearance() > 0


@pytest.mark.parametrize(("size", "reason"), [(0.42, "no room to move"), (1, "it is stuck")])
@in_memory
async def test_a_robot_that_cannot_move_has_not_cleaned(ecology, tmp_path, size, reason):
    body = Body(room(size, size), (size / 2, size / 2, 0))
    if reason == "it is stuck":
        body.drive = lambda linear, angular: None
    await with_source(ecology, tmp_path, body, laser=Laser(rate=3))
    await ecology.start("job", WANTS["navigator"])
    assert reason in str(await ecology.task("job", "failed", timeout=120))


@in_memory
async def test_a_room_that_is_closed_while_it_drives_there_is_not_entered(ecology, tmp_path):
    body = Body(WALLS, (0.4, 2.2, 0))
    ecology.me.put("asleep", False)
    rules = "{private: {forbid: [{type: Cleaning, room: bedroom}], when: {test/asleep: true}}}"
    await add_robot(ecology, tmp_path, body, Laser(5, 0.25), speed=0.5, rules=rules)
    await ecology.start("job", WANTS["navigator"])
    await holds(lambda: gaps_to([ROOMS["bedroom"]], [body.pose])[0] < RADIUS + 0.2, 10)
    assert body.velocity[0] > 0.45
    ecology.me.put("asleep", True)
    await asyncio.sleep(5)
    assert body.clearance([ROOMS["bedroom"]]) > 0


@pytest.mark.parametrize("steps", [25, 80])
@in_memory
async def test_a_closed_room_holds_where_a_source_that_converges_says_it_is(ecology, tmp_path, steps):
    body, rules = Body(room(4.5, 2.8), (0.4, 2, 0)), "{private: {forbid: [{type: Going, to: bedroom}]}}"
    source = await with_source(ecology, tmp_path, body, error=-1, rules=rules, speed=0.25)
    await ecology.start("job", "Going(of=r, to=4 0.9)")
    await asyncio.sleep(0.5)
    for _ in range(steps):
        source.error += 1 / steps
        await asyncio.sleep(0.1)
    await ecology.until("configurator/@task/job", lambda report: report["state"] in ("done", "failed"))
    assert body.clearance([ROOMS["bedroom"]]) > 0


@in_memory
async def test_an_outage_of_the_laser_does_not_make_it_more_patient_with_the_next(ecology, tmp_path):
    laser = Laser(7, 0.1)
    body = await at_full_speed(ecology, tmp_path, "goto", laser)
    for is_on, seconds in [(False, 2.2), (True, 0.3)] * 2 + [(False, 0.95)]:
        laser.is_on = is_on
        await asyncio.sleep(seconds)
    assert body.velocity == (0, 0)


@in_memory
async def test_a_rule_is_not_blamed_for_a_goal_that_is_outside_the_flat(ecology, tmp_path):
    rules = "{private: {forbid: [{type: Going, to: bedroom}]}}"
    await add_robot(ecology, tmp_path, Body(WALLS, (1, 1, 0)), Laser(), rules=rules)
    await ecology.start("job", "Going(of=r, to=10 10)")
    report = str(await ecology.task("job", "failed"))
    assert "there is no way to 10 10" in report and "private" not in report


def test_a_pushing_robot_may_touch_only_what_it_pushes():
    box, points = {"place": [1, 0], "size": [0.3, 0.4, 0.3]}, np.array([(0.85, 0.2), (1.35, 0), (1.2, 0.4), (1.9, 0)])
    assert is_of(box, np.array([1, 0]), 0.5, points).tolist() == [True, True, False, False]
