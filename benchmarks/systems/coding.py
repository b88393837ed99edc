"""How values travel through the systems that carry only bytes."""

import msgspec
import numpy as np

pack, unpack = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder().decode


def encode(value):
    """The peers carry bytes, so they get the fastest encoding there is: MessagePack, or an array's own bytes."""
    return value.tobytes() if isinstance(value, np.ndarray) else pack(value)


def decode(data):
    return np.frombuffer(data, np.uint8) if len(data) > 1000 else unpack(data)
