"""Old readings reach a live ecology only when the command names it."""

import asyncio
import re
from contextlib import closing

import pytest
from lab import eventually, task_is

from peis import paths
from peis.ontology.builtin import BUILTIN
from peis.ontology.functionality import Port
from peis.recording.entry import Entry, Update
from peis.recording.file import Recording

HEATER = """
import pathlib, peis
class Heater(peis.Component):
    temperature = peis.Input("Temperature")
    heating = peis.Output("Heating")
    async def run(self):
        async for t in self.temperature:
            pathlib.Path(self.name + ".on").touch()
            self.heating.put(True)
"""
HOME = """
ecology: default
components:
  chosen: {use: heater:Heater}
  linked: {use: heater:Heater, cost: 9}
  fan: {run: [sh, -c, "touch fan.on; sleep 90"], provides: [Mass], when: {old/reading: 5}}
tasks:
  warm: {want: [Heating], start: true}
  blow: {want: [Mass], start: true}
"""


@pytest.fixture(autouse=True)
def recording(lab):
    with closing(Recording(lab.folder / "a.mcap")) as file:
        port = Port("reading", "Temperature")
        file.write([Entry("old/reading", port, n * 10**8, 0, Update("state", 5)) for n in range(1, 10)], BUILTIN)


async def test_nothing_reacts_until_the_ecology_is_named(lab, me, monkeypatch):
    lab.write("heater.py", HEATER)
    lab.spawn("up", lab.write("home.yaml", HOME))
    await task_is(me, "warm", "waiting")
    await me.set("linked/@link/temperature", "old/reading", timeout=30)
    async with me.subscribe("old/**") as updates:
        assert await asyncio.to_thread(lab.json, "replay", "a.mcap", "--delay", "0.3") == {"messages": 9}
        monkeypatch.setenv("PEIS_ECOLOGY", "default")
        assert await asyncio.to_thread(lab.json, "replay", "a.mcap", "--delay", "0.3") == {"messages": 9}
        assert updates.take() is None
    assert list(lab.folder.glob("*.on")) == []
    assert paths.ecologies() == ["default"]
    for named in ("replay a.mcap --loop -e default", "--ecology default replay a.mcap --loop"):
        replay = lab.spawn(*named.split())
        await eventually(lambda: {"linked", "fan"} <= {path.stem for path in lab.folder.glob("*.on")})
        await task_is(me, "warm", "running", using="old")
        replay.terminate()
        await asyncio.to_thread(replay.wait)
        for task in ("warm", "blow"):
            await task_is(me, task, "waiting")
        for path in lab.folder.glob("*.on"):
            path.unlink()


async def test_its_own_ecology_can_be_read_and_one_that_starts_later_gets_nothing(lab, monkeypatch):
    monkeypatch.setenv("PEIS_SEEDS", "127.0.0.1")  # which is meant for another ecology
    replay = lab.spawn("replay", "a.mcap", "--loop", "--delay", "0")
    monkeypatch.delenv("PEIS_SEEDS")
    own = (await eventually(lambda: re.search(r'"(replay-\w+)"', replay.output())))[1]
    assert lab.json("get", "old/reading", "--timeout", "30", "-e", own)["value"] == 5
    up = lab.spawn("up", lab.write("home.yaml", "ecology: default"))
    await eventually(lambda: "are up" in up.output())
    assert lab.json("get", "*/reading") == []
