"""Values as JSON, with nothing lost. Their arrays and bytes stay outside it."""

import base64
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import msgpack


def to_json(value: Any, buffers: list[bytes]) -> Any:
    """What JSON has no place for becomes an object whose first key starts with $. Binary data is added to `buffers`."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {"$number": str(value)}
    if isinstance(value, list | tuple):
        return [to_json(each, buffers) for each in value]
    if isinstance(value, dict):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: to_json(each, buffers) for key, each in value.items()}
        return {"$map": [[to_json(key, buffers), to_json(each, buffers)] for key, each in value.items()]}
    if isinstance(value, np.ndarray):
        buffers.append(value.tobytes())
        return {"$array": len(buffers) - 1, "dtype": value.dtype.str, "shape": value.shape}
    if isinstance(value, bytes):
        buffers.append(value)
        return {"$bytes": len(buffers) - 1}
    return {"$msgpack": base64.b64encode(msgpack.encode(value)).decode()}


def from_json(value: Any, buffers: Sequence[bytes]) -> Any:
    match value:
        case list():
            return [from_json(each, buffers) for each in value]
        case {"$number": text}:
            return float(text)
        case {"$map": pairs}:
            return {_hashable(from_json(key, buffers)): from_json(each, buffers) for key, each in pairs}
        case {"$array": place, "dtype": dtype, "shape": shape}:
            return np.frombuffer(_data(place, buffers), dtype).reshape(shape)
        case {"$bytes": place}:
            return _data(place, buffers)
        case {"$msgpack": text}:
            return msgpack.decode(base64.b64decode(text))
        case dict():
            return {key: from_json(each, buffers) for key, each in value.items()}
    return value


def _data(place: int | str, buffers: Sequence[bytes]) -> bytes:
    """Format 1 has the data itself, in base64, where format 2 has a buffer's number."""
    return base64.b64decode(place) if isinstance(place, str) else buffers[place]


def _hashable(key: Any) -> Any:
    return tuple(map(_hashable, key)) if isinstance(key, list) else key
