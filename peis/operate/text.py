"""Values as text, and back."""

import json
import math
import re
from typing import Any

import msgspec

from peis.runtime.member.subscription import Tuple
from peis.space import limits

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_ATOMS = {str, int, float, bool, type(None)}
_SPELLING = json.JSONEncoder(ensure_ascii=False, default=str)


def parse_value(text: str) -> Any:
    """Read JSON, and anything else as text."""
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return text


def _plain(value: Any, whole: bool, room: int = 2 * limits.DEPTH) -> Any:
    """Anyone may have sent the value, so nothing in it may keep us from showing it and the others."""
    if not room:
        return "<nested too deeply>"
    if type(value) in _ATOMS:
        return value
    if isinstance(value, dict):
        return {key if isinstance(key, str) else str(key): _plain(item, whole, room - 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, whole, room - 1) for item in value]
    if hasattr(value, "shape"):
        is_small = math.prod(max(1, each) for each in value.shape) <= 16  # an empty array may have any number of rows
        if not (is_small or (whole and value.size)):
            return [] if whole else f"<{'x'.join(map(str, value.shape))} {value.dtype} array>"
        if value.dtype.char in "gG":  # Python has no number as long
            value = value.astype(float if value.dtype.kind == "f" else complex)
        return _plain(value.tolist(), whole, room - 1)
    if isinstance(value, bytes) and not whole:
        return f"<{len(value)} bytes>"
    return value


def spell(value: Any) -> str:
    return _SPELLING.encode(_plain(value, whole=False))


def as_json(value: Any) -> bytes:
    return msgspec.json.encode(_plain(value, whole=True), enc_hook=str)


def printable(text: str) -> str:
    """Keep others' text from steering a terminal."""
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


def fields(update: Tuple) -> dict[str, Any]:
    return {"owner": update.owner, "key": update.key, "value": update.value, "seq": update.seq, "age": update.age}
