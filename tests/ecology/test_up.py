"""Whole ecologies under `peis up`."""

import asyncio
import json
import os
import shutil
import signal
import sys

import psutil
import pytest
from lab import ROOT, is_alive, pid_of, task_is, until, wait_for

import peis
from peis import paths
from peis.ecology.supervisor import logs
from peis.runtime.component.host import Host

HOME = """
ecology: default
components:
  wall: {use: parts:Thermometer}
  spare: {use: parts:Thermometer, cost: 5}
  stat: {use: parts:Thermostat, device: radiator}
tasks:
  warm: {want: [{type: Heating, room: kitchen}], start: true}
"""


@pytest.fixture(autouse=True)
def files(lab):
    shutil.copy(ROOT / "tests" / "support" / "parts.py", lab.folder)
    lab.write("home.yaml", HOME)


async def cli(lab, *arguments, **options):
    return await asyncio.to_thread(lab.peis, *arguments, **options)


async def stop(process):
    process.terminate()
    assert await asyncio.to_thread(process.wait) == 0


async def test_a_killed_provider_is_replaced_within_one_loop_and_then_used_again(lab, me):
    up = lab.spawn("up", "home.yaml")
    await task_is(me, "warm", "running", using="wall")
    async with me.subscribe("stat/source") as sources:
        assert (await anext(sources)).value == "wall"
        os.kill(await pid_of(me, "wall"), signal.SIGKILL)
        for wanted in ("spare", "wall"):
            while (await anext(sources)).value != wanted:
                pass
    assert await until(me, "stat/starts") == 1
    assert await me.find("stat/stops") == []
    await asyncio.to_thread(wait_for, lambda: "now uses wall at cost 3, because that is cheaper" in up.output())
    assert "now uses spare at cost 7, because wall is lost" in up.output()


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
async def test_with_no_spare_the_task_waits_the_consumer_stops_and_both_resume(lab, me, fault):
    lab.write("home.yaml", HOME.replace("  spare: {use: parts:Thermometer, cost: 5}\n", ""))
    lab.spawn("up", "home.yaml")
    await task_is(me, "warm", "running")
    wall = await pid_of(me, "wall")
    waiting = asyncio.create_task(task_is(me, "warm", "waiting"))
    await me.find("*/@task/warm")
    os.kill(wall, fault)
    assert (await waiting)["reason"] == "stat needs Temperature(room=kitchen)"
    assert await until(me, "stat/stops") == 1
    if fault == signal.SIGSTOP:
        os.kill(wall, signal.SIGCONT)
    await task_is(me, "warm", "running")
    await until(me, "stat/starts", lambda starts: starts == 2)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
async def test_nothing_outlives_up_and_the_next_start_works(lab, me, ending):
    stubborn = "import os, signal, time; signal.signal(15, signal.SIG_IGN); os.setsid(); print('deaf'); time.sleep(99)"
    lab.write("legacy", f'#!/bin/sh\nenv -i sleep 99 &\n"{sys.executable}" -c "{stubborn}" &\nwait\n', executable=True)
    lab.write(
        "valve.py",
        """
        import asyncio, pathlib, peis
        class Valve(peis.Component):
            async def run(self):
                try:
                    await asyncio.Future()
                finally:
                    print("closing")
                    pathlib.Path("closed").touch()
        """,
    )
    extra = "  legacy: {run: [./legacy], provides: [Mass]}\n  valve: {use: valve:Valve}\ntasks:\n"
    lab.write("home.yaml", HOME.replace("tasks:\n", extra + "  weigh: {want: [Mass], start: true}\n"))
    up = lab.spawn("up", "home.yaml")
    await task_is(me, "warm", "running")
    await until(me, "*/@log/legacy/*", lambda line: line.endswith("deaf"))
    os.kill(await pid_of(me, "spare"), signal.SIGSTOP)
    descendants = psutil.Process(up.pid).children(recursive=True)
    assert len(descendants) >= 9
    up.send_signal(ending)
    await asyncio.to_thread(wait_for, lambda: not any(map(is_alive, descendants)), 5)
    assert (lab.folder / "closed").exists()
    assert await asyncio.to_thread(up.wait) == (-9 if ending == signal.SIGKILL else 0)
    assert "Traceback" not in up.output()
    lab.spawn("up", "home.yaml")
    await task_is(me, "warm", "running")


async def test_a_duplicate_is_refused_and_disturbs_nothing(lab, me):
    lab.spawn("up", "home.yaml")
    await task_is(me, "warm", "running")
    assert 'already has "wall", "spare", "stat"' in await cli(lab, "up", "home.yaml", code=1)
    assert '"wall" is taken' in await cli(lab, "run", "parts:Thermometer", "--name", "wall", code=1)
    assert await me.find("stat/stops") == []


async def test_a_daemon_started_by_hand_is_used(lab, me):
    lab.spawn("up", "home.yaml")
    await task_is(me, "warm", "running")
    daemon = lab.spawn("run", "parts:Thermometer", "--name", "new", "--with", "value=25", "--cost", "0.5")
    assert (await task_is(me, "warm", "running", using="new"))["cost"] == 2.5
    await until(me, "stat/heating", lambda heating: heating is False)
    await stop(daemon)
    await task_is(me, "warm", "running", using="wall")


async def test_a_stop_outlasts_a_restart_and_an_edit_of_the_file_does_not(lab, me):
    up = lab.spawn("up", "home.yaml")
    await task_is(me, "warm", "running")
    await cli(lab, "task", "stop", "warm")
    await cli(lab, "task", "start", "mine", "--want", "Temperature(room=kitchen)")
    for text, expected in (
        (HOME, {"mine": "running", "warm": "stopped"}),
        (HOME.replace("start:", "priority: 1, start:"), {"mine": "running", "warm": "running"}),
        (HOME.partition("tasks:")[0], {"mine": "running"}),
    ):
        await stop(up)
        lab.write("home.yaml", text)
        up = lab.spawn("up", "home.yaml")
        for name, state in expected.items():
            await task_is(me, name, state)
        assert {task["name"]: task["state"] for task in json.loads(await cli(lab, "task", "ls", "--json"))} == expected


async def test_a_second_configurator_stands_by_and_takes_over(lab, me):
    lab.write("other.yaml", "ecology: default")
    first = lab.spawn("up", "other.yaml")
    await until(me, "configurator/@types")
    lab.spawn("up", "home.yaml")
    await task_is(me, "warm", "running")
    await until(me, "configurator-2/@types")
    assert [t.owner for t in await me.find("*/@task/warm")] == ["configurator"]
    await stop(first)
    await until(me, "configurator-2/@task/warm", lambda report: report["state"] == "running")
    assert await me.find("stat/stops") == []


async def test_a_crash_loop_is_reported_and_logs_stay_bounded(lab, me):
    lab.write(
        "noisy.py",
        """
        import os, peis
        class Noisy(peis.Component):
            async def run(self):
                print(("\\x1b]0;title\\x07" + "x" * 999 + "\\n") * 900, "last words")
                os._exit(3)
        """,
    )
    lab.write("home.yaml", HOME.replace("tasks:", "  noisy: {use: noisy:Noisy}\ntasks:"))
    up = lab.spawn("up", "home.yaml")
    device = await until(me, "*/@device/noisy", lambda device: device["state"] == "crash-loop")
    assert device["reason"] == "its process exited with code 3"
    await task_is(me, "warm", "running")
    assert "last words" in await cli(lab, "logs", "noisy")
    assert len(await me.find("*/@log/noisy/*")) == logs.TAIL
    await stop(up)
    assert "crash loop, 4 ends in a row" in up.output()
    assert "\x1b" not in up.output()
    assert sum(path.stat().st_size for path in paths.log("default", "noisy").parent.glob("noisy*")) <= 2 << 20
    assert "exited with code 3" in await cli(lab, "logs", "noisy")


async def test_an_entry_with_no_program_is_used_while_it_has_joined(lab, me):
    lab.write(
        "home.yaml",
        HOME.replace("tasks:", "  guest: {provides: [{type: Temperature, room: kitchen}], cost: 0}\ntasks:"),
    )
    lab.spawn("up", "home.yaml")
    await task_is(me, "warm", "running", using="wall")
    async with peis.join("guest") as guest:
        guest.put("Temperature", 30)
        await until(me, "stat/source", lambda source: source == "guest")
    await until(me, "stat/source", lambda source: source == "wall")


async def test_a_program_runs_only_while_chosen_and_follows_its_link(lab, me):
    lab.write(
        "legacy",
        f"""
        #!{sys.executable}
        import asyncio, sys, peis
        async def main():
            async with peis.join() as me:
                me.put("arguments", sys.argv[1:])
                async for t in me.input("Temperature"):
                    me.put("source", t.owner)
                    me.put("Heating", t.value < 20)
        asyncio.run(main())
        """,
        executable=True,
    )
    entry = "  legacy: {run: [./legacy, $HOME; x], needs: [Temperature], provides: [{type: Heating, room: hall}]}\n"
    lab.write("home.yaml", HOME.replace("tasks:", entry + "tasks:\n  hall: {want: [{type: Heating, room: hall}]}"))
    lab.spawn("up", "home.yaml")
    await task_is(me, "warm", "running")
    assert await me.find("legacy/@member") == []
    await cli(lab, "task", "start", "hall")
    assert await until(me, "legacy/Heating") is True
    assert await until(me, "legacy/arguments") == ["$HOME; x"]
    await me.set("wall/mode", "raises")
    await until(me, "legacy/source", lambda source: source == "spare")
    first = await pid_of(me, "legacy")
    os.kill(first, signal.SIGKILL)
    second = psutil.Process((await until(me, "legacy/@member", lambda member: member["pid"] != first))["pid"])
    await cli(lab, "task", "stop", "hall")
    await asyncio.to_thread(wait_for, lambda: not is_alive(second))


def test_the_commands(lab):
    assert "no ecology is running" in lab.peis("ls", code=1)
    up = lab.spawn("up", "home.yaml")
    wait_for(lambda: "warm is running" in up.output())

    stat = next(row for row in lab.json("ls") if row["name"] == "stat")
    assert (stat["device"], stat["state"]) == ("radiator", "running")
    assert "radiator" in psutil.Process(stat["pid"]).cmdline()
    assert lab.json("task", "ls") == [{"name": "warm", "state": "running", "cost": 3, "components": ["wall", "stat"]}]
    assert "spare   usable, but no cheaper" in lab.peis("task", "why", "warm")

    assert lab.json("get", "wall/reading").keys() == {"owner", "key", "value", "seq", "age"}
    assert lab.peis("get", "wall/reading") == "19.0 °C\n"
    assert [t["owner"] for t in lab.json("get", "*/reading")] == ["spare", "wall"]
    assert json.loads(lab.peis("watch", "wall/*", "-n", "1", "--json"))["key"] == "mode"
    lab.peis("set", "wall/mode", "hangs")
    assert lab.json("get", "wall/mode")["value"] == "hangs"
    assert lab.json("link", "stat/temperature", "spare/reading") == {"stat/temperature": "spare/reading"}
    assert lab.json("call", "configurator/stop", "name=warm") == 1

    for arguments, complaint in (
        (("get", "wal/reading", "--timeout", "0.1"), 'Did you mean "wall"?'),
        (("get", "wall/readnig", "--timeout", "0.1"), 'Did you mean "reading"?'),
        (("get", "wall"), "needs an owner and a key"),
        (("set", "wall/reading", "-5"), "not writable"),
        (("set", "wall/mode", "works", "--if-seq", "1"), "has changed"),
        (("call", "stat/nothing"), "no such action"),
        (("link", "stat/temperature", "stat/heating"), "needs a Temperature"),
        (("link", "stat/temp", "wall/reading"), 'Did you mean "stat/temperature"?'),
        (("logs", "radiatr"), 'Did you mean "radiator"?'),
        (("task", "start", "wram"), 'Did you mean "warm"?'),
        (("task", "rm", "warm"), "is declared in"),
        (("up", "nothing.yaml"), "No such file"),
    ):
        assert complaint in lab.peis(*arguments, code=1)

    lab.write("other.yaml", "ecology: other")
    other = lab.spawn("up", "other.yaml")
    wait_for(other.output)
    assert "default, other. Choose one" in lab.peis("ls", code=1)
    assert lab.peis("--ecology", "default", "get", "wall/mode") == lab.peis("get", "wall/mode", "-e", "default")


async def test_a_quick_program_runs_once_and_one_that_provides_nothing_starts_by_itself(lab, me):
    lab.write(
        "home.yaml",
        """
        components:
          once: {run: [sh, -c, "echo x >> runs"], provides: [Mass]}
          plain: {run: [echo, hello]}
        tasks: {weigh: {want: [Mass], start: true}}
        """,
    )
    lab.spawn("up", "home.yaml")
    await task_is(me, "weigh", "done")
    await until(me, "*/@log/plain/*", lambda line: line.endswith("hello"))
    assert (lab.folder / "runs").read_text() == "x\n"


@pytest.mark.parametrize("cause", ["release", "frozen supervisor"])
async def test_a_program_hears_every_event_and_its_finally_runs(lab, me, cause):
    lab.write("log.csv", "t,press\n" + "".join(f"{number},single\n" for number in range(50)))
    lab.write(
        "motor.py",
        """
        import asyncio, pathlib, peis
        async def main():
            async with peis.join() as me:
                try:
                    count = 0
                    me.serve("turn", lambda: None)
                    async for t in me.input("Button"):
                        me.put("Mass", count := count + 1)
                finally:
                    pathlib.Path("off").touch()
        asyncio.run(main())
        """,
    )
    lab.write(
        "home.yaml",
        """
        components:
          log:
            use: replay
            on_demand: true
            with: {file: log.csv, speed: .inf, outputs: [{type: Button, column: press, event: true}]}
          motor: {run: [python, motor.py], needs: [Button], provides: [Mass], uses: [wheels]}
        tasks: {count: {want: [Mass], start: true}}
        """,
    )
    up = lab.spawn("up", "home.yaml")
    await until(me, "motor/Mass", lambda count: count == 50)
    with pytest.raises(peis.Refused, match="has booked"):
        await me.call("motor/turn")
    if cause == "release":
        await cli(lab, "task", "stop", "count")
    else:
        up.send_signal(signal.SIGSTOP)
    await asyncio.to_thread(wait_for, (lab.folder / "off").exists)


class Tally(peis.Component):
    weighed = peis.Input("Mass")
    total = peis.Output("Distance")

    async def run(self):
        total = 0
        async for t in self.weighed:
            self.total.put(total := total + t.value)


@pytest.mark.parametrize(("logged", "slow_to"), [("Mass", ["log"]), ("Temperature", ["log", "relay", "configurator"])])
async def test_no_event_is_lost_to_a_subscription_that_is_slow_to_arrive(lab, me, monkeypatch, logged, slow_to):
    lab.write("log.csv", "t,value\n1,1\n2,2\n3,4\n")
    lab.write(
        "home.yaml",
        f"""
        ecology: default
        components:
          relay: {{use: parts:Relay}}
          log:
            use: replay
            on_demand: true
            with: {{file: log.csv, speed: .inf, outputs: [{{type: {logged}, column: value, event: true}}]}}
        """,
    )
    lab.spawn("up", "home.yaml")
    tally = asyncio.create_task(Host().run("tally", Tally()))
    for name in ("tally/@status", "relay/@status", "log/@status", "configurator/@types"):
        await until(me, name)
    node, send = me.node, me.node._local.send
    slow = {node.space.directory.holders[name].peer.route.id for name in slow_to}
    monkeypatch.setattr(
        node._local, "send", lambda to, frames: node.loop.call_later(0.3 * (to in slow), send, to, frames)
    )
    await cli(lab, "task", "start", "add", "--want", "Distance")
    await until(me, "tally/total", lambda total: total == 7)
    monkeypatch.setattr(node._local, "send", send)
    tally.cancel()
    await asyncio.wait([tally])


async def test_an_on_demand_device_has_a_process_only_while_it_is_needed(lab, me):
    async def state():
        return next(row for row in json.loads(await cli(lab, "ls", "--json")) if row["name"] == "spare")

    text = HOME.replace("cost: 5", "cost: 5, uses: [bus]").replace(
        "Thermometer}", "Thermometer, when: {probe/ok: true}}"
    )
    lab.write("home.yaml", text + "devices: {spare: {on_demand: true}}")
    me.put("ok", True)
    lab.spawn("up", "home.yaml")
    await task_is(me, "warm", "running", using="wall")
    assert (await state()).items() >= {"state": "asleep", "pid": None}.items()
    assert "Temperature(room=kitchen)" in await cli(lab, "affords", "stat")
    me.put("ok", False)
    await task_is(me, "warm", "running", using="spare")
    process = psutil.Process((await state())["pid"])
    me.put("ok", True)
    await until(me, "supervisor/@device/spare", lambda device: device["state"] == "asleep")
    await asyncio.to_thread(wait_for, lambda: not is_alive(process))
    me.put("ok", False)
    await task_is(me, "warm", "running", using="spare")
    assert "spare replaced wall, at cost 7, because probe/ok is false" in await cli(lab, "task", "why", "warm")


async def test_a_sequence_resumes_at_its_step_after_the_whole_ecology_was_killed(lab, me):
    steps = "[{want: [Temperature], until: {probe/first: true}}, {want: [Heating], until: {probe/second: true}}]"
    lab.write("home.yaml", HOME.split("  warm")[0] + f"  two: {{steps: {steps}, start: true}}")
    me.put("first", True)
    up = lab.spawn("up", "home.yaml")
    await task_is(me, "two", "running", using="stat")
    me.delete("first")
    processes = [psutil.Process(up.pid), *psutil.Process(up.pid).children()]
    for process in processes:
        process.kill()
    await asyncio.to_thread(wait_for, lambda: not any(map(is_alive, processes)))
    lab.spawn("up", "home.yaml")
    await me.find("**")
    assert (await task_is(me, "two", "running"))["step"] == 2
    me.put("second", True)
    await task_is(me, "two", "done")
