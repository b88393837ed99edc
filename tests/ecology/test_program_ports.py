"""Programs that read many sources, command a device and are one, as real processes."""

import os
import signal
import sys

import pytest
from lab import eventually

import peis

FILE = """
components:
  sensor: {use: "parts:Sensor", each: {room: [a, b]}}
  plug: {run: [PYTHON, plug.py], provides: [{type: Heating, key: state, writable: true}], on_demand: false}
  heat:
    run: [PYTHON, heat.py]
    needs: [{type: Temperature, key: air, many: true}, {type: Heating, key: heater, command: true, safe: false}]
    provides: [{type: Data, key: seen}]
tasks:
  warm: {want: [Data], start: true}
"""
PARTS = """
import asyncio, peis
class Sensor(peis.Component):
    reading = peis.Output("Temperature", room="<room>")
    async def run(self):
        self.reading.put(15)
        await asyncio.Future()
"""
PLUG = """
import asyncio, peis
async def main():
    async with peis.join() as me:
        me.allow_set("state", bool)
        await asyncio.sleep(100)
asyncio.run(main())
"""
HEAT = """
import asyncio, os, peis
async def main():
    async with peis.join() as me:
        me.put("pid", os.getpid())
        seen = set()
        async for t in me.input("air"):
            seen.add(t.owner)
            me.put("seen", sorted(seen))
            me.command("heater", t.value < 20)
asyncio.run(main())
"""


@pytest.mark.parametrize("fault", [signal.SIGSTOP, signal.SIGKILL])
async def test_a_program_commands_another_which_is_made_safe_when_it_hangs_or_dies(lab, fault):
    for name, text in (("parts", PARTS), ("plug", PLUG), ("heat", HEAT)):
        lab.write(f"{name}.py", text)
    lab.spawn("up", lab.write("home.yaml", FILE.replace("PYTHON", sys.executable)))
    async with peis.join("test") as me, me.view("heat/*", "plug/state") as view:
        await eventually(lambda: view.get("heat/seen") == ["sensor.a", "sensor.b"] and view.get("plug/state"))
        await me.call("configurator/@control", "stop")
        os.kill(pid := view["heat/pid"], fault)
        await view.until(lambda: view.get("plug/state") is False)
        if fault == signal.SIGSTOP:
            os.kill(pid, signal.SIGKILL)
