"""The ROS messages that have a type of ours. Both sides use SI units, with x ahead and angles anticlockwise."""

import array
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import peis
from peis_devices.ros2.plain import to_plain

_CHANNELS = {
    "rgb8": (3, [0, 1, 2]),
    "bgr8": (3, [2, 1, 0]),
    "rgba8": (4, [0, 1, 2]),
    "bgra8": (4, [2, 1, 0]),
    "mono8": (1, [0, 0, 0]),
}


@dataclass(frozen=True)
class MessageKind:
    type: str
    read: Callable[[Any], Any]  # from a message; None means unknown
    write: Callable[[Any], Any]  # to the fields of one


def _time(message: Any) -> float | None:
    return float(message.header.stamp.sec + message.header.stamp.nanosec / 1e9) or None


def _pose(pose: Any, message: Any) -> dict[str, Any]:
    q = pose.orientation
    heading = math.atan2(2 * (q.w * q.z + q.x * q.y), q.w**2 + q.x**2 - q.y**2 - q.z**2)
    return {"x": pose.position.x, "y": pose.position.y, "heading": heading, "time": _time(message)}


def _as_pose(value: dict[str, Any]) -> dict[str, Any]:
    turn = {"z": math.sin(value["heading"] / 2), "w": math.cos(value["heading"] / 2)}
    return {"position": {"x": value["x"], "y": value["y"]}, "orientation": turn}


def velocity(twist: Any) -> dict[str, float]:
    return {"linear": twist.linear.x, "angular": twist.angular.z}


def _as_twist(value: dict[str, Any]) -> dict[str, Any]:
    if not (math.isfinite(value["linear"]) and math.isfinite(value["angular"])):
        raise peis.Invalid("a velocity must be finite")
    return {"linear": {"x": value["linear"]}, "angular": {"z": value["angular"]}}


def _scan(message: Any) -> dict[str, Any]:
    """By REP 117, minus infinity is too close to measure, and what is out of range says nothing."""
    ranges = np.array(message.ranges, float)
    ranges[ranges > message.range_max] = np.inf
    ranges[ranges == -np.inf] = max(message.range_min, 1e-3)
    ranges[(ranges < message.range_min) | (ranges == 0)] = np.nan
    limits = {name: getattr(message, name) for name in ("angle_min", "angle_increment", "range_max")}
    return {"ranges": ranges, **limits, "time": _time(message)}


def _as_scan(value: dict[str, Any]) -> dict[str, Any]:
    limits = {name: value[name] for name in ("angle_min", "angle_increment", "range_max")}
    last = value["angle_min"] + value["angle_increment"] * (len(value["ranges"]) - 1)
    return {"ranges": array.array("f", value["ranges"].astype(np.float32).tobytes()), "angle_max": last, **limits}


def _image(message: Any) -> Any:
    if message.encoding not in _CHANNELS:
        raise peis.Invalid(f'its encoding "{message.encoding}" is none of {", ".join(_CHANNELS)}')
    depth, order = _CHANNELS[message.encoding]
    rows = np.frombuffer(message.data, np.uint8).reshape(message.height, message.step)
    return rows[:, : message.width * depth].reshape(message.height, message.width, depth)[..., order]


def _as_image(value: Any) -> dict[str, Any]:
    if value.dtype != np.uint8 or value.shape[2:] != (3,):
        raise peis.Invalid("an image must be rows and columns of RGB bytes")
    height, width, _ = value.shape
    return {
        "height": height,
        "width": width,
        "step": 3 * width,
        "encoding": "rgb8",
        "data": array.array("B", value.tobytes()),
    }


def _reading(type: str, field: str, scale: float = 1) -> MessageKind:
    def read(message: Any) -> float | None:
        return value * scale if math.isfinite(value := getattr(message, field)) else None

    return MessageKind(type, read, lambda value: {field: value / scale})


def _range(message: Any) -> float | None:
    """As in a scan: infinite where nothing is in range, and the least range where something is closer."""
    if message.range > message.max_range > 0:
        return math.inf
    return (
        message.min_range
        if message.range == -math.inf
        else message.range
        if message.range >= message.min_range
        else None
    )


def _datum(type: str) -> MessageKind:
    return MessageKind(type, lambda message: message.data, lambda value: {"data": value})


ANY = MessageKind("Data", to_plain, lambda value: value)
_COVARIANT = MessageKind("Pose", lambda m: _pose(m.pose.pose, m), lambda value: {"pose": {"pose": _as_pose(value)}})

KINDS = {
    "nav_msgs/msg/Odometry": _COVARIANT,
    "geometry_msgs/msg/PoseWithCovarianceStamped": _COVARIANT,
    "geometry_msgs/msg/PoseStamped": MessageKind(
        "Pose", lambda m: _pose(m.pose, m), lambda value: {"pose": _as_pose(value)}
    ),
    "geometry_msgs/msg/Twist": MessageKind("VelocityCommand", velocity, _as_twist),
    "geometry_msgs/msg/TwistStamped": MessageKind(
        "VelocityCommand", lambda m: velocity(m.twist), lambda value: {"twist": _as_twist(value)}
    ),
    "sensor_msgs/msg/LaserScan": MessageKind("LaserScan", _scan, _as_scan),
    "sensor_msgs/msg/Image": MessageKind("Image", _image, _as_image),
    "sensor_msgs/msg/BatteryState": _reading("Battery", "percentage", 100),
    "sensor_msgs/msg/Temperature": _reading("Temperature", "temperature"),
    "sensor_msgs/msg/RelativeHumidity": _reading("Humidity", "relative_humidity", 100),
    "sensor_msgs/msg/Illuminance": _reading("Illuminance", "illuminance"),
    "sensor_msgs/msg/Range": MessageKind("Distance", _range, lambda value: {"range": value, "max_range": value}),
    "std_msgs/msg/Bool": _datum("Flag"),
    "std_msgs/msg/String": _datum("Text"),
    **{f"std_msgs/msg/{name}": _datum("Quantity") for name in ("Float32", "Float64", "Int32", "Int64")},
}
