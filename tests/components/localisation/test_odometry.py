"""What a base's encoders do to their totals moves no pose."""

import asyncio

import pytest
from peis_components.localisation.odometry import DeadReckoning, Odometry

import peis
from peis.testing import in_memory

FAULTS = {
    "reset": lambda total, at: (total - at, total - at),
    "reset of one wheel": lambda total, at: (total - at, total),
    "wrap": lambda total, at: (total - 3.2, total - 3.2),
    "leap": lambda total, at: (total + 4e5, total - 4e5),
}


@pytest.mark.parametrize("is_stamped", [True, False])
@pytest.mark.parametrize("rate", [5, 50])
@pytest.mark.parametrize("speed", [0, 0.3, -0.3])
@pytest.mark.parametrize(("fault", "start"), [("reset", 0.7), *((each, 50) for each in FAULTS)])
def test_a_fault_of_the_totals_moves_nothing(fault, start, speed, rate, is_stamped):
    reckoning = DeadReckoning(track=0.24)
    for step in range(2 * rate + 1):
        time = step / rate
        total = start + speed * time
        totals = FAULTS[fault](total, start + speed) if time > 1 else (total, total)
        reckoning.roll(*totals, time if is_stamped else None, waited=1 / rate)
    assert reckoning.raw == pytest.approx((2 * speed, 0, 0), abs=1e-6)


@pytest.mark.parametrize("rate", [5, 50])
def test_backing_through_the_start_and_a_long_silence_lose_no_travel(rate):
    reckoning = DeadReckoning(track=0.24)
    for step in range(3 * rate + 1):
        total = 0.4 * (1 - abs(step / rate - 1))
        reckoning.roll(total, total, step / rate)
    reckoning.roll(2, 2, 9)
    assert reckoning.raw == pytest.approx((2, 0, 0))


@in_memory
async def test_the_pose_in_odom_needs_no_fix_and_outlasts_a_restart_of_the_driver(ecology):
    await ecology.add("odometry", Odometry(robot="a", track=0.2), links={"wheels": "base/wheels"})
    for start in (0.5, 0.3):  # near enough to have been driven
        async with peis.join("base") as base:
            for step in range(11):
                base.put("wheels", {"left": start + 0.02 * step, "right": start + 0.02 * step})
                await asyncio.sleep(0.1)
            pose = (await ecology.me.get("odometry/odom")).value
        await asyncio.sleep(2)
    assert (pose["x"], pose["heading"]) == pytest.approx((0.4, 0))
    assert not await ecology.me.find("odometry/pose")


def test_a_reset_that_stops_the_wheels_is_coasted_through_for_one_step_only():
    reckoning = DeadReckoning(track=0.24)
    for step, total in enumerate([4, 4.05, *[0] * 100]):
        reckoning.roll(total, total, step / 10)
    assert reckoning.raw.x == pytest.approx(0.1)
