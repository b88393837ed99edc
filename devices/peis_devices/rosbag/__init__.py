"""`use: rosbag`: plays a ROS 1 or ROS 2 bag as the outputs that `ros2` gives for a live robot."""

import asyncio
import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from msgspec import Meta

import peis
from peis_devices.ros_messages.frames import FrameNames
from peis_devices.ros_messages.outputs import TF_LIFE, TopicOutputs
from peis_devices.ros_messages.retyping import Retyping
from peis_devices.ros_messages.topics import (
    Topic,
    TopicEntry,
    found_topic,
    key_of,
    owner_of,
    read_topic,
    with_implied,
)
from peis_devices.ros_messages.translator import Reading, Translator
from peis_devices.rosbag.bag import Bag

_REST = 0.1  # seconds of the bag's time between two laps


class Rosbag(peis.Component):
    file: Path
    robot: str = "<self>"  # by default not a real robot's name, or old readings would steer that
    topics: dict[str, str | TopicEntry] = {}
    retype: dict[str, str] = {}
    frames: dict[str, str] = {}
    speed: Annotated[float, Meta(gt=0, le=1e6)] = 1.0
    loop: bool = False

    def setup(self) -> None:
        """Read the bag's index now, so that `peis check` finds a bad one."""
        self._left_out: dict[str, str] = {}  # each topic with the reason
        with Bag(self.file) as bag:
            topics = self._listed(bag) if self.topics else list(self._found(bag))
        if not topics:
            raise peis.Invalid(f"{self.file} has no messages to play")
        self._retyping = Retyping(self, self.retype, topics)
        self._retyping.check_all_are_listed()
        self._topics = [self._retyping.apply(each) for each in topics]
        self._frames, self._outputs = FrameNames(self.frames), TopicOutputs(self)
        for topic in self._topics:
            self._outputs.declare(topic)

    def _listed(self, bag: Bag) -> list[Topic]:
        topics = [read_topic(self, self.robot, f"/{key_of(name)}", each) for name, each in self.topics.items()]
        for topic in topics:
            if topic.name in bag.unreadable:
                raise peis.Invalid(f"{topic.name} in {self.file}: {bag.unreadable[topic.name]}")
            if topic.name not in bag.topics:
                raise peis.Invalid(f"{self.file} has no {topic.name}, only {', '.join(bag.topics) or 'nothing'}")
            if bag.topics[topic.name] != topic.message:
                raise peis.Invalid(f"{topic.name} is a {bag.topics[topic.name]}, not a {topic.message}")
        return [each for each in with_implied(self, self.robot, topics) if bag.topics.get(each.name) == each.message]

    def _found(self, bag: Bag) -> Iterator[Topic]:
        self._left_out = dict(bag.unreadable)
        for name, message in bag.topics.items():
            owner = owner_of(name, self.robot, bag.topics)
            owner = owner if owner == self.robot else f"recorded-{owner}"  # the real one may be here too
            try:
                if topic := found_topic(self, owner, name, message, bag.topics):
                    yield topic
            except peis.Error as error:
                self._left_out[name] = str(error)

    async def run(self) -> None:
        self._retyping.check_name()
        for name, reason in self._left_out.items():
            self.log.info("leaving out %s: %s", name, reason)
        now, robots = asyncio.get_running_loop().time, {"<self>": self.name}
        topics = [replace(x, properties={k: robots.get(v, v) for k, v in x.properties.items()}) for x in self._topics]
        bag = await self.blocking(Bag, self.file)
        try:
            started = now()
            for lap in itertools.count() if self.loop else [0]:
                shift = lap * (bag.duration + _REST)
                script = self._script(bag, topics)
                while line := await self.blocking(next, script, None):
                    offset, topic, readings = line
                    await asyncio.sleep(started + (shift + offset) / self.speed - now())
                    for reading in readings:
                        await self._outputs.show(topic, _later(reading, shift), life=TF_LIFE / min(1, self.speed))
        finally:
            await self.blocking(bag.close)

    def _script(self, bag: Bag, topics: list[Topic]) -> Iterator[tuple[float, Topic, list[Reading]]]:
        translator = Translator(self._frames, self._outputs.complain)
        by_name = {each.name: each for each in topics}
        for offset, name, decode in bag.messages(by_name):
            try:
                message = decode()
            except Exception as error:  # what a damaged message raises depends on where it is damaged
                self._outputs.complain(by_name[name], f"ignoring a message that cannot be decoded: {error}")
            else:
                yield offset, by_name[name], translator.read(by_name[name], message)


def _later(reading: Reading, seconds: float) -> Reading:
    """Time never runs backwards, however often a bag starts again."""
    if not (seconds and isinstance(reading.value, dict) and reading.time and reading.value.get("time") == reading.time):
        return reading
    return replace(reading, value=reading.value | {"time": reading.time + seconds})
