import asyncio
import json
import math
import signal
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lab import ROOT, eventually, is_value, task_is
from mcap.reader import make_reader
from mcap.writer import Writer

import peis
import peis.testing
from peis.recording import spelling
from peis.recording.file import Recording
from peis.recording.playback import read
from peis.recording.recorder import Recorder
from peis.space import values

SCALARS = st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.text() | st.binary()
KEYS = st.sampled_from(["$array", "$map", "$number", "a", 1, b"b"])
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner))


def messages(path):
    """Return each message's schema and address, as MCAP's own reader finds them."""
    with path.open("rb") as file:
        return [(each[0].name, each[1].topic) for each in make_reader(file, validate_crcs=True).iter_messages()]


async def recording(lab, *arguments):
    process = lab.spawn("record", *arguments)
    await eventually(lambda: "recording to" in process.output())
    return process


async def stop(process, how=signal.SIGINT):
    process.send_signal(how)
    return await asyncio.to_thread(process.wait)


@given(VALUES)
def test_json_loses_nothing(value):
    text = json.dumps(spelling.to_json(value, buffers := []), allow_nan=False)
    again = spelling.from_json(json.loads(text), buffers)
    assert repr(again) == repr(values.decode(*values.encode(value)))


async def test_what_is_recorded_is_replayed_in_order(lab, me):
    scan = {"ranges": np.array([1, math.inf], np.float32), "far": math.inf}
    async with peis.join("robot") as robot:
        robot.put("before", 1)
        process = await recording(lab, "a.mcap", "robot/**", "*/scan")
        robot.put("scan", scan, steady=True)
        for number in range(3000):
            await robot.emit("tick", number)
        robot.delete("before")
        await eventually(lambda: "deleted" in [each.update.kind for each in read(lab.folder / "a.mcap")])
        assert await stop(process) == 0
        assert "recorded 3,003 messages" in process.output()
        assert "already has" in await asyncio.to_thread(lab.peis, "replay", "a.mcap", "-e", "default", code=1)
    assert len(messages(lab.folder / "a.mcap")) == 3003
    async with me.subscribe("robot/**") as updates:
        lab.spawn("replay", "a.mcap", "--speed", "inf", "-e", "default")
        ticks, state = [], {}
        while len(ticks) < 3000:
            t = await anext(updates)
            assert t.is_steady == (t.key == "scan")
            ticks.append(t.value) if t.is_event else state.update({t.key: t.value})
    assert ticks == list(range(3000))
    assert state["scan"]["far"] == math.inf and state["scan"]["ranges"].tobytes() == scan["ranges"].tobytes()


async def test_a_task_runs_on_a_replayed_sensor(lab, me):
    up = lab.spawn("up", ROOT / "configs" / "recorded.yaml")
    await eventually(lambda: "are up" in up.output())
    await asyncio.to_thread(lab.peis, "record", "a.mcap", "--seconds", 1.5, "-e", "recorded")
    assert ("peis.MemoryUsage", "computer/memory") in messages(lab.folder / "a.mcap")
    lab.spawn("up", lab.write("b.yaml", "tasks: {t: {want: [{type: Usage, of: computer}], start: true}}"))
    await task_is(me, "t", "waiting")
    lab.spawn("replay", "a.mcap", "--loop", "-e", "default")
    await task_is(me, "t", "running", using="computer")


async def test_replay_never_calls_sets_or_drives(lab, me):
    lab.write(
        "parts.py",
        """
        import peis

        class Pilot(peis.Component):
            command = peis.Output("VelocityCommand")

            async def run(self):
                self.command.put({"linear": 1, "angular": 0})
                self.me.put("flown", True)
                self.me.put("untyped", {"linear": 1, "angular": 0})
                await super().run()

        class Base(peis.Component):
            command = peis.Input("VelocityCommand", max_age=1)
        """,
    )
    asked = []
    me.serve("open", lambda: asked.append("call"))
    me.allow_set("level", int, asked.append)
    pilot = lab.spawn("run", "parts:Pilot")
    await is_value(me, "pilot/flown", True)
    process = await recording(lab, "a.mcap", "**", "*/@status")
    await me.call("probe/open")
    await me.set("probe/level", 1)
    await eventually(lambda: "probe/level" in [each.address for each in read(lab.folder / "a.mcap")])
    await stop(process)
    await stop(pilot)
    me.put("level", 2)
    assert 'already has "probe"' in await asyncio.to_thread(lab.peis, "replay", "a.mcap", "-e", "default", code=1)
    lab.spawn("run", "parts:Base")
    await me.set("base/@link/command", "pilot/untyped", timeout=30)
    async with me.subscribe("pilot/**") as updates:
        replay = lab.spawn("replay", "a.mcap", "pilot/**", "--delay", "0.2", "-e", "default")
        assert await asyncio.to_thread(replay.wait) == 0
        assert {t.key for t in iter(updates.take, None)} == {"flown"}
    assert "leaving out pilot/command" in replay.output()
    assert asked == ["call", 1] and (await me.get("probe/level")).value == 2


async def test_a_recording_that_was_killed_or_cut_opens(lab):
    path = lab.folder / "a.mcap"
    async with peis.join("robot") as robot:
        process = await recording(lab, path)
        number, sizes, noise = 0, set(), np.random.default_rng(0).bytes(4_000_000)
        while len(sizes) < 2:  # the file grows as a write begins, so the second size proves the first write whole
            if (size := path.stat().st_size) > 70_000_000:
                sizes.add(size)
            await robot.emit("tick", [number := number + 1, noise])
            await asyncio.sleep(0)
        await stop(process, signal.SIGKILL)
    whole = [each.update.value[0] for each in read(path)]
    assert len(messages(path)) == len(whole)
    assert len(whole) > 10 and whole == list(range(1, len(whole) + 1))
    path.write_bytes(path.read_bytes()[:40_000_000])
    assert 5 < lab.json("replay", path, "--speed", "inf", "--delay", "0")["messages"] < len(whole)


async def test_a_disk_that_fills_keeps_as_many_messages_as_the_recorder_says(lab, me):
    process = lab.start("sh", "-c", "ulimit -f 5000; exec peis record a.mcap probe/noise")  # in blocks of 512 bytes
    await eventually(lambda: "recording to" in process.output())
    for seed in range(50):
        await me.emit("noise", np.random.default_rng(seed).bytes(100_000))
    assert await asyncio.to_thread(process.wait) == 1
    kept = len(messages(lab.folder / "a.mcap"))
    assert kept > 10 and f"recorded {kept} messages" in process.output() and "so far is kept" in process.output()


@peis.testing.in_memory
async def test_a_kill_would_cost_less_than_a_second(ecology, tmp_path):
    with closing(Recording(tmp_path / "a.mcap")) as file:
        running = asyncio.create_task(Recorder(ecology.me, ["test/*"]).run(file, started := asyncio.Event()))
        await started.wait()
        sent = []
        for pause in [0.1] * 30 + [0.95] * 3:
            await ecology.me.emit("n", len(sent))
            sent.append(ecology.now)
            await asyncio.sleep(pause)
            assert len(list(read(tmp_path / "a.mcap"))) >= sum(each < ecology.now - 0.9 for each in sent)
        running.cancel()
        await asyncio.wait([running])


@pytest.mark.parametrize(
    ("profile", "format", "complaint"),
    [("ros2", "1", "did not make it"), ("peis", "3", "Upgrade peis"), ("peis", "1", "nothing to play")],
)
def test_other_files_are_refused(lab, profile, format, complaint):
    with (lab.folder / "a.mcap").open("wb") as file:
        writer = Writer(file)
        writer.start(profile)
        writer.add_metadata("peis", {"format": format})
        writer.finish()
    assert complaint in lab.peis("replay", "a.mcap", code=1)


def test_nothing_is_overwritten(lab):
    path = lab.write("a.mcap", "precious")
    assert "exists already" in lab.peis("record", path, "-e", "default", code=1)
    assert "not an MCAP file" in lab.peis("replay", path, code=1)
    assert path.read_text() == "precious"
