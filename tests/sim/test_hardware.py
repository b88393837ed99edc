"""The simulated hardware is late, lossy and uneven, and tells no robot where it truly is."""

import asyncio
import math

import numpy as np
import pytest
from peis_sim.drivers.senses import Senses, VacuumBase
from peis_sim.drivers.wheels import Wheels
from peis_sim.engine.scene import Robot, Scene, wall
from peis_sim.engine.timing import USUAL, Timetable
from peis_sim.engine.world import STEP, World

import peis
from peis.testing import in_memory


class Hall(World):
    """Its walls are `half` metres from the robot."""

    half: float = 2.5

    def lay_out(self, random):
        a, b = self.half, self.half + 0.1
        walls = [wall(-b, -b, b, -a), wall(-b, a, b, b), wall(-b, -a, -a, a), wall(a, -a, b, a)]
        return Scene({"hall": (-3, -3, 3, 3)}, walls, robots={"r": Robot((0, 0, 0))})


class Follower(peis.Component):
    """It answers each reading with one velocity, after a while."""

    linear: float = 0.3
    angular: float = 0
    thinks: float = 0
    skew: float | None = 0  # of its stamps
    reading = peis.Input("LaserScan", of="r")
    command = peis.Output("VelocityCommand", of="r")

    async def run(self):
        async for t in self.reading:
            await asyncio.sleep(self.thinks)
            time = None if self.skew is None else t.value["time"] + self.skew
            self.command.put({"linear": self.linear, "angular": self.angular, "time": time})


async def driven(ecology, world, driver, follower):
    await ecology.add("world", world)
    await ecology.add("base", driver(robot="r"))
    await ecology.add("follower", follower, links={"reading": "base/scan"})
    await ecology.add("wheels", Wheels(robot="r"), links={"command": "follower/command"})
    return world


async def until(ecology, seconds):
    await ecology.until("world/house", lambda house: house["time"] >= seconds)


async def error_of(ecology):
    pose = (await ecology.me.get("base/pose", timeout=5)).value
    place = await ecology.me.call("world/whereabouts", {"robot": "r", "time": pose["time"]})
    return math.dist((pose["x"], pose["y"]), place)


@pytest.mark.parametrize("sensor", USUAL)
def test_a_sensor_keeps_its_own_rate_and_its_readings_are_late_by_varying_times_or_lost(sensor):
    timing, stamps, delays = USUAL[sensor], [], []
    timetable = Timetable(timing, np.random.default_rng(0))
    for now in np.arange(0, 200, 0.005):
        timetable.advance(now)
        stamps += timetable.arrived
        delays += [now - each for each in timetable.arrived]
    periods = np.diff(stamps) * timing.rate
    assert periods == pytest.approx(periods.round(), abs=1e-4) and 0.01 < np.mean(periods > 1.5) < 0.035
    assert (min(delays), max(delays)) == pytest.approx((timing.latency, timing.latency + timing.jitter), abs=0.007)


@pytest.mark.parametrize("timing", [{"rate": 0}, {"rate": 500}, {"delay": 1}, {"dropped": 1}])
def test_a_wrong_timing_is_refused(timing):
    with pytest.raises(peis.Invalid, match=f"the timing of the laser is wrong: .*{next(iter(timing))}"):
        Hall(timing={"laser": timing})


@pytest.mark.parametrize(("differ", "least", "most"), [(None, 0.006, 0.026), (0, 0, 0.004)])  # slip adds some
@in_memory
async def test_the_wheels_differ_and_slip_and_the_encoders_do_not_show_it(ecology, differ, least, most):
    await driven(ecology, Hall(half=20, speed=20, wheels_differ=differ), VacuumBase, Follower(linear=0.5))
    await until(ecology, 30)
    wheels, track = (await ecology.me.get("base/wheels")).value, (await ecology.me.call("world/tracks"))["r"]
    truth = await ecology.me.call("world/truth")
    assert wheels["left"] == pytest.approx(wheels["right"], rel=0.002) and 0.02 < truth["time"] - wheels["time"] < 0.5
    assert least <= abs(truth["poses"]["r"][2]) * 0.24 / wheels["left"] < most
    assert 0.97 < np.mean(track[5:, 3]) / 0.5 < 0.995


@pytest.mark.parametrize(("half", "least", "most"), [(2.5, 0, 0.05), (20, 0.15, 2)])
@in_memory
async def test_a_robot_knows_where_it_is_only_by_its_wheels_and_the_walls_that_it_sees(ecology, half, least, most):
    await driven(ecology, Hall(half=half, speed=20), Senses, Follower(linear=0.4, angular=0.4))
    await until(ecology, 14)
    assert least < await error_of(ecology) < most
    await ecology.remove("base")
    await ecology.add("base", Senses(robot="r"))
    assert least < await error_of(ecology) < most + 0.03  # it goes on from what it remembers


@pytest.mark.parametrize("skew", [0, None, 1.8e9])
@in_memory
async def test_the_world_waits_for_the_answer_to_each_reading_and_never_for_a_lost_one(ecology, skew):
    world = Hall(half=20, speed=20, timing={"laser": {"rate": 4, "dropped": 0.1}})
    await driven(ecology, world, VacuumBase, Follower(thinks=0.1, skew=skew))
    await until(ecology, 2)
    began = ecology.now
    await until(ecology, 12)
    scans, steps = 0.9 * 4 * 10, 10 / STEP
    assert ecology.now - began == pytest.approx(0.1 * scans + (0 if skew == 0 else STEP * (steps - scans)), rel=0.2)
    assert (await ecology.me.call("world/tracks"))["r"][5:, 3].min() > 0.2  # its motors never cut out
