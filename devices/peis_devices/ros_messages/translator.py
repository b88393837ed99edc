"""Turns a robot's messages into readings: values, each with the port that it belongs to. It has no I/O."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from peis_components.frames import BASE, MAP, ODOM

import peis
from peis_devices.ros_messages import geometry, images
from peis_devices.ros_messages.calibration import Calibration
from peis_devices.ros_messages.frames import FrameNames
from peis_devices.ros_messages.kinds import BATTERY, CAMERA_INFO, GRID, HUMIDITY, ODOMETRY, TF
from peis_devices.ros_messages.plain import time_of
from peis_devices.ros_messages.topics import Topic, key_of

_BASES = BASE, "base_footprint"
_BASE = re.compile(r"(^|[/_])base(_link|_footprint)?$")
_SENSOR = re.compile(r"cam|imu|gps|gnss|laser|lidar|optical|sensor|t265|zed", re.IGNORECASE)
_OVERFULL = 150  # percent. A gauge may read a little over full, but one that reads more than this counts to 100.
_APART = 0.1  # metres or radians by which two accounts of one odometry may differ
_TOGETHER = 0.02  # seconds, in which no robot gets that far


@dataclass(frozen=True)
class Reading:
    key: str
    type: str
    properties: dict[str, Any]
    value: Any  # None is unknown
    time: float | None = None
    is_static: bool = False


def _check_is_of_base(topic: Topic, child: str) -> None:
    """Odometry is the pose of its child frame. Whoever lists a topic vouches for any name but a sensor's."""
    if _SENSOR.search(child.rpartition("/")[2]) or (topic.is_implied and child and not _BASE.search(child)):
        raise peis.Invalid(f"it is the pose of {child}. If that is the base, write `frames: {{{child}: {BASE}}}`")


class Translator:
    def __init__(self, frames: FrameNames, complain: Callable[[Topic, str], None]) -> None:
        self.frames, self._complain = frames, complain
        self._cameras: dict[str, Calibration | None] = {}
        self._first_frames: dict[str, str] = {}
        self._in_percent: set[str] = set()
        self._tf_poses: dict[str, dict[str, Any]] = {}  # by robot
        self._adrift: set[str] = set()
        self._introduced: set[str] = set()

    def forget(self, topic: Topic) -> None:
        """Its next publisher may be another device."""
        self._cameras.pop(topic.key, None)
        self._first_frames.pop(topic.key, None)
        self._introduced.discard(topic.key)

    def read(self, topic: Topic, message: Any) -> list[Reading]:
        """What is wrong with a message is told to `complain`, and the rest of it is returned."""
        readings: list[Reading] = []
        for part in message.transforms if topic.kind is TF else [message]:
            try:
                readings.extend(self._readings(topic, part))
            except Exception as error:  # OpenCV and numpy have errors of their own
                self._complain(topic, f"ignoring a message: {error}")
        return readings

    def _readings(self, topic: Topic, message: Any) -> Iterator[Reading]:
        if topic.message == CAMERA_INFO:
            self._cameras[topic.key] = Calibration.of(message)
        if topic.kind is TF:
            yield from self._transform(topic, message)
        elif topic.kind.type == "Image":
            yield from self._image(topic, message)
        elif topic.kind.frame:
            yield from self._spatial(topic, message)
        elif not topic.is_camera_info:
            value = topic.kind.read(message)
            value = self._percent(topic, value) if topic.kind in (BATTERY, HUMIDITY) else value
            yield Reading(topic.key, topic.type, topic.properties, value, time_of(message))

    def _percent(self, topic: Topic, value: float | None) -> float | None:
        """The message asks for a fraction. Once a driver has shown that it gives percent, its 1 is not full."""
        if value is None or not 0 <= value <= 100 * _OVERFULL:
            return None
        if value > _OVERFULL:
            self._in_percent.add(topic.key)
        return round(min(100.0, value / 100 if topic.key in self._in_percent else value), 4)

    def _frame(self, topic: Topic, message: Any, default: str) -> str:
        if "frame" in topic.properties:
            return str(topic.properties["frame"])
        return BASE if topic.entry.yaw is not None else self.frames.ours(message.header.frame_id) or default

    def _spatial(self, topic: Topic, message: Any) -> Iterator[Reading]:
        value, key = topic.kind.read(message), topic.key
        frame = self._frame(topic, message, topic.kind.frame)
        if self._first_frames.setdefault(key, frame) != frame:  # as where two lasers share a topic
            key = f"{key}/{peis.escape(frame)}"
        if topic.entry.yaw and topic.kind.type == "LaserScan":
            value["angle_min"] += topic.entry.yaw
        if topic.kind is ODOMETRY and "frame" not in topic.properties:
            child = self.frames.ours(message.child_frame_id)
            _check_is_of_base(topic, child)
            yield from self._synonyms(topic, frame, child)
            frame = self._odometry_frame(topic, frame, value)
        if topic.kind is GRID and abs(heading := value.pop("heading")) > 1e-6:
            # Our grids lie along their frame's axes, so one that is turned gets a frame of its own.
            edge = {"of": topic.properties["of"], "parent": frame, "child": f"{key}/origin"}
            origin = {"translation": [value["x"], value["y"], 0.0], "rotation": list(geometry.turn(heading).values())}
            yield Reading(f"{key}/origin", "Transform", edge, origin, is_static=True)
            value, frame = value | {"x": 0.0, "y": 0.0}, f"{key}/origin"
        yield Reading(key, topic.type, topic.properties | {"frame": frame}, value | {"frame": frame}, value["time"])

    def _synonyms(self, topic: Topic, frame: str, child: str) -> Iterator[Reading]:
        """The `odom` that a file lists shows what its robot calls its frames, such as `turtle/base_link`."""
        if topic.is_implied or topic.key.rpartition("/")[2] != ODOM or topic.key in self._introduced:
            return
        self._introduced.add(topic.key)
        theirs = {ODOM: frame} if frame not in (ODOM, MAP) else {}
        if child not in _BASES and child.rpartition("/")[2] in _BASES:
            theirs[BASE] = child
        for ours, name in theirs.items():
            edge = {"of": topic.properties["of"], "parent": name, "child": ours}
            yield Reading(f"{topic.key}/{ours}", "Transform", edge, geometry.IDENTITY, is_static=True)

    def _odometry_frame(self, topic: Topic, frame: str, pose: dict[str, Any]) -> str:
        if frame == MAP and topic.key.rpartition("/")[2] == ODOM:
            return ODOM  # whatever its driver calls it, it drifts
        # Where a filter publishes tf, the wheels' own odometry says `odom` too, and drifts away from it.
        other = self._tf_poses.get(topic.properties["of"])
        if frame == ODOM and other and pose["time"] and abs(pose["time"] - other["time"]) <= _TOGETHER:
            turned = abs(math.remainder(pose["heading"] - other["heading"], math.tau))
            if max(turned, math.hypot(pose["x"] - other["x"], pose["y"] - other["y"])) > _APART:
                self._adrift.add(topic.key)
                self._complain(topic, "it differs from tf's odom, so tf gives the robot's pose in its place")
        return f"{topic.key}/own" if topic.key in self._adrift else frame

    def _transform(self, topic: Topic, message: Any) -> Iterator[Reading]:
        parent, child = self.frames.ours(message.header.frame_id), self.frames.ours(message.child_frame_id)
        if parent == child or not (parent and child):
            raise peis.Invalid("a transform must name two frames")
        value, time = geometry.transform(message.transform), None
        if not topic.is_static:
            value["time"] = time = time_of(message) or 0.0  # one with no time would never age
        edge = topic.properties | {"parent": parent, "child": child}
        yield Reading(f"{topic.key}/{peis.escape(child)}", topic.type, edge, value, time, topic.is_static)
        if time and parent == ODOM and child in _BASES:
            (x, y, _), heading = value["translation"], geometry.heading_of(*value["rotation"])
            pose = {"x": x, "y": y, "heading": heading, "time": time, "frame": ODOM}
            self._tf_poses[topic.properties["of"]] = pose
            yield Reading(f"{topic.key}_pose", "Pose", topic.properties | {"frame": ODOM}, pose, time)

    def _image(self, topic: Topic, message: Any) -> Iterator[Reading]:
        pixels, time = topic.kind.read(message), time_of(message)
        plain, calibrated = ("DepthImage", "DepthFrame") if images.is_depth(pixels) else ("Image", "CameraFrame")
        yield Reading(
            topic.key, plain if topic.type in ("Image", "DepthImage") else topic.type, topic.properties, pixels, time
        )
        camera, frame = self._cameras.get(key_of(topic.info or "")), self._frame(topic, message, "")
        if camera and frame:
            try:
                value = camera.frame(pixels, topic.is_rectified) | {"time": time, "frame": frame}
            except peis.Invalid as error:
                self._complain(topic, f"it gives no {calibrated}: {error}")
            else:
                yield Reading(f"{topic.key}/frames", calibrated, topic.properties | {"frame": frame}, value, time)
