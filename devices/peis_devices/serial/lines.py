"""The line protocol, with no I/O. docs/how-to/connect-an-arduino.md defines it."""

import functools
import operator
import re
import shlex
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

import peis
from peis_devices.retype import check_retyping
from peis_devices.roster import literal
from peis_devices.values import BOOLEANS, ValueKind, as_number, kind_of, number_or_text

LINE_BYTES = 1024
COMMAND_BYTES = 63  # an Arduino's receive buffer holds no more
DECLARATIONS = ("out", "event", "set", "action")

_CHECKED = re.compile(rb"(.*)\*([0-9A-Fa-f]{2})", re.S)
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")


class Garbled(peis.Invalid):
    """A line's checksum is wrong or missing, so nobody knows what it was."""


class BoardPort(Struct, frozen=True):
    role: str  # one of DECLARATIONS
    key: str
    type: str
    kind: ValueKind
    unit: str | None
    properties: dict[str, str]


def _checksum(data: bytes) -> int:
    return functools.reduce(operator.xor, data, 0)


def frame(*words: object) -> bytes:
    text = " ".join(str(each) for each in words if each != "")
    if _CONTROL.search(text):
        raise peis.Refused("a line cannot hold a control character")
    line = b"%s*%02X\n" % (text.encode(), _checksum(text.encode()))
    if len(line) > COMMAND_BYTES:
        raise peis.Refused(f"the line would be over {COMMAND_BYTES} bytes")
    return line


def unframe(line: bytes) -> tuple[str, bool]:
    """Return a line's text, and whether a checksum vouched for it."""
    if len(line) > LINE_BYTES:
        raise peis.Invalid(f"it is over {LINE_BYTES} bytes")
    found = _CHECKED.fullmatch(line)
    if found and _checksum(found[1]) != int(found[2], 16):
        raise Garbled("its checksum is wrong")
    text = (found[1] if found else line).decode(errors="replace")
    if "\ufffd" in text or _CONTROL.search(text):
        raise peis.Invalid("it is not text")
    return text.strip(), bool(found)


def read_port(bridge: peis.Component, role: str, rest: str) -> BoardPort:
    try:
        key, *words = shlex.split(rest)
        type = words.pop(0) if words or role != "action" else ""
        properties = {name: literal(value) for name, value in (word.split("=", 1) for word in words)}
    except (ValueError, IndexError):
        raise peis.Invalid(f"write it as: {role} KEY TYPE NAME=VALUE ...") from None
    if not re.fullmatch(r"[\w.-]{1,32}", key) or "event" in properties:
        raise peis.Invalid("a key is up to 32 letters, digits, dots, dashes and underscores")
    if type:
        bridge.ontology.check(type)
    if role == "set" and bridge.ontology.moves(type):
        raise peis.Invalid("a motion command cannot be `set`, since nothing would stop it")
    return _typed(bridge, BoardPort(role, key, "", "any", None, properties), type)


def retyped(bridge: peis.Component, port: BoardPort, type: str) -> BoardPort:
    if not port.type:
        raise peis.Invalid("it is an action with no argument")
    check_retyping(bridge, port.type, type, port.unit or port.properties.get("unit"), port.role == "set")
    return _typed(bridge, port, type)


def _typed(bridge: peis.Component, port: BoardPort, type: str) -> BoardPort:
    """A type with a unit takes its values converted. With any other, the board's unit is a property."""
    properties = port.properties | ({"unit": port.unit} if port.unit else {})
    if unit := properties.pop("unit", None) if bridge.ontology.unit(type) else None:
        bridge.ontology.in_unit_of(type, 0, unit)
    kind = "text" if type == "Tag" else kind_of(bridge.ontology.shape(type))
    return replace(port, type=type, kind=port.kind if kind == "any" else kind, unit=unit, properties=properties)


def read_value(bridge: peis.Component, port: BoardPort, text: str) -> Any:
    match port.kind:
        case "number":
            return bridge.ontology.in_unit_of(port.type, as_number(text), port.unit) if port.unit else as_number(text)
        case "boolean" if text.lower() not in BOOLEANS:
            raise peis.Invalid("it is neither 1 nor 0")
        case "boolean":
            return BOOLEANS[text.lower()]
        case "text" if not (port.type == "Tag" and text.startswith("[")):
            return text
    return read_any(text)


def read_any(text: str) -> Any:
    try:
        return msgspec.json.decode(text) if text.startswith(("{", "[")) else number_or_text(text)
    except (ValueError, RecursionError):
        raise peis.Invalid("it is not JSON") from None


def write_value(bridge: peis.Component, port: BoardPort, value: Any) -> str:
    if port.kind == "number":
        if port.unit:
            zero, thousand = (bridge.ontology.in_unit_of(port.type, each, port.unit) for each in (0, 1000))
            value = (value - zero) * 1000 / (thousand - zero)
        return f"{as_number(value):.6f}".rstrip("0").removesuffix(".")
    return (
        str(int(value))
        if isinstance(value, bool)
        else value
        if isinstance(value, str)
        else msgspec.json.encode(value).decode()
    )
