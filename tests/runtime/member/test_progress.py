"""An action reports to its own caller."""

import asyncio
import json
import subprocess

import msgspec
import pytest
from lab import until

import peis
from peis.space import limits, wire
from peis.testing import in_memory


class Counter(peis.Component):
    @peis.action
    async def count(self, to: int, tag: str = "", pause: float = 0, fails: bool = False):
        for number in range(to):
            peis.progress(f"{tag}{number}")
            if pause:
                await asyncio.sleep(pause)
        if fails:
            raise peis.Refused("no further")
        return "done"

    @peis.action
    async def in_a_thread(self):
        await self.blocking(lambda: [peis.progress(number) for number in range(5000)])

    @peis.action
    async def relay(self, passes_on: bool):
        await self.me.call("counter/count", 3, progress=peis.progress if passes_on else None)

    @peis.action
    async def too_late(self):
        asyncio.get_running_loop().call_later(1, peis.progress, "late")


async def reports(me, action, arguments=None, **options):
    heard = []
    await me.call(f"counter/{action}", arguments, progress=heard.append, **options)
    return heard


@in_memory
async def test_each_caller_hears_its_own_reports_in_order(ecology):
    counter = await ecology.add("counter", Counter())
    calls = [reports(ecology.me, "count", {"to": 3, "tag": tag, "pause": 0.1}) for tag in "ab"]
    unheard = ecology.me.call("counter/count", {"to": 3, "pause": 0.1})
    assert await asyncio.gather(*calls, unheard) == [["a0", "a1", "a2"], ["b0", "b1", "b2"], "done"]
    assert await counter.count(2) == "done"


@in_memory
async def test_a_nested_call_reports_only_if_that_is_passed_on(ecology):
    await ecology.add("counter", Counter())
    assert await reports(ecology.me, "relay", True) == ["0", "1", "2"]
    assert await reports(ecology.me, "relay", False) == []
    late = await reports(ecology.me, "too_late")
    await asyncio.sleep(2)
    assert late == []


@in_memory
async def test_a_flood_is_thinned_and_keeps_its_order_and_its_last_report(ecology):
    await ecology.add("counter", Counter())
    heard = list(map(int, await reports(ecology.me, "count", {"to": 5000, "pause": 0.001})))
    assert len(heard) == pytest.approx(limits.PROGRESS_BURST + 5 * limits.PROGRESS_RATE, abs=3)
    assert (heard, heard[-1]) == (sorted(set(heard)), 4999)
    heard = await reports(ecology.me, "in_a_thread")
    assert len(heard) <= limits.PROGRESS_BURST + 1
    assert (heard, heard[-1]) == (sorted(set(heard)), 4999)


@in_memory
async def test_reports_come_before_a_refusal_and_an_async_callback_is_awaited(ecology):
    await ecology.add("counter", Counter())
    heard = []

    async def slowly(report):
        await asyncio.sleep(1)
        heard.append(report)

    with pytest.raises(peis.Refused):
        await ecology.me.call("counter/count", {"to": 2, "fails": True}, progress=slowly)
    assert heard == ["0", "1"]


@in_memory
async def test_a_broken_callback_does_not_stop_the_action(ecology, caplog):
    await ecology.add("counter", Counter())
    assert await ecology.me.call("counter/count", {"to": 2, "pause": 1}, progress=lambda _: 1 / 0) == "done"
    assert "ZeroDivisionError" in caplog.text
    with pytest.raises(peis.Invalid, match="must be a function"):
        await ecology.me.call("counter/count", 1, progress=True)
    with pytest.raises(peis.TooLarge):
        peis.progress(bytes(limits.PROGRESS_BYTES))


async def test_reports_cross_processes_as_they_are_made_and_the_command_shows_them(lab, me):
    body = """
        async def work():
            peis.progress("half")
            await me.get("probe/go")
            peis.progress({"left": 0})
            return 7
        me.serve("work", work)
    """
    lab.member("worker", body)
    await until(me, "worker/@member")
    assert await me.call("worker/work", progress=lambda _: me.put("go", True), timeout=30) == 7
    done = await asyncio.to_thread(subprocess.run, ["peis", "call", "worker/work", "--json"], capture_output=True)
    assert list(map(json.loads, done.stderr.splitlines())) == [{"progress": "half"}, {"progress": {"left": 0}}]
    assert done.stdout == b"7\n"


def test_a_request_without_the_last_field_wants_no_progress():
    released = msgspec.msgpack.encode([10, 1, "a/b", 2, 3.0, False, None, None, b"", []])
    assert msgspec.msgpack.decode(released, type=wire.Request).wants_progress is False
