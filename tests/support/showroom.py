"""An ecology for the console's tests, and the console itself as a process."""

import copy
import json
import re
import shutil
import urllib.error
import urllib.request

from lab import ROOT, wait_for

NASTY = "<img src=x onerror=alert(1)>${alert(2)}{{alert(3)}}"

HOME = """
ecology: default
components:
  wall: {use: parts:Thermometer}
  spare: {use: parts:Thermometer, cost: 5}
  stat: {use: parts:Thermostat, device: radiator}
  door:
    use: parts:Door
    with: {password: hunter2, url: "rtsp://me:hunter2@example.org/a", word: "${DOOR_WORD}", floor: 3}
tasks:
  warm: {want: [{type: Heating, room: kitchen}]}
"""

ROOMS = """
ecology: default
components:
  bath-motion: {use: "home_parts:Sensor", with: {room: bath}, device: hub}
  hall-motion: {use: "home_parts:Sensor", with: {room: hall}, device: hub}
  bath-lamp: {use: "home_parts:Switch", with: {type: Light, room: bath}, device: hub}
  hall-lamp: {use: "home_parts:Switch", with: {type: Light, room: hall}, device: hub}
  lights: {use: "home_parts:Lights", each: room}
tasks:
  light: {each: room, want: [{type: Flag, room: <room>}], start: true}
  night: {set: {bath-lamp/state: false}}
"""


def furnish(lab):
    for name in ("parts.py", "home_parts.py", "household.py"):
        shutil.copy(ROOT / "tests" / "support" / name, lab.folder)


def up(lab, text=HOME):
    furnish(lab)
    lab.write("home.yaml", text)
    process = lab.start("env", "DOOR_WORD=hunter2", "peis", "up", "home.yaml")
    wait_for(lambda: "are up" in process.output())
    return process


class Console:
    def __init__(self, lab, *options):
        self.process = lab.spawn("console", "--port", "0", *options)
        found = wait_for(lambda: re.search(r"(http://\S+)/\?token=(\S+)", self.process.output()))
        self.url, self.root, self.token = found[0], found[1], found[2]

    def using(self, token):
        """Return the same console, as the holder of another token meets it."""
        other = copy.copy(self)
        other.token, other.url = token, f"{self.root}/?token={token}"
        return other

    def request(self, method, path, body=None, headers=None):
        """Return the status, the body and the headers. By default it sends the token."""
        headers = {"Authorization": f"Bearer {self.token}"} if headers is None else headers
        data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        request = urllib.request.Request(self.root + path, data, headers, method=method)
        try:
            response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30)
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            text = response.read().decode(errors="replace")
            return (
                response.status,
                json.loads(text) if "json" in response.headers["content-type"] else text,
                response.headers,
            )

    def json(self, method, path, body=None, status=200):
        answer = self.request(method, f"/api{path}", body)
        assert answer[0] == status, answer
        return answer[1]


HOUSEHOLD = """
ecology: default
components:
  lamp: {use: "household:Slow", device: box}
  lock: {use: "household:Slow", with: {type: Locked, on: true}, device: box}
  heater: {use: "household:Slow", with: {type: Heating, room: living}, device: box}
  reading lamp: {use: "household:Slow", with: {room: living}, device: box}
  dimmer: {use: "household:Dimmer", device: box}
  barometer: {use: "household:Barometer", device: box}
  hub: {use: "household:Hub", device: box}
  motion: {use: "home_parts:Sensor", with: {room: living, value: true}, device: box}
  wall: {use: parts:Thermometer, with: {room: living}, device: box}
  spare: {use: parts:Thermometer, with: {room: living, value: 18.5}, cost: 5, device: box}
  stat: {use: parts:Thermostat, device: box}
  lights: {use: "home_parts:Lights", each: room, device: box}
  heat: {use: thermostat, each: room, with: {target: 17}, device: box}
  resident: {use: person, with: {can: {Emptying: {}}, respite: 0}, device: box}
  gate: {use: "household:Gate"}
tasks:
  light: {each: room, want: [{type: Flag, room: <room>}], start: true}
  warm: {each: room, want: [{type: Comfort, room: <room>}], start: true}
  watch: {want: [{type: Temperature, room: living}], start: true}
history: {keep: 1d}
roles:
  guest: {read: [Light, Temperature], command: [Light]}
"""


def heard(lab, name):
    """Return the commands that have reached a device of the household."""
    path = lab.folder / f"{name}.heard"
    return path.read_text().split() if path.exists() else []
