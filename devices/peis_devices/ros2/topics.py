"""Topics and services as the ecology file lists them."""

import re
from dataclasses import dataclass, replace
from typing import Any

from msgspec import Struct, field

import peis
from peis_devices.retype import check_shape
from peis_devices.ros2.kinds import ANY, KINDS, MessageKind

LIFESPAN = 0.5  # seconds after which a motion command is worthless
_NAME = re.compile(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)


class TopicEntry(Struct, forbid_unknown_fields=True):
    message: str
    type: str | None = None
    properties: dict[str, str | int] = {}
    event: bool = False
    yaw: float = 0
    frame: str = ""
    source: str | None = field(default=None, name="from")


@dataclass
class Topic:
    name: str
    key: str
    message: str
    kind: MessageKind
    type: str
    properties: dict[str, Any]
    entry: TopicEntry
    moves: bool


def key_of(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise peis.Invalid(f'"{name}" is not a ROS name, such as /odom')
    return name.removeprefix("/")


def interface_name(given: str, folder: str, known: list[str]) -> str:
    found = [each for each in known if each.endswith(f"/{given}")]
    if not found and (parts := re.fullmatch(rf"([a-z]\w*)/(?:{folder}/)?([A-Z]\w*)", given)):
        found = [f"{parts[1]}/{folder}/{parts[2]}"]
    if not found:
        choices = ", ".join(each.rpartition("/")[2] for each in known)
        raise peis.Invalid(f'write "{given}" as package/{folder}/Name, or as one of: {choices}')
    return found[0]


def read_topic(bridge: peis.Component, robot: str, name: str, given: str | TopicEntry) -> Topic:
    entry = TopicEntry(given) if isinstance(given, str) else given
    message = interface_name(entry.message, "msg", list(KINDS))
    kind, ontology = KINDS.get(message, ANY), bridge.ontology
    type = entry.type or kind.type
    ontology.check(type)
    is_alike = kind.type in ("Flag", "Text") and ontology.shape(type) == ontology.shape(kind.type)
    if not (kind is ANY or is_alike or ontology.is_a(type, kind.type)):
        raise peis.Invalid(f"{name} carries a {kind.type}, so it cannot be a {type}")
    return Topic(
        name, key_of(name), message, kind, type, {"of": robot, **entry.properties}, entry, ontology.moves(type)
    )


def retyped(bridge: peis.Component, topic: Topic, type: str, is_published: bool) -> Topic:
    """Unlike an entry's own `type`, this one need not descend from the message's."""
    ontology, carried = bridge.ontology, topic.kind.type
    ontology.check(type)
    check_shape(bridge, *((type, carried) if is_published else (carried, type)))
    if None not in (units := (ontology.unit(carried), ontology.unit(type))) and units[0] != units[1]:
        raise peis.Invalid(f"its values are in {units[0]}, and those of {type} are in {units[1]}")
    if is_published and topic.moves and not ontology.moves(type):
        raise peis.Invalid("it moves the robot, and only a motion command is followed by a stop")
    return replace(topic, type=type, moves=ontology.moves(type))
