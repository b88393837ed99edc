"""A component's outputs for a robot's readings. Each is declared anew when a message tells more than its topic did."""

import asyncio
from collections import defaultdict
from dataclasses import replace

from peis_components.frames import BASE, ODOM

import peis
from peis_devices.ros_messages.frame_keys import FrameKeys
from peis_devices.ros_messages.kinds import ODOMETRY, TF
from peis_devices.ros_messages.topics import Topic
from peis_devices.ros_messages.translator import Reading

MOST = 1000  # outputs, beside those of tf
_VITAL = ODOM, BASE, "base_footprint"  # the frames that place a robot, which no others may crowd out
_COMPLAINTS = 3  # for each topic
TF_LIFE = 5.0  # seconds. A topic of transforms has many publishers, so it outlives each of them.


class TopicOutputs:
    def __init__(self, component: peis.Component) -> None:
        self._component = component
        self._outputs: dict[str, peis.Output] = {}
        self._keys: defaultdict[str, set[str]] = defaultdict(set)  # of the outputs that each topic has given values
        self._told: defaultdict[str, set[str]] = defaultdict(set)
        self._frames: dict[str, FrameKeys] = {}  # by topic
        self._counted: set[str] = set()

    def complain(self, topic: Topic, problem: str) -> None:
        """A sensor makes the same mistake many times a second."""
        told = self._told[topic.key]
        if problem not in told and len(told) < _COMPLAINTS:
            told.add(problem)
            self._component.log.warning("%s: %s", topic.name, problem)

    def declare(self, topic: Topic) -> None:
        """Declare what is known of a topic before its first message."""
        if not (topic.kind is TF or topic.is_camera_info):
            properties = ({"frame": ODOM} if topic.kind is ODOMETRY else {}) | topic.properties
            self._add(topic, Reading(topic.key, topic.type, properties, None))

    def _add(self, topic: Topic, reading: Reading) -> None:
        port = peis.Output(reading.type, event=topic.entry.event, **reading.properties)
        self._outputs[reading.key] = self._component.add(reading.key, port)
        if topic.kind is not TF:
            self._counted.add(reading.key)

    async def show(self, topic: Topic, reading: Reading, age: float = 0, life: float = TF_LIFE) -> None:
        try:
            output = self._output(topic, self._keyed(topic, reading, life))
            if output.port.event:
                await output.emit(reading.value, age=age)
            elif reading.value is None:
                output.delete()
            elif reading.is_static:
                output.put(reading.value, steady=True)
            else:
                output.put(reading.value, age=age, ttl=life if topic.kind is TF else None)
        except peis.Error as error:
            self.complain(topic, f"ignoring a message: {error}")

    def _keyed(self, topic: Topic, reading: Reading, life: float) -> Reading:
        if topic.kind is not TF or reading.properties.get("child", BASE) in _VITAL:
            return reading
        keys, now = self._frames.setdefault(topic.key, FrameKeys(topic.key)), asyncio.get_running_loop().time()
        return replace(reading, key=keys.key(reading.key, None if reading.is_static else now + life, now))

    def _output(self, topic: Topic, reading: Reading) -> peis.Output:
        old = self._outputs.get(reading.key)
        if old is None and topic.kind is not TF and len(self._counted) >= MOST:
            raise peis.TooLarge(f"a robot may have {MOST} outputs")
        if old is None or _differs(old, topic, reading):
            self._add(topic, reading)
        self._keys[topic.key].add(reading.key)
        return self._outputs[reading.key]

    def frame(self, topic: Topic) -> str | None:
        """Return the frame that its messages have named."""
        return self._outputs[topic.key].port.properties.get("frame")

    def is_read(self, topic: Topic) -> bool:
        return any(map(self._component.me.is_read, self._keys[topic.key]))

    def withdraw(self, topic: Topic) -> None:
        for key in self._keys.pop(topic.key, ()):
            self._outputs[key].delete()


def _differs(old: peis.Output, topic: Topic, reading: Reading) -> bool:
    """Go by what messages decide alone, so that what the file has said of a port stays."""
    properties = {"frame": topic.kind.frame} | old.port.properties
    told = reading.properties.keys() & {"frame", "parent", "child"}
    is_moved = any(properties.get(key) != str(reading.properties[key]) for key in told)
    return is_moved or (old.port.type != reading.type and topic.kind.type == "Image")
