"""A file on trial meets old values at their old times, and reaches nothing real."""

import asyncio
import datetime
import json
import socket
import time
from contextlib import closing

import pytest
from lab import eventually, is_value, task_is

import peis
from peis import paths
from peis.ontology.builtin import BUILTIN
from peis.ontology.functionality import Port
from peis.recording.entry import Entry, Update
from peis.recording.file import Recording
from peis.recording.playback import read

MONDAY = datetime.datetime(2026, 3, 2, tzinfo=datetime.UTC).timestamp()
HOUR, DAY = 3600, 86400
PORTS = {
    "eye/motion": Port("motion", "Motion", {"room": "hall"}),
    "lamp/state": Port("state", "Light", {"room": "hall"}, writable=True),
    "door/state": Port("state", "Locked", writable=True),
    "old-lights/lit": Port("lit", "Lighting", {"room": "hall"}),
}
NEW = """
components:
  home: {use: mqtt, with: {host: 127.0.0.1, port: PORT}}
  carer: {use: person, with: {notify: ["json://127.0.0.1:PORT"]}}
  lights: {use: lighting, each: room, with: {linger: 10m}}
tasks:
  light: {each: room, want: [{type: Lighting, room: <room>}], start: true}
  lock-up: {at: "23:00", set: {door/state: true}}
  still: {while: {no Presence: {is: true, for: 30h}}, call: {carer/tell: Nobody moves.}}
"""


@pytest.fixture
def outside():
    """A port on this machine that stands for the real home."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.fixture(autouse=True)
def week(lab, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    values = [
        (0, "eye/motion", False),
        (0, "lamp/state", False),
        (0, "door/state", False),
        (0, "old-lights/lit", False),
    ]
    values += [
        (7 * HOUR, "eye/motion", True),
        (7 * HOUR + 60, "eye/motion", False),
        (7 * HOUR + 90, "lamp/state", False),
    ]
    values += [(DAY + 8 * HOUR, "door/state", False), (2 * DAY, "door/state", True)]
    entries = [Entry(to, PORTS[to], round((MONDAY + at) * 1e9), 0, Update("state", value)) for at, to, value in values]
    with closing(Recording(lab.folder / "week.mcap")) as file:
        file.write(entries, BUILTIN)


def test_timers_schedules_and_long_conditions_go_by_the_recording(lab, outside):
    lab.write("new.yaml", NEW.replace("PORT", str(outside)))
    outcome = lab.json("replay", "week.mcap", "--try", "new.yaml", "--record", "out.mcap")
    assert [(round(each["time"] - MONDAY), each["address"], each["value"]) for each in outcome["commands"]] == [
        (7 * HOUR, "lamp/state", True),
        (7 * HOUR + 60 + 600, "lamp/state", False),
        (23 * HOUR, "door/state", True),
        (37 * HOUR + 60, "carer/tell", "Nobody moves."),
        (DAY + 23 * HOUR, "door/state", True),
    ]
    lit = [each for each in read(lab.folder / "out.mcap") if each.address == "lights.hall/lit" and each.update.value]
    assert lit[0].time / 1e9 == pytest.approx(MONDAY + 7 * HOUR, abs=1)
    assert paths.ecologies() == []


def test_a_driver_that_looks_like_logic_is_kept_inside(lab, outside):
    lab.write(
        "parts.py",
        f"""
        import socket, subprocess, peis
        class Siren(peis.Component):
            motion = peis.Input("Motion")
            sounding = peis.Output("Flag")
            async def run(self):
                for way in (
                    lambda: socket.create_connection(("127.0.0.1", {outside})),
                    lambda: subprocess.run(["touch", "ran"]),
                    lambda: open("/dev/zero", "w"),
                ):
                    try:
                        way()
                    except PermissionError:
                        await self.me.call("lamp/report", "refused")
                self.sounding.put(True)
        """,
    )
    lab.write("new.yaml", "components: {siren: {use: 'parts:Siren'}}\ntasks: {t: {want: [Flag], start: true}}")
    outcome = json.loads(lab.peis("replay", "week.mcap", "--try", "new.yaml", "--json"))
    assert [each["value"] for each in outcome["commands"]] == ["refused"] * 3
    assert not (lab.folder / "ran").exists()


FAN = """
import peis
class Fan(peis.Component):
    state = peis.Output("Switch", writable=True)
    warmth = peis.Output("Temperature")
    async def run(self):
        self.state.put(False)
        self.warmth.put(20)
        await super().run()
    @peis.action
    def feel(self, value: float):
        self.warmth.put(value)
"""


async def test_history_is_played_to_a_new_file_and_never_to_the_home(lab):
    def kept():
        return [each["value"] for each in lab.json("history", "fan/warmth", "-e", "home")]

    lab.write("parts.py", FAN)
    home = "components: {fan: {use: 'parts:Fan'}}\n"
    lab.spawn("up", lab.write("home.yaml", f"ecology: home\nhistory: {{keep: 1d}}\n{home}"))
    task = "tasks: {cool: {while: {fan/warmth: {above: 25}}, set: {fan/state: true}}}"
    lab.spawn("up", lab.write("twin.yaml", f"ecology: twin\n{home.replace('fan:', 'other:')}"))
    lab.spawn("up", lab.write("bench.yaml", f"ecology: bench\ncomponents: {{fan: {{}}}}\n{task}"))
    async with peis.join("probe", ecology="home") as me, peis.join("probe2", ecology="bench") as bench:
        await is_value(me, "fan/warmth", 20)
        await eventually(lambda: paths.history("home").exists() and kept())
        since = str(time.time())
        await me.call("fan/feel", 30)
        await eventually(lambda: kept()[-1] == 30)
        await task_is(bench, "cool", "waiting")
        lab.write("new.yaml", f"ecology: home\n{home}{task}")
        for how in (["--try", "new.yaml"], ["-e", "bench", "--lockstep", "--speed", "inf"]):
            outcome = await asyncio.to_thread(lab.json, "replay", "--since", since, *how)
            assert outcome["messages"] == 3  # two that stood from before, and the change
            assert [(each["address"], each["value"]) for each in outcome["commands"]] == [("fan/state", True)]
        for target, why in {"home": "never played into it", "twin": '"other" in "twin" can be commanded'}.items():
            assert why in await asyncio.to_thread(lab.peis, "replay", "--since", "1h", "-e", target, code=1)
        assert (await me.get("fan/state")).value is False
    assert "nothing from that time" in lab.peis("replay", "--since", "9h", "--until", "8h", code=1)
