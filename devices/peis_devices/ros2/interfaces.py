"""The classes of the user's ROS installation, and their instances from plain data."""

import array
import importlib
import re
from typing import Any

import numpy as np

import peis


def interface(name: str) -> Any:
    """Return the class that a name such as `package/msg/Name` stands for."""
    package, folder, own = name.split("/")
    try:
        return getattr(importlib.import_module(f"{package}.{folder}"), own)
    except (ImportError, AttributeError):
        raise peis.Error(f"ROS 2 has no {name} here. Source the workspace that builds it.") from None


def fill(message: Any, plain: Any) -> Any:
    """Check as we go: rclpy may leave that to C code, which ends the process."""
    fields = message.get_fields_and_field_types()
    if not isinstance(plain, dict):
        raise peis.Invalid(f"a {type(message).__name__} takes the fields {', '.join(fields)}")
    for name, value in plain.items():
        if name not in fields:
            raise peis.Invalid(f'a {type(message).__name__} has no field "{name}", only {", ".join(fields) or "none"}')
        try:
            setattr(message, name, _field(fields[name], value))
        except (AssertionError, TypeError, OverflowError, ValueError) as error:
            cause = f": {error}" if isinstance(error, peis.Invalid) else ""
            raise peis.Invalid(f'the field "{name}" must be a {fields[name]}{cause}') from None
    return message


def _field(kind: str, value: Any) -> Any:
    if found := re.fullmatch(r"sequence<(.+?)(?:, \d+)?>", kind) or re.fullmatch(r"(.+)\[(\d+)\]", kind):
        if isinstance(value, array.array):
            return value
        items = value.ravel().tolist() if isinstance(value, np.ndarray) else value
        if not isinstance(items, list | tuple | bytes) or (found.lastindex == 2 and len(items) != int(found[2])):
            raise TypeError
        return [_field(found[1], each) for each in items]
    if "/" in kind:
        return fill(interface(kind.replace("/", "/msg/"))(), value)
    if kind in ("float", "double") and type(value) in (int, float):
        return float(value)
    if whole := re.fullmatch(r"(u?)int(\d+)", kind):
        low = 0 if whole[1] else -(2 ** (int(whole[2]) - 1))
        if type(value) in (int, float) and low <= value < low + 2 ** int(whole[2]) and value == int(value):
            return int(value)
    elif type(value) is (str if "string" in kind else {"boolean": bool, "octet": bytes}.get(kind)):
        return value
    raise TypeError
