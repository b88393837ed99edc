"""A real Mosquitto on loopback, and a client that stands for the home's devices and for Home Assistant."""

import json
import os
import shutil
import socket
import sys
import threading
from contextlib import suppress

import paho.mqtt.client as paho
from lab import data_file, missing, wait_for


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Broker:
    def __init__(self, lab, *settings, namespace=None):
        """All limits are Mosquitto's defaults. In a namespace, the client and the ecology are in it too."""
        self.program = shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin") or missing("mosquitto")
        self.port, self._namespace = free_port(), namespace
        self._start = (namespace or lab).start
        self.lab, self.heard, self._client = lab, [], None
        lines = ["user root", f"listener {self.port} 127.0.0.1", "allow_anonymous true", *settings]
        self._file = lab.write("mosquitto.conf", "\n".join(lines) + "\n")
        lab.cleanups.callback(self._disconnect)
        self.start()

    def start(self):
        self.process = self._start(self.program, "-c", self._file)
        self._client = client = paho.Client(paho.CallbackAPIVersion.VERSION2, protocol=paho.MQTTv5)
        subscribed = threading.Event()
        client.on_message = lambda _, __, each: self.heard.append(each)
        client.on_subscribe = lambda *_: subscribed.set()

        def connect():
            with suppress(ConnectionRefusedError):
                return client.connect("127.0.0.1", self.port) == 0

        wait_for(lambda: self._namespace.call(connect) if self._namespace else connect())
        client.loop_start()
        client.subscribe("#", options=paho.SubscribeOptions(qos=1, noLocal=True, retainAsPublished=True))
        wait_for(subscribed.is_set)

    def stop(self):
        self._disconnect()
        self.process.terminate()
        self.process.wait()

    def _disconnect(self):
        if self._client:
            self._client.disconnect()
            self._client.loop_stop()
            self._client = None

    def send(self, topic, payload, retain=False):
        payload = payload if isinstance(payload, str | bytes) else json.dumps(payload)
        self._client.publish(topic, payload, qos=1, retain=retain).wait_for_publish(30)

    def send_many(self, messages):
        """Retain each (topic, payload) at QoS 0, as most devices do."""
        for topic, payload in messages:
            self._client.publish(topic, payload if isinstance(payload, str) else json.dumps(payload), retain=True)
        self.send("test/round-trip", "")

    def post(self, topic, payload):
        """Send as most devices do, at QoS 0, and don't wait."""
        self._client.publish(topic, payload)

    def send_file(self, name):
        for row in map(json.loads, data_file(f"mqtt/{name}.jsonl").read_text("utf-8").splitlines()):
            self.send(row["topic"], row["payload"], retain=True)

    def got(self, pattern):
        """Return what the bridge has sent, as text. A round trip first lets in all that the broker has."""
        self.send("test/round-trip", "")
        return [each.payload.decode() for each in self.heard if paho.topic_matches_sub(pattern, each.topic)]

    def retained(self, pattern):
        last = {each.topic: each.payload.decode() for each in self.heard if each.retain}
        return {topic: text for topic, text in last.items() if text and paho.topic_matches_sub(pattern, topic)}

    def up(self, components=(), tasks=(), patience=90, **settings):
        """Start an ecology with a bridge to this broker, and wait until it is connected."""
        bridge = {"use": "mqtt", "with": {"host": "127.0.0.1", "port": self.port, **settings}}
        file = self.lab.write(
            "home.json", json.dumps({"components": {"bridge": bridge, **dict(components)}, "tasks": dict(tasks)})
        )
        process = self._start(sys.executable, "-m", "peis", "up", file)
        wait_for(lambda: " has " in process.output() and "are up" in process.output(), patience)
        return process

    def announce(self, platform, device, key, area=None, **config):
        """Announce an entity whose state topic is `device/key`."""
        described = {"ids": [device], "name": config.pop("named", device), "sa": area}
        config = {"stat_t": f"{device}/{key}", "avty_t": f"{device}/status", "dev": described} | config
        self.send(f"homeassistant/{platform}/{device}/{key}/config", config, retain=True)

    def pair(self, devices):
        """List Zigbee devices, by name and `exposes`."""
        entries = [
            {"ieee_address": f"0x{number:016x}", "friendly_name": name, "definition": {"exposes": exposes}}
            for number, (name, exposes) in enumerate(devices.items(), 1)
        ]
        self.send("zigbee2mqtt/bridge/devices", entries, retain=True)


def exposed(name, type="numeric", access=1, **more):
    return {"type": type, "name": name, "property": name, "access": access, **more}


THERMOMETER = [exposed("temperature", unit="°C")]
BUTTON = [exposed("action", "enum", values=["single", "double"]), exposed("battery", unit="%")]
PLUG = [{"type": "switch", "features": [exposed("state", "binary", 7, value_on="ON", value_off="OFF")]}]
