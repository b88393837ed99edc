"""Scripted Zigbee2MQTT devices on a real Mosquitto with default settings, for a benchmark and the tests of a home.

As Zigbee2MQTT does, it retains the list of devices and their availability, and never a state.
"""

import json
import os
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from typing import NamedTuple

import paho.mqtt.client as paho

BASE = "zigbee2mqtt"
MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")


def _exposed(name, type, access=1, **more):
    return {"type": type, "name": name, "property": name, "access": access, **more}


def _switched(type, on="ON", off="OFF", *more):
    return {"type": type, "features": [_exposed("state", "binary", 7, value_on=on, value_off=off), *more]}


_BATTERY = _exposed("battery", "numeric", unit="%", category="diagnostic")
_LINK = _exposed("linkquality", "numeric", unit="lqi", category="diagnostic")
# By the last word of a device's name, without its digits.
MODELS = {
    "motion": [_exposed("occupancy", "binary", value_on=True, value_off=False), _BATTERY],
    "thermometer": [_exposed("temperature", "numeric", unit="°C"), _exposed("humidity", "numeric", unit="%"), _BATTERY],
    "window": [_exposed("contact", "binary", value_on=False, value_off=True), _BATTERY],
    "leak": [_exposed("water_leak", "binary", value_on=True, value_off=False), _BATTERY],
    "lamp": [_switched("light", "ON", "OFF", _exposed("brightness", "numeric", 7, value_min=0, value_max=254))],
    "plug": [_switched("switch"), _exposed("power", "numeric", unit="W")],
    "door": [_switched("lock", "LOCK", "UNLOCK"), _BATTERY],
}


class Command(NamedTuple):
    time: float
    device: str
    payload: dict


class Zigbee2Mqtt:
    def __init__(self, port):
        self.port = port
        self.states = {}
        self.commands = []
        self.deaf = set()  # devices that ignore commands
        self._offline = set()
        self._changed = threading.Condition()
        self._client = client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        subscribed = threading.Event()
        client.on_message = lambda _, __, message: self._obey(message)
        client.on_subscribe = lambda *_: subscribed.set()
        client.connect("127.0.0.1", port)
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.loop_start()
        client.subscribe(f"{BASE}/+/set")
        assert subscribed.wait(30)
        self._publish("bridge/state", {"state": "online"}, retain=True)

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()

    def pair(self, *names):
        self.states |= {name: {} for name in names}
        entries = [
            {
                "ieee_address": f"0x{number:016x}",
                "friendly_name": name,
                "definition": {"exposes": [*MODELS[name.split()[-1].rstrip("0123456789")], _LINK]},
            }
            for number, name in enumerate(self.states, 1)
        ]
        self._publish("bridge/devices", entries, retain=True)
        for name in names:
            self.set_online(name, True)

    def set_online(self, name, is_online):
        (self._offline.discard if is_online else self._offline.add)(name)
        self._publish(f"{name}/availability", {"state": "online" if is_online else "offline"}, retain=True)

    def report(self, name, **values):
        """Each message holds all that is known of the device."""
        self.states[name] |= values
        self._publish(name, self.states[name] | {"linkquality": 100})

    def sent_to(self, name):
        return [each.payload.get("state") for each in self.commands if each.device == name]

    def wait(self, condition, patience=30):
        """Wait for a condition on the commands or the states, and return its value."""
        with self._changed:
            result = self._changed.wait_for(condition, patience)
        assert result, f"it never came to pass; the last commands were {self.commands[-8:]}"
        return result

    def _obey(self, message):
        command = Command(time.perf_counter(), message.topic.split("/")[1], json.loads(message.payload))
        with self._changed:
            self.commands.append(command)
            if command.device not in self.deaf | self._offline:
                self.report(command.device, **command.payload)
            self._changed.notify_all()

    def _publish(self, topic, payload, retain=False):
        self._client.publish(f"{BASE}/{topic}", json.dumps(payload), retain=retain)


@contextmanager
def started(folder):
    """Start a broker on loopback, and yield the Zigbee2MQTT on it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "mosquitto.conf").write_text(f"user root\nlistener {port} 127.0.0.1\nallow_anonymous true\n")
    with subprocess.Popen([MOSQUITTO, "-c", folder / "mosquitto.conf"], stderr=subprocess.DEVNULL) as broker:
        try:
            zigbee = _connected(port)
            try:
                yield zigbee
            finally:
                zigbee.close()
        finally:
            broker.terminate()


def _connected(port):
    deadline = time.monotonic() + 30
    while True:
        try:
            return Zigbee2Mqtt(port)
        except ConnectionRefusedError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.02)
