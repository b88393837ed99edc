"""Collects announcements, and puts together those that are about one device."""

import functools
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec.structs import replace

import peis
from peis_devices.mqtt import entities, tasmota, valetudo, zigbee
from peis_devices.mqtt.entities.keys import told_apart
from peis_devices.mqtt.features import AnnouncedDevice, MqttFeature
from peis_devices.mqtt.messages import Message

MOST_ANNOUNCEMENTS = 200_000
MOST_DEVICES = 20_000
MOST_FEATURES = 1000  # of one device
_LEADS = 100  # each costs the broker a walk through all devices


class Discovery:
    """A bad announcement changes nothing, so the last good one stands."""

    def __init__(self, home_assistant: str | None, zigbee2mqtt: list[str], tasmota: str | None) -> None:
        self._prefixes = home_assistant, zigbee2mqtt, tasmota
        self.announcements: dict[str, dict[str, AnnouncedDevice]] = {}  # by topic, and then by identity
        self._tasmota: dict[str, Any] = {}
        self._lists: dict[str, Message] = {}  # each Zigbee2MQTT's, to read again if its settings change
        self._by_attribute: set[str] = set()  # the topics of such lists
        self._unconfirmed: set[str] = set()
        self._narrow: set[str] = set()

    @property
    def needed(self) -> list[str]:
        """Return filters that together fit every announcement. A broker may manage these where a wider one fails."""
        home, bases, own = self._prefixes
        filters = [f"{home}/{platform}/#" for platform in ("device", "sensor", *entities.READERS) if home]
        filters += [f"{own}/+/{part}" for part in ("config", "sensors") if own]
        return filters + [f"{base}/bridge/{part}" for base in bases for part in ("devices", "info")]

    @property
    def useful(self) -> list[str]:
        home, bases, own = self._prefixes
        return [*(f"{prefix}/#" for prefix in (home, *bases, own) if prefix), *self._narrow]

    def narrow_down(self) -> bool:
        """Add filters that lead from the announcements that came to those that were dropped. Return whether any is new.

        An object id that recurs, such as `battery`, leads to more devices, and a device to more object ids.
        """
        home, before = self._prefixes[0], self._narrow
        paths = [path for topic in self.announcements if len(path := _below(home, topic)) == 4]
        common = Counter(object_id for _, _, object_id, _ in paths).most_common(_LEADS)
        self._narrow = before | {f"{home}/+/{node}/#" for _, node, _, _ in paths}
        self._narrow |= {f"{home}/+/+/{object_id}/config" for object_id, count in common if count > 1}
        return self._narrow != before

    def is_announcement(self, topic: str) -> bool:
        home, bases, own = self._prefixes
        return (
            any(_below(base, topic) in (["bridge", "devices"], ["bridge", "info"]) for base in bases)
            or (len(_below(home, topic)) in (3, 4) and topic.endswith("/config"))
            or _below(own, topic)[1:] in (["config"], ["sensors"])
        )

    def read(self, message: Message, log: logging.Logger) -> tuple[str, dict[str, AnnouncedDevice]] | None:
        """Return what to `store`, if anything. This part may run in a thread."""
        home, _, own = self._prefixes
        topic = message.topic
        if len(self.announcements) + len(self._tasmota) >= MOST_ANNOUNCEMENTS and message.payload:
            raise peis.TooLarge(f"there are {MOST_ANNOUNCEMENTS:,} announcements already")
        if topic.endswith("/bridge/info"):
            return self._read_settings(message, log)
        if topic.endswith("/bridge/devices"):
            found = self._read_zigbee(message, log)
        elif _below(own, topic):
            topic, found = self._read_tasmota(message)
        else:
            platform, *node, object_id, _ = _below(home, topic)
            where, blame = (platform, next(iter(node), None), object_id), functools.partial(message.blame, log)
            devices = entities.announcements(*where, message.json, blame) if message.payload else []
            found = {each.identities[0]: _bounded(valetudo.with_flag(each)) for each in devices}
        return topic, found

    def doubt(self) -> None:
        self._unconfirmed = set(self.announcements)

    def drop_unconfirmed(self) -> bool:
        """Drop what was removed while we were away, unless nothing came back: then the broker has lost its store."""
        gone = self._unconfirmed if self._unconfirmed < self.announcements.keys() else set()
        for topic in gone:
            del self.announcements[topic]
        self._unconfirmed = set()
        return bool(gone)

    def store(self, topic: str, found: dict[str, AnnouncedDevice]) -> None:
        self._unconfirmed.discard(topic)
        self.announcements.pop(topic, None)
        if found:
            self.announcements[topic] = found

    def _read_settings(self, message: Message, log: logging.Logger) -> tuple[str, dict[str, AnnouncedDevice]] | None:
        topic = message.topic.removesuffix("info") + "devices"
        is_by_attribute = msgspec.json.decode(message.payload or b"{}", type=zigbee.Info).is_by_attribute
        if is_by_attribute == (topic in self._by_attribute):
            return None
        self._by_attribute ^= {topic}
        if is_by_attribute:
            log.info("Zigbee2MQTT's `output` is `attribute`, so colours and other values with parts are not read")
        return (topic, self._read_zigbee(self._lists[topic], log)) if topic in self.announcements else None

    def _read_zigbee(self, message: Message, log: logging.Logger) -> dict[str, AnnouncedDevice]:
        entries = msgspec.json.decode(message.payload or b"[]", type=list[dict[str, Any]])
        self._lists[message.topic] = message
        base, is_by_attribute = message.topic.removesuffix("/bridge/devices"), message.topic in self._by_attribute
        found, before, problems = {}, self.announcements.get(message.topic, {}), []
        for entry in entries:
            identity = str(entry.get("ieee_address"))
            try:
                if one := zigbee.announcement(base, entry, is_by_attribute):
                    found[identity] = _bounded(one)
            except (peis.Error, msgspec.ValidationError) as error:
                problems.append(f"{identity!r:.40}: {error}")
                found |= {identity: before[identity]} if identity in before else {}
        if problems:
            log.warning("ignoring %d of the devices in %s, such as %s", len(problems), message.topic, problems[0])
        return found

    def _read_tasmota(self, message: Message) -> tuple[str, dict[str, AnnouncedDevice]]:
        device, _, part = message.topic.rpartition("/")
        parts = {each: self._tasmota.get(f"{device}/{each}") for each in ("config", "sensors")}
        kind = tasmota.Config if part == "config" else tasmota.Sensors
        parts[part] = msgspec.convert(message.json, kind) if message.payload else None
        found = {"": _bounded(tasmota.announcement(parts["config"], parts["sensors"]))} if parts["config"] else {}
        self._tasmota.pop(message.topic, None)
        if parts[part]:
            self._tasmota[message.topic] = parts[part]
        return device, found


def _below(prefix: str | None, topic: str) -> list[str]:
    return topic[len(prefix) + 1 :].split("/") if prefix and topic.startswith(f"{prefix}/") else []


def _bounded(announcement: AnnouncedDevice) -> AnnouncedDevice:
    if len(announcement.features) > MOST_FEATURES:
        raise peis.TooLarge(f"it has over {MOST_FEATURES:,} features")
    return announcement


def merged(announcements: Iterable[tuple[str, AnnouncedDevice]]) -> dict[str, AnnouncedDevice]:
    """Take announcements with their topics, and return one for each device, by its identity."""
    ordered = [each for _, each in sorted(announcements, key=lambda pair: (pair[1].rank, pair[0]))]
    parents: dict[str, str] = {}

    def root(identity: str) -> str:
        while parents.setdefault(identity, identity) != identity:
            parents[identity] = parents[parents[identity]]
            identity = parents[identity]
        return identity

    for each in ordered:
        for identity in each.identities[1:]:
            parents[root(identity)] = root(each.identities[0])
    groups = defaultdict(list)
    for each in ordered:
        groups[root(each.identities[0])].append(each)
    return {group[0].identities[0]: _as_one(group) for group in groups.values()}


def _as_one(group: list[AnnouncedDevice]) -> AnnouncedDevice:
    features: dict[str, MqttFeature] = {}
    ranks: dict[str, int] = {}
    presses = min((each.rank for each in group if any(f.event for f in each.features)), default=0)
    for rank in sorted({each.rank for each in group}):
        found = [f for each in group if each.rank == rank for f in each.features if not (f.event and rank > presses)]
        for feature in told_apart(found[:MOST_FEATURES]) if rank == 2 else found:
            features.setdefault(feature.key, replace(feature, is_second=rank > group[0].rank))
            ranks.setdefault(feature.key, rank)
    # By either route, a device's one contact is `open`. A radiator's guess at an open window is no contact.
    contacts = [
        key for key, each in features.items() if each.type == "Open" and ranks[key] == 2 and key != "window_open"
    ]
    if "contact" in contacts or (len(contacts) == 1 and group[0].rank == 2):
        key = "contact" if "contact" in contacts else contacts[0]
        features.setdefault("open", replace(features.pop(key), key="open"))
    name, area = (next(filter(None, (getattr(each, field) for each in group)), None) for field in ("name", "area"))
    aliases = tuple(sorted({alias for each in group for alias in (*each.identities, *each.aliases)}))
    identity, kept = group[0].identities[0], tuple(features.values())[:MOST_FEATURES]
    return AnnouncedDevice((identity,), name or identity[:200], kept, area, aliases=aliases)
