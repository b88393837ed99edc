import asyncio
import math

import pytest
from peis_components.home.alarm import Alarm

from peis.testing import in_memory


async def changes(ecology, spells, period=None, **settings):
    """Play each level for its seconds, repeating it every `period`. Return when the alarm went on and off."""
    await ecology.add("alarm", Alarm(above=100, **settings), links={"level": "test/gas"})
    began, heard = ecology.now, []

    async def listen():
        async with ecology.me.subscribe("alarm/alarm") as updates:
            async for t in updates:
                heard.append((t.value, ecology.now - began))

    listening = asyncio.create_task(listen())
    for level, seconds in spells:
        count = round(seconds / period) if period else 1
        for _ in range(count):
            ecology.me.put("gas", level)
            await asyncio.sleep(seconds / count)
    listening.cancel()
    return heard


def about(*expected):
    return [(is_on, pytest.approx(time, abs=0.3)) for is_on, time in expected]


@pytest.mark.parametrize("period", [None, 10, 1, 0.02])
@in_memory
async def test_fast_slow_and_change_only_sensors_trip_and_end_it_at_the_same_times(ecology, period):
    heard = await changes(ecology, [(20, 10), (5000, 20), (20, 10)], period)
    assert heard == about((False, 0), (True, 12.5), (False, 32.5))


@pytest.mark.parametrize("period", [None, 1, 0.02])
@in_memory
async def test_a_spike_does_not_trip_it_and_a_dip_does_not_end_it(ecology, period):
    heard = await changes(ecology, [(20, 10), (5000, 2), (20, 8), (5000, 10), (20, 2), (5000, 10)], period)
    assert heard == about((False, 0), (True, 22.5))


@in_memory
async def test_a_level_that_flickers_but_is_mostly_high_trips_it(ecology):
    heard = await changes(ecology, [(20, 10), *[(5000, 0.8), (20, 0.2)] * 10])
    assert [is_on for is_on, _ in heard] == [False, True]


@in_memory
async def test_it_ends_only_below_the_margin_and_gives_no_all_clear_on_a_high_first_reading(ecology):
    heard = await changes(ecology, [(200, 60), (80, 60), (60, 60)], margin=30, seconds=4)
    assert heard == about((True, 2), (False, 122))


@pytest.mark.parametrize("readings", [None, 3])
@pytest.mark.parametrize("fault", [math.nan, None, "unavailable"])
@in_memory
async def test_a_fault_neither_starts_nor_ends_it(ecology, fault, readings):
    spells = [(20, 9), (5000, 1), (fault, 60), (20, 10), (5000, 10), (20, 1), (fault, 60)]
    heard = await changes(ecology, spells, 1, readings=readings)
    assert [is_on for is_on, _ in heard] == [False, True] and heard[1][1] > 80


@pytest.mark.parametrize("period", [0.1, 60])
@in_memory
async def test_readings_are_counted_where_a_file_asks_for_that(ecology, period):
    spells = [(20, 5 * period), (5000, 2 * period), (20, 5 * period), (5000, 4 * period)]
    heard = await changes(ecology, spells, period, readings=5)
    assert heard == [(False, pytest.approx(0, abs=0.01)), (True, pytest.approx(14 * period, abs=0.01))]


@pytest.mark.parametrize(("before", "within"), [([(20, 1)] * 5, 3), ([(20, 3600)] * 5, 301), ([], 301)])
@in_memory
async def test_a_level_that_stands_trips_it_even_where_readings_are_counted(ecology, before, within):
    heard = await changes(ecology, [*before, (5000, 3600), (5001, 1)], readings=5)
    is_on, time = heard[-1]
    assert is_on and time - sum(seconds for _, seconds in before) < within
