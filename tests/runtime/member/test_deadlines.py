import asyncio

from peis.runtime.member.deadlines import Deadlines
from peis.runtime.virtual import run_virtually


def test_each_deadline_that_is_left_expires_once_at_its_own_moment():
    async def scenario():
        loop, expired = asyncio.get_running_loop(), []
        deadlines = Deadlines(loop, loop.time)
        calls = {moment: lambda m=moment: expired.append((m, round(loop.time(), 3))) for moment in (9, 3, 1, 5, 7, 6)}
        for moment in (9, 3, 1, 5, 7):
            deadlines.add(calls[moment], moment)
        deadlines.remove(calls[1])  # the one that the shared timer was set for
        await asyncio.sleep(4)
        deadlines.remove(calls[3])  # which has expired
        deadlines.remove(calls[7])  # which has a timer of its own by now
        deadlines.add(calls[6], 6)
        await asyncio.sleep(20)
        return expired

    assert run_virtually(scenario(), 0) == [(3, 3), (5, 5), (6, 6), (9, 9)]


def test_a_deadline_from_before_the_machine_slept_holds_up_no_later_one():
    async def scenario():
        loop, slept, expired = asyncio.get_running_loop(), 0, []
        deadlines = Deadlines(loop, lambda: loop.time() + slept)
        deadlines.add(answered := lambda: None, 60)
        deadlines.remove(answered)
        slept = 3600
        deadlines.add(lambda: expired.append(round(loop.time(), 3)), slept + 1)
        await asyncio.sleep(100)
        return expired

    assert run_virtually(scenario(), 0) == [1]
