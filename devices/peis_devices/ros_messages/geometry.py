"""Poses, velocities, transforms, paths and grids. Both sides use SI units, with x ahead and angles anticlockwise."""

import math
from typing import Any

import numpy as np

import peis
from peis_devices.ros_messages.plain import as_sequence, time_of

IDENTITY = {"translation": [0.0, 0.0, 0.0], "rotation": [0.0, 0.0, 0.0, 1.0]}


def _finite(what: str, *numbers: float) -> list[float]:
    if not all(map(math.isfinite, numbers)):
        raise peis.Invalid(f"{what} must be finite")
    return [float(each) for each in numbers]


def heading_of(x: float, y: float, z: float, w: float) -> float:
    return math.atan2(2 * (w * z + x * y), w**2 + x**2 - y**2 - z**2)


def turn(heading: float) -> dict[str, float]:
    return {"x": 0.0, "y": 0.0, "z": math.sin(heading / 2), "w": math.cos(heading / 2)}


def pose(ros: Any) -> dict[str, Any]:
    q = ros.orientation
    x, y, *rotation = _finite("a pose", ros.position.x, ros.position.y, q.x, q.y, q.z, q.w)
    return {"x": x, "y": y, "heading": heading_of(*rotation)}


def as_pose(value: dict[str, Any]) -> dict[str, Any]:
    x, y, heading = _finite("a pose", value["x"], value["y"], value["heading"])
    return {"position": {"x": x, "y": y}, "orientation": turn(heading)}


def velocity(twist: Any) -> dict[str, float]:
    return {"linear": twist.linear.x, "angular": twist.angular.z}


def as_twist(value: dict[str, Any]) -> dict[str, Any]:
    linear, angular = _finite("a velocity", value["linear"], value["angular"])
    return {"linear": {"x": linear}, "angular": {"z": angular}}


def transform(ros: Any) -> dict[str, Any]:
    t, q = ros.translation, ros.rotation
    numbers = _finite("a transform", t.x, t.y, t.z, q.x, q.y, q.z, q.w)
    length = math.hypot(*numbers[3:])
    if abs(length - 1) > 0.1:
        raise peis.Invalid("a transform's rotation must be a quaternion of length 1")
    return {"translation": numbers[:3], "rotation": [each / length for each in numbers[3:]]}


def as_transform(value: dict[str, Any]) -> dict[str, Any]:
    return {
        "translation": dict(zip("xyz", _finite("a transform", *value["translation"]), strict=True)),
        "rotation": dict(zip("xyzw", _finite("a transform", *value["rotation"]), strict=True)),
    }


def path(message: Any) -> dict[str, Any]:
    points = [(each.pose.position.x, each.pose.position.y) for each in message.poses]
    return {"points": np.array(points, float).reshape(-1, 2), "time": time_of(message)}


def as_path(value: dict[str, Any]) -> dict[str, Any]:
    return {"poses": [{"pose": {"position": {"x": x, "y": y}}} for x, y in value["points"][:, :2].tolist()]}


def grid(message: Any) -> dict[str, Any]:
    """Its `heading` is no field of our grids, so whoever reads this must take it out."""
    info, cells = message.info, np.frombuffer(message.data, np.int8)
    if len(cells) != info.width * info.height:
        raise peis.Invalid("its data is not as long as its width times its height")
    if not 0 < info.resolution < math.inf:
        raise peis.Invalid("its resolution is not positive")
    layout = {"resolution": float(info.resolution), **pose(info.origin)}
    return {"cells": cells.reshape(info.height, info.width), **layout, "time": time_of(message)}


def as_grid(value: dict[str, Any]) -> dict[str, Any]:
    height, width = value["cells"].shape
    origin = as_pose(value | {"heading": 0})
    info = {"width": width, "height": height, "resolution": value["resolution"], "origin": origin}
    return {"info": info, "data": as_sequence("b", value["cells"])}
