"""A component's outputs for a robot's readings. Each is declared anew when a message tells more than its topic did."""

from collections import defaultdict

import peis
from peis_devices.ros_messages.kinds import ODOM, ODOMETRY, TF
from peis_devices.ros_messages.topics import Topic
from peis_devices.ros_messages.translator import Reading

MOST = 1000  # outputs
_COMPLAINTS = 3  # for each topic
TF_LIFE = 5.0  # seconds. A topic of transforms has many publishers, so it outlives each of them.


class TopicOutputs:
    def __init__(self, component: peis.Component) -> None:
        self._component = component
        self._outputs: dict[str, peis.Output] = {}
        self._keys: defaultdict[str, set[str]] = defaultdict(set)  # of the outputs that each topic has given values
        self._told: defaultdict[str, set[str]] = defaultdict(set)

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

    async def show(self, topic: Topic, reading: Reading, age: float = 0, life: float = TF_LIFE) -> None:
        try:
            output = self._output(topic, reading)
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

    def _output(self, topic: Topic, reading: Reading) -> peis.Output:
        old = self._outputs.get(reading.key)
        if old is None and len(self._outputs) >= MOST:
            raise peis.TooLarge(f"a robot may have {MOST} outputs")
        if old is None or _differs(old, topic, reading):
            self._add(topic, reading)
        self._keys[topic.key].add(reading.key)
        return self._outputs[reading.key]

    def frame(self, topic: Topic) -> str | None:
        """Return the frame that its messages have named."""
        return self._outputs[topic.key].port.properties.get("frame")

    def withdraw(self, topic: Topic) -> None:
        for key in self._keys.pop(topic.key, ()):
            self._outputs[key].delete()


def _differs(old: peis.Output, topic: Topic, reading: Reading) -> bool:
    """Go by what messages decide alone, so that what the file has said of a port stays."""
    properties = {"frame": topic.kind.frame} | old.port.properties
    is_moved = any(
        properties.get(key) != str(reading.properties[key]) for key in ("frame", "parent") if key in reading.properties
    )
    return is_moved or (old.port.type != reading.type and topic.kind.type == "Image")
