"""Hands each message to the devices that listen on its topic."""

from collections import defaultdict
from collections.abc import Mapping

from peis_devices.mqtt.broker.subscriptions import matcher_of
from peis_devices.mqtt.device import MqttDevice, topics_of
from peis_devices.mqtt.features import AnnouncedDevice
from peis_devices.mqtt.messages import Message


class Listeners:
    def __init__(self, announced: Mapping[str, AnnouncedDevice]) -> None:
        self.by_filter: dict[str, list[str]] = defaultdict(list)  # identities
        for identity, device in announced.items():
            for topic in topics_of(device.features):
                self.by_filter[topic].append(identity)
        self._wild = matcher_of(each for each in self.by_filter if "+" in each or "#" in each)

    def hand(self, message: Message, devices: Mapping[str, MqttDevice]) -> None:
        for filter in [message.topic, *self._wild.iter_match(message.topic)]:
            for identity in self.by_filter.get(filter, ()):
                if device := devices.get(identity):
                    device.hear(filter, message)
