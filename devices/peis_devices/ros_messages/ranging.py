"""Scans, single ranges and point clouds.

By REP 117, infinity is no return, minus infinity is too close to measure, and a number outside the limits says nothing.
"""

import math
from typing import Any

import numpy as np

import peis
from peis_devices.ros_messages.plain import as_sequence, time_of

_FLOAT32 = 7
_DATATYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"), 1))  # of a PointField
_TOUCHING = 1e-3  # metres


def scan(message: Any) -> dict[str, Any]:
    if not message.range_max > max(message.range_min, 0):
        raise peis.Invalid("its range_max is not above its range_min")
    if not math.isfinite(message.angle_min + message.angle_increment):
        raise peis.Invalid("its angles are not finite")
    with np.errstate(invalid="ignore"):  # some drivers send signalling NaNs
        ranges = np.array(message.ranges, float)
    is_outside = (ranges < message.range_min) | (ranges > message.range_max) | (ranges <= 0)
    ranges[is_outside & np.isfinite(ranges)] = np.nan
    ranges[ranges == -np.inf] = max(message.range_min, _TOUCHING)
    fields = {name: float(getattr(message, name)) for name in ("angle_min", "angle_increment", "range_max")}
    timing = {"time_increment": float(message.time_increment)} if 0 < abs(message.time_increment) < 1 else {}
    return {"ranges": ranges, **fields, **timing, "time": time_of(message)}


def as_scan(value: dict[str, Any]) -> dict[str, Any]:
    x, y, heading = value.get("origin") or (0, 0, 0)
    if x or y:
        raise peis.Invalid("a scan with an origin cannot be published. Ask for the laser's own frame in `properties`.")
    first, step = value["angle_min"] + heading, value["angle_increment"]
    return {
        "ranges": as_sequence("f", value["ranges"]),
        "angle_min": first,
        "angle_max": first + step * (len(value["ranges"]) - 1),
        "angle_increment": step,
        "time_increment": value.get("time_increment") or 0,
        "range_max": value["range_max"],
    }


def distance(message: Any) -> float | None:
    if math.isinf(message.range):
        return math.inf if message.range > 0 else float(message.min_range)
    is_inside = message.min_range <= message.range <= (message.max_range or math.inf)
    return float(message.range) if is_inside else None


def as_range(value: float) -> dict[str, Any]:
    """Readers discard what lies outside the limits, and some take a range at the limit for no return."""
    return {"range": value, "min_range": 0.0, "max_range": math.inf}


def cloud(message: Any) -> dict[str, Any]:
    """Failed points are left out: once in another frame, one at the sensor itself would look like an obstacle."""
    fields = {each.name: each for each in message.fields}
    if not all(axis in fields and fields[axis].datatype in _DATATYPES for axis in "xyz"):
        raise peis.Invalid("it lacks one of the fields x, y and z")
    data, height, width = np.frombuffer(message.data, np.uint8), message.height, message.width
    row = width * message.point_step
    if height > 1:
        row = max(row, message.row_step)  # which many drivers leave at 0
    if len(data) < height * row or (height * width and not message.point_step):
        raise peis.Invalid("its data is shorter than its width, height and steps say")
    points = np.empty((height, width, 3), np.float32)
    for column, axis in enumerate("xyz" if points.size else ""):
        type = (">" if message.is_bigendian else "<") + _DATATYPES[fields[axis].datatype]
        points[..., column] = np.ndarray((height, width), type, data, fields[axis].offset, (row, message.point_step))
    x, y, z = points.reshape(-1, 3).T
    with np.errstate(invalid="ignore", over="ignore"):
        is_good = np.isfinite(x + y + z) & ((x != 0) | (y != 0) | (z != 0))
    return {"points": points.reshape(-1, 3).compress(is_good, axis=0), "time": time_of(message)}


def as_cloud(value: dict[str, Any]) -> dict[str, Any]:
    points = np.ascontiguousarray(value["points"][:, :3], "<f4")
    if points.shape[1:] != (3,):
        raise peis.Invalid("points must be rows of x, y and z")
    return {
        "fields": [{"name": axis, "offset": 4 * at, "datatype": _FLOAT32, "count": 1} for at, axis in enumerate("xyz")],
        "height": 1,
        "width": len(points),
        "point_step": 12,
        "row_step": 12 * len(points),
        "is_dense": bool(np.isfinite(points).all()),
        "data": as_sequence("B", points.view(np.uint8)),
    }
