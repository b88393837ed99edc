"""A file on trial meets old values at their old times, and reaches nothing real."""

import datetime
import json
import socket
from contextlib import closing

import pytest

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
