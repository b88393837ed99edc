"""Values as bytes: MessagePack, with each numpy array in a buffer of its own."""

import re
import sys
from typing import Any

from msgspec import msgpack

from peis.errors import Invalid, TooLarge
from peis.space import limits

_ARRAY = 1  # the MessagePack extension code
_DTYPE = re.compile(r"[<>|][biufcSUMm]\d+(\[\w+\])?")


class Buffer:
    """An array's bytes, which travel as a frame of their own."""

    __slots__ = ("data",)

    def __init__(self, data: bytes | memoryview) -> None:
        self.data = data


Payload = tuple[bytes, tuple[Buffer, ...]]
NOTHING: Payload = (msgpack.encode(None), ())

_encode_plain = msgpack.Encoder().encode
_decode_plain = msgpack.Decoder(ext_hook=lambda code, data: msgpack.Ext(code, bytes(data))).decode


def encode(value: Any) -> Payload:
    """Copy a value out of its owner's hands, or raise what is wrong with it."""
    buffers: list[Buffer] = []
    try:
        try:
            data = _encode_plain(value)
        except TypeError:
            data = msgpack.encode(value, enc_hook=lambda part: _encode_numpy(part, buffers))
    except RecursionError:
        raise TooLarge("the value is nested too deeply, or contains itself") from None
    except (TypeError, ValueError, OverflowError) as error:
        raise Invalid(f"the value cannot be sent: {error}") from None
    if buffers or len(data) > limits.VALUE_BYTES:
        _check_size(len(data) + sum(len(buffer.data) for buffer in buffers))
    return data, tuple(buffers)


def _check_size(size: int) -> None:
    if size > limits.VALUE_BYTES:
        raise TooLarge(f"the value takes {size:,} bytes; the limit is {limits.VALUE_BYTES:,}")


def _encode_numpy(part: Any, buffers: list[Buffer]) -> Any:
    numpy = sys.modules.get("numpy")  # whoever holds an array has imported it; nobody else should pay for that
    if numpy and isinstance(part, numpy.generic) and part.dtype.kind in "biufSU":
        return part.item()
    if not (numpy and isinstance(part, numpy.ndarray)):
        raise TypeError(f"MessagePack has no place for {type(part).__name__} objects")
    if part.dtype.kind not in "biufcSUMm" or isinstance(part, numpy.ma.MaskedArray):
        raise TypeError(f"only plain arrays can be sent, not a {type(part).__name__} of dtype {part.dtype}")
    _check_size(part.nbytes + sum(len(buffer.data) for buffer in buffers))
    buffers.append(Buffer(part.tobytes()))
    return msgpack.Ext(_ARRAY, msgpack.encode((part.dtype.str, part.shape, len(buffers) - 1)))


def decode(data: bytes, buffers: tuple[Buffer, ...]) -> Any:
    """Build a fresh copy of a value, so that no reader can change another's. Arrays are shared and read-only."""
    try:
        if not buffers:
            return _decode_plain(data)
        return msgpack.decode(data, ext_hook=lambda code, header: _decode_array(code, header, buffers))
    except (ValueError, TypeError, IndexError, OverflowError, RecursionError) as error:
        raise Invalid(f"the value cannot be decoded: {error}") from None


def _decode_array(code: int, header: memoryview, buffers: tuple[Buffer, ...]) -> Any:
    if code != _ARRAY:
        return msgpack.Ext(code, bytes(header))
    import numpy

    dtype, shape, index = msgpack.decode(header, type=tuple[str, tuple[int, ...], int])
    if not _DTYPE.fullmatch(dtype):
        raise ValueError(f"an array cannot have the dtype {dtype!r}")
    return numpy.frombuffer(buffers[index].data, dtype).reshape(shape)
