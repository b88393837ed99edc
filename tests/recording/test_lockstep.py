"""In lockstep, a pipeline in other processes gets every input, and gives one result at any speed."""

import asyncio
import json
from contextlib import closing

import pytest
from lab import eventually, task_is, until

import peis
from peis.ontology.builtin import BUILTIN
from peis.ontology.functionality import Port
from peis.recording.entry import Entry, Update
from peis.recording.file import Recording

COUNT = 24
PARTS = """
import asyncio, json, random, time, peis

class Double(peis.Component):
    reading = peis.Input("Temperature", max_age=0.04)
    doubled = peis.Output("Power")

    async def run(self):
        await asyncio.sleep(0.2)  # as if it loaded a model
        async for t in self.reading:
            await self.blocking(time.sleep, random.choice([0, 0.06]))  # for longer than a value stays fresh
            self.doubled.put(2 * t.value, cause=t)

class Pair(peis.Component):
    doubled = peis.Input("Power", max_age=0.04)
    humidity = peis.Input("Humidity")
    paired = peis.Output("Data", event=True)

    async def run(self):
        async for a, b in peis.synchronised(self.doubled, self.humidity, within=0.01):
            time.sleep(random.choice([0, 0.01]))
            await self.paired.emit([a.value, b.value, round(a.age, 5)])

class Write(peis.Component):
    paired = peis.Input("Data")
    reading = peis.Input("Temperature", max_age=0.04)
    written = peis.Output("Text")

    async def run(self):
        async def skim():
            async for _ in self.reading:
                pass

        async with asyncio.TaskGroup() as group:
            group.create_task(skim())
            async for t in self.paired:
                await asyncio.sleep(random.choice([0, 0.02]))
                with open("result.jsonl", "a") as file:
                    print(json.dumps([*t.value, self.reading.latest is not None]), file=file)
"""
FILE = """
ecology: default
components:
  double: {use: parts:Double, on_demand: true}
  pair: {use: parts:Pair, on_demand: true}
  write: {use: parts:Write, on_demand: true}
tasks:
  write: {want: [Text], start: true}
"""


def record(lab, updates):
    entries = [
        Entry(f"old/{key}", Port(key, type), round((1_800_000_000 + at) * 1e9), age, Update("state", value))
        for at, key, type, value, age in updates
    ]
    with closing(Recording(lab.folder / "a.mcap")) as file:
        file.write(entries, BUILTIN)


async def replay(lab, *options):
    process = lab.spawn("replay", "a.mcap", "-e", "default", "--lockstep", "--delay", "0", *options)
    await asyncio.to_thread(process.wait)
    return process


async def test_a_slow_pipeline_on_demand_gives_one_result_at_any_speed(lab, me):
    # Each humidity is measured with its temperature, and comes 20 ms later.
    steps = [((n / 20, "t", "Temperature", n, 0), (n / 20 + 0.02, "h", "Humidity", -n, 0.02)) for n in range(COUNT)]
    record(lab, [each for step in steps for each in step])
    lab.write("parts.py", PARTS)
    lab.spawn("up", lab.write("new.yaml", FILE))
    for speed in ("inf", "1"):
        await task_is(me, "write", "waiting")
        process = await replay(lab, "--speed", speed)
        assert process.returncode == 0, process.output()
        result = (lab.folder / "result.jsonl").read_text().splitlines()
        assert list(map(json.loads, result)) == [[2 * n, -n, 0.02, True] for n in range(COUNT)]
        (lab.folder / "result.jsonl").unlink()


async def test_programs_and_a_recorder_get_every_value_and_the_clock_is_theirs_again_afterwards(lab, me):
    record(lab, [(n * 600, "t", "Temperature", n, 0) for n in range(COUNT)])
    script = """
        import time, peis
        with peis.connect("script") as me, me.subscribe("old/t") as updates:
            print("ready", flush=True)
            for t in updates:
                time.sleep(0.01)
                print(t.value, flush=True)
        """
    program = lab.start("python", lab.write("script.py", script))
    recorder = lab.spawn("record", "b.mcap", "old/*", "-e", "default")
    await eventually(lambda: "ready" in program.output() and "recording" in recorder.output())
    seen = []

    async def read():
        async with me.subscribe("old/t") as updates:
            async for t in updates:
                await asyncio.sleep(0.005)
                seen.append(t)
                ages.append(seen[0].age)

    ages, reading = [], asyncio.create_task(read())
    assert (await replay(lab, "--speed", "inf")).returncode == 0
    reading.cancel()
    assert [t.value for t in seen[:COUNT]] == list(range(COUNT))
    assert ages[:COUNT] == pytest.approx([n * 600 for n in range(COUNT)], abs=1e-5)
    assert program.output().split()[1 : COUNT + 1] == [str(n) for n in range(COUNT)]
    recorder.terminate()
    await asyncio.to_thread(recorder.wait)
    assert f"recorded {COUNT + 1} messages" in recorder.output()
    me.put("own", 1)
    assert (await me.get("probe/own")).age < 100 and seen[COUNT - 1].age > 0 and me.node.replay_time is None


async def test_a_program_that_a_task_starts_gets_the_first_value_too(lab, me):
    record(lab, [(n, "t", "Temperature", n, 0) for n in range(5)])
    script = """
        import time, peis
        time.sleep(0.3)
        with peis.connect() as me, open("seen", "w", buffering=1) as file:
            for t in me.input("reading"):
                print(t.value, file=file)
                me.put("text", "some")
        """
    lab.write("script.py", script)
    ports = "needs: [{key: reading, type: Temperature}], provides: [{key: text, type: Text}]"
    program = f"{{run: [python, script.py], {ports}, on_demand: true}}"
    lab.spawn(
        "up",
        lab.write(
            "a.yaml", f"ecology: default\ncomponents: {{own: {program}}}\ntasks: {{t: {{want: [Text], start: true}}}}"
        ),
    )
    await task_is(me, "t", "waiting")
    process = await replay(lab, "--speed", "inf")
    assert process.returncode == 0, process.output()
    assert (lab.folder / "seen").read_text().split() == list("01234")


async def test_readers_that_hang_die_or_raise_are_named_and_the_rest_get_everything(lab, me):
    record(lab, [(n, "t", "Temperature", n, 0) for n in range(5)])
    body = """
        async with me.subscribe("old/t") as updates:
            me.put("ready", True)
            async for t in updates:
                if t.value == 2:
                    {}
        """
    lab.member("hangs", body.format("await asyncio.sleep(500)"))
    lab.member("dies", body.format("os.kill(os.getpid(), 9)"))
    lab.write(
        "parts.py",
        """
        import peis
        class Raises(peis.Component):
            reading = peis.Input("Temperature")
            async def run(self):
                async for t in self.reading:
                    1 / (t.value - 2)
        """,
    )
    lab.spawn("run", "parts:Raises")
    await me.set("raises/@link/reading", "old/t", timeout=30)
    for name in ("hangs", "dies"):
        await until(me, f"{name}/ready")

    async def read():
        async with me.subscribe("old/t") as updates:
            async for t in updates:
                seen.append(t.value)

    seen, reading = [], asyncio.create_task(read())
    process = await replay(lab, "--speed", "inf", "--patience", "3", "--json")
    reading.cancel()
    assert process.returncode == 1 and seen[:5] == list(range(5))
    assert "hangs has not asked for its next value in 3 s" in process.output()
    assert "dies was lost" in process.output() and "raises has failed: " in process.output()
    outcome = json.loads(next(line for line in process.output().splitlines() if line.startswith("{")))
    assert sorted(outcome["left_behind"]) == ["dies", "hangs", "raises"]


async def test_stand_ins_take_the_same_commands_each_time_and_leave_saved_debts_alone(lab, me):
    async with peis.join("heater") as heater:
        await heater.save("@owed/on", False)
    ports = Port("on", "Heating", {"room": "a"}, writable=True), Port("t", "Temperature", {"room": "a"})
    entries = [Entry("heater/on", ports[0], 10**18, 0, Update("state", False))]
    entries += [
        Entry("old/t", ports[1], (10**9 + n) * 10**9, 0, Update("state", t)) for n, t in enumerate([25, 15, 25])
    ]
    with closing(Recording(lab.folder / "a.mcap")) as file:
        file.write(entries, BUILTIN)
    heat = "{use: thermostat, with: {target: 20, least_time: 0}}"
    tasks = "{warm: {want: [{type: Comfort, room: a}], start: true}}"
    lab.spawn("up", lab.write("a.yaml", f"ecology: default\ncomponents: {{heat: {heat}}}\ntasks: {tasks}"))
    for _ in range(2):
        await task_is(me, "warm", "waiting")
        outcome = json.loads((await replay(lab, "--speed", "inf", "--json")).output())
        assert [(each["time"] - 10**9, each["value"]) for each in outcome["commands"]] == [(1, True), (2, False)]
    assert "@owed/on" in await me.node.disk.load("heater")


async def test_it_keeps_away_from_a_robot_whose_commands_would_never_grow_old(lab, me):
    record(lab, [(0, "t", "Temperature", 1, 0)])
    lab.write("parts.py", 'import peis\nclass Base(peis.Component):\n    go = peis.Input("VelocityCommand", max_age=1)')
    lab.spawn("run", "parts:Base")
    await until(me, "base/@functionality")
    assert '"base" in "default" takes motion commands' in (await replay(lab)).output()
    assert (await replay(lab, "--commands")).returncode == 0
