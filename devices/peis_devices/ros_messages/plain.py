"""Any ROS message as plain data, whether rclpy made it or a bag's reader did."""

import array
import dataclasses
from typing import Any

import numpy as np

_NO_FIELDS = "__msgtype__", "structure_needs_at_least_one_member"


def to_plain(value: Any) -> Any:
    if hasattr(value, "get_fields_and_field_types"):
        return {name: to_plain(getattr(value, name)) for name in value.get_fields_and_field_types()}
    if dataclasses.is_dataclass(value):
        names = [each.name for each in dataclasses.fields(value) if each.name not in _NO_FIELDS]
        return {name: to_plain(getattr(value, name)) for name in names}
    if isinstance(value, array.array):
        return np.array(value)
    return [to_plain(each) for each in value] if isinstance(value, list) else value


def time_of(message: Any) -> float | None:
    """Return its stamp in seconds, or None if it has none."""
    stamp = getattr(getattr(message, "header", None), "stamp", None)
    return float(stamp.sec + stamp.nanosec / 1e9) or None if stamp else None


def as_stamp(seconds: float) -> dict[str, int]:
    whole, part = divmod(round(max(0, seconds) * 1e9), 10**9)
    return {"sec": whole, "nanosec": part}


def as_sequence(code: str, values: Any) -> "array.array[Any]":
    """rclpy copies this in one go, where it would check a list item by item."""
    return array.array(code, np.ascontiguousarray(values, code).tobytes())
