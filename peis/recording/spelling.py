"""Values as JSON, with nothing lost, and the JSON Schemas that describe them."""

import base64
import math
from typing import Any

import numpy as np
from msgspec import msgpack

from peis.ontology.types import Shape

_ARRAY = {
    "type": "object",
    "properties": {
        "$array": {"type": "string", "contentEncoding": "base64"},
        "dtype": {"type": "string"},
        "shape": {"type": "array", "items": {"type": "integer"}},
    },
}
_SCHEMAS: dict[str, dict[str, Any]] = {
    "number": {"type": ["number", "object"]},  # an object for what is not finite
    "boolean": {"type": "boolean"},
    "text": {"type": "string"},
    "list": {"type": "array"},
    "array": _ARRAY,
}


def _text(data: bytes) -> str:
    return base64.b64encode(data).decode()


def to_json(value: Any) -> Any:
    """What JSON has no place for becomes an object whose first key starts with $."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {"$number": str(value)}
    if isinstance(value, list | tuple):
        return [to_json(each) for each in value]
    if isinstance(value, dict):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: to_json(each) for key, each in value.items()}
        return {"$map": [[to_json(key), to_json(each)] for key, each in value.items()]}
    if isinstance(value, np.ndarray):
        return {"$array": _text(value.tobytes()), "dtype": value.dtype.str, "shape": value.shape}
    return {"$bytes": _text(value)} if isinstance(value, bytes) else {"$msgpack": _text(msgpack.encode(value))}


def from_json(value: Any) -> Any:
    match value:
        case list():
            return [from_json(each) for each in value]
        case {"$number": text}:
            return float(text)
        case {"$map": pairs}:
            return {_hashable(from_json(key)): from_json(each) for key, each in pairs}
        case {"$array": text, "dtype": dtype, "shape": shape}:
            return np.frombuffer(base64.b64decode(text), dtype).reshape(shape)
        case {"$bytes": text}:
            return base64.b64decode(text)
        case {"$msgpack": text}:
            return msgpack.decode(base64.b64decode(text))
        case dict():
            return {key: from_json(each) for key, each in value.items()}
    return value


def _hashable(key: Any) -> Any:
    return tuple(map(_hashable, key)) if isinstance(key, list) else key


def schema(name: str, shape: Shape, unit: str | None) -> dict[str, Any]:
    if isinstance(shape, str):
        value = _SCHEMAS.get(shape, {})
    else:
        fields = {
            field.removesuffix("?"): {} if "?" in field else _SCHEMAS.get(kind, {}) for field, kind in shape.items()
        }
        value = {"type": "object", "properties": fields}
    properties = {
        "kind": {"type": "string", "enum": ["state", "event", "deleted"]},
        "value": value | ({"description": f"in {unit}"} if unit else {}),
        "missed": {"type": "integer"},
    }
    return {"title": name, "type": "object", "properties": properties, "required": ["kind"]}
