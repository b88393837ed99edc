"""Topics, as the ecology file lists them or as they are found."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from msgspec import Struct, field

import peis
from peis_devices.ros_messages.kinds import ANY, CAMERA_INFO, KINDS, ODOMETRY, TF, TF_MESSAGE, MessageKind

_NAME = re.compile(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)
_TRANSPORT = re.compile(r"/(compressed|compressedDepth|theora|zstd|ffmpeg)$")  # of image_transport
_HOUSEKEEPING = re.compile(r"(^|/)(_.*|rosout(_agg)?|parameter_events|clock|bond|transition_event)$")
_OWN_POSES = "pose", "amcl_pose", "robot_pose", "current_pose"


class TopicEntry(Struct, forbid_unknown_fields=True):
    message: str
    type: str | None = None
    properties: dict[str, str | int] = {}
    event: bool = False
    yaw: float | None = None
    info: str | None = None
    # For a topic that is published
    frame: str = ""
    source: str | None = field(default=None, name="from")
    latch: bool | None = None
    fields: dict[str, Any] = {}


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
    is_implied: bool = False  # nobody asked for it, so it is no news that it is missing

    @property
    def is_static(self) -> bool:
        return self.kind is TF and self.key.endswith("_static")

    @property
    def is_camera_info(self) -> bool:
        return self.message == CAMERA_INFO and self.is_implied

    @property
    def is_rectified(self) -> bool:
        return bool(re.search(r"(^|[/_])rect(ified)?($|[/_])", self.key))

    @property
    def info(self) -> str | None:
        """The topic on which a camera says how it is calibrated."""
        if self.kind.type != "Image":
            return None
        return self.entry.info or re.sub(r"[^/]+$", "camera_info", _TRANSPORT.sub("", self.name))


def key_of(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise peis.Invalid(f'"{name}" is not a ROS name, such as /odom')
    return name.removeprefix("/")


def interface_name(given: str, folder: str, known: Collection[str]) -> str:
    if re.fullmatch(rf"\w+/{folder}/\w+", given):  # ROS 1 allows any case
        return given
    found = [each for each in known if each.endswith(f"/{given}")]
    if not found and (parts := re.fullmatch(r"([a-z]\w*)/([A-Z]\w*)", given)):
        found = [f"{parts[1]}/{folder}/{parts[2]}"]
    if not found:
        choices = ", ".join(each.rpartition("/")[2] for each in known)
        raise peis.Invalid(f'write "{given}" as package/{folder}/Name, or as one of: {choices}')
    return found[0]


def read_topic(bridge: peis.Component, robot: str, name: str, given: str | TopicEntry) -> Topic:
    entry = TopicEntry(given) if isinstance(given, str) else given
    message = interface_name(entry.message, "msg", KINDS)
    kind, ontology = ANY if entry.type == ANY.type else KINDS.get(message, ANY), bridge.ontology
    type = entry.type or ("DepthImage" if kind.type == "Image" and "depth" in name.lower() else kind.type)
    ontology.check(type)
    is_alike = kind.type in ("Flag", "Text") and ontology.shape(type) == ontology.shape(kind.type)
    if not (kind is ANY or is_alike or ontology.is_a(type, kind.type) or (kind.type, type) == ("Image", "DepthImage")):
        raise peis.Invalid(f"{name} carries a {kind.type}, so it cannot be a {type}")
    if entry.info:
        key_of(entry.info)
    properties = {"of": robot, **entry.properties}
    return Topic(name, key_of(name), message, kind, type, properties, entry, ontology.moves(type))


def with_implied(bridge: peis.Component, robot: str, topics: list[Topic], trees: Collection[Topic] = ()) -> list[Topic]:
    """Add what these cannot be understood without: the transforms, and each camera's calibration."""
    owners = {each.name.removesuffix("_static"): each.properties["of"] for each in (*topics, *trees) if each.kind is TF}
    if not owners:  # a robot in a namespace may have its tf there
        spatial = [each for each in topics if each.kind.frame and "/" in each.key]
        owners = {"/tf": robot} | {f"/{each.key.partition('/')[0]}/tf": each.properties["of"] for each in spatial}
    wanted = [(name + end, TF_MESSAGE, of) for name, of in owners.items() for end in ("", "_static")]
    wanted += [(each.info, CAMERA_INFO, robot) for each in topics if each.info]
    implied = {key_of(name): replace(read_topic(bridge, of, name, kind), is_implied=True) for name, kind, of in wanted}
    return list((implied | {each.key: each for each in topics}).values())


def is_robot(namespace: str, names: Collection[str]) -> bool:
    return f"{namespace}/tf" in names or f"{namespace}/robot_description" in names


def home_of(name: str, names: Collection[str]) -> str:
    """Return the namespace of whatever a name belongs to: the outermost that is a robot, or else the first."""
    namespaces = [name[: slash.start()] for slash in re.finditer("/", name)][1:]
    return next((each for each in namespaces if is_robot(each, names)), namespaces[0] if namespaces else "")


def owner_of(name: str, robot: str, names: Collection[str]) -> str:
    """Nothing tells a robot's own camera from one on the ceiling, so a namespace is a thing of its own."""
    return home_of(name, names).rpartition("/")[2] or robot


def found_topic(bridge: peis.Component, owner: str, name: str, message: str, names: Collection[str]) -> Topic | None:
    """Make the most of a topic that nobody has described."""
    if _HOUSEKEEPING.search(name):
        return None
    # An order that another node gives must not drive a robot of ours, nor a goal or a marker count as where it is.
    kind, own = KINDS.get(message, ANY), name.removeprefix(f"{home_of(name, names)}/")
    is_other_pose = kind.type == "Pose" and kind is not ODOMETRY and own not in _OWN_POSES
    entry = TopicEntry(message, ANY.type if is_other_pose or kind.type == "VelocityCommand" else None)
    return replace(read_topic(bridge, owner, name, entry), is_implied=True)


def is_spare_transport(name: str, names: Collection[str]) -> bool:
    """A camera offers each image in several ways. One will do: the compressed one, unless that would spoil depths."""
    raw = _TRANSPORT.sub("", name)
    best = f"{raw}/compressed" if f"{raw}/compressed" in names and "depth" not in raw.lower() else raw
    return best in names and name != best
