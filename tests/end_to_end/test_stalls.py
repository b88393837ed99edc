"""Real processes that are held up for a moment."""

import asyncio
import shutil
import time

import psutil
import pytest
from lab import ROOT, pid_of, task_is, until


@pytest.mark.parametrize("seconds", [1.7, 3])
async def test_the_first_request_after_the_callers_own_stall_gets_through(lab, me, seconds):
    lab.member("callee", "me.serve('echo', lambda text: text); me.allow_set('level'); me.put('level', 0)")
    await until(me, "callee/level")
    time.sleep(seconds)
    assert await me.call("callee/echo", "hello") == "hello"
    time.sleep(seconds)
    await me.set("callee/level", 1)


async def test_a_configurator_that_is_paused_carries_out_the_stop_that_it_acknowledged(lab, me):
    """With this many rooms, it is still looking at the stop when the pause comes."""
    shutil.copy(ROOT / "tests" / "support" / "parts.py", lab.folder)
    lines = ["tasks:", *(f"  k{n}: {{want: [{{type: Heating, room: r{n}}}], start: true}}" for n in range(2))]
    lines += ["components:", *(f"  s{n}: {{use: parts:Thermostat, device: d}}" for n in range(100))]
    lines += [f"  t{n}: {{use: parts:Thermometer, with: {{room: r{n}}}, device: d}}" for n in range(100)]
    lab.spawn("up", lab.write("home.yaml", "\n".join(lines)))
    stat = (await task_is(me, "k0", "running"))["components"][-1]
    await task_is(me, "k1", "running")
    configurator = psutil.Process(await pid_of(me, "configurator"))
    await me.call("configurator/stop", "k0")
    await asyncio.sleep(0.02)
    configurator.suspend()
    await asyncio.sleep(1.7)
    configurator.resume()
    await until(me, f"{stat}/@status", lambda status: status["state"] == "idle")
    await task_is(me, "k0", "stopped")
