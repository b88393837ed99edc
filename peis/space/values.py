"""Values as bytes: MessagePack, with each numpy array in a buffer of its own."""

import dataclasses
import functools
import re
import sys
from collections.abc import Callable
from typing import Annotated, Any

from msgspec import Meta, Struct, msgpack, structs

from peis import blocks
from peis.errors import Invalid, TooLarge
from peis.space import limits

KINDS = "biufcSUMm"  # of the numpy dtypes that can be sent

_ARRAY = 1  # the MessagePack extension code
_STRETCH = 512 << 10  # copied at a time. On AMD, glibc copies more than a core's cache holds a third more slowly.
_SCALARS = {str, int, float, bool, bytes, type(None)}
_DTYPE = re.compile(rf"[<>|][{KINDS}]\d+(\[\w+\])?")


class Buffer:
    """An array's bytes, which travel as a frame of their own."""

    __slots__ = ("data",)

    def __init__(self, data: bytes | memoryview) -> None:
        self.data = data


Payload = tuple[bytes, tuple[Buffer, ...]]
NOTHING: Payload = (msgpack.encode(None), ())

_encode_plain = msgpack.Encoder().encode
_decode_plain = msgpack.Decoder(ext_hook=lambda code, data: msgpack.Ext(code, bytes(data))).decode
_SHORT = 4096
_OPEN_NO_LEVEL = bytes(byte for byte in range(256) if not (0x80 <= byte <= 0x9F or 0xDC <= byte <= 0xDF))


def encode(value: Any, copies_arrays: bool = True) -> Payload:
    """Copy a value out of its owner's hands, or raise what is wrong with it. A mere check need not copy arrays."""
    try:
        if len(data := _encode_plain(value)) <= limits.VALUE_BYTES:
            if len(data) > limits.DEPTH and _may_be_deep(data):  # each level takes a byte
                _check_depth(value, limits.DEPTH)
            return data, ()
    except (TypeError, ValueError, OverflowError, RecursionError):
        pass  # it holds an array, or is told below what is wrong
    arrays = _Arrays(_copy if copies_arrays else _bytes_of)
    try:
        data = msgpack.encode(value, enc_hook=functools.partial(_encode_numpy, arrays=arrays))
    except RecursionError:
        raise TooLarge("the value is nested too deeply, or contains itself") from None
    except (TypeError, ValueError, OverflowError) as error:
        raise Invalid(f"the value cannot be sent: {error}") from None
    arrays.count(len(data))
    if len(data) > limits.DEPTH:
        _check_depth(value, limits.DEPTH)
    return data, tuple(arrays.buffers)


def _may_be_deep(data: bytes) -> bool:
    """In a short value, to count the bytes that could open a level is quicker than to walk it."""
    return len(data) > _SHORT or len(data.translate(None, _OPEN_NO_LEVEL)) > limits.DEPTH


def _check_depth(value: Any, room: int) -> None:
    if isinstance(value, dict):
        parts: Any = value.values()
    elif isinstance(value, list | tuple | set | frozenset):
        parts = value
    elif isinstance(value, Struct):
        parts = structs.astuple(value)
    elif not isinstance(value, str) and dataclasses.is_dataclass(value):  # an enum is slow to say that it is none
        parts = [getattr(value, each.name) for each in dataclasses.fields(value)]
    else:
        return
    if not room:
        raise TooLarge(f"the value is nested more than {limits.DEPTH} deep")
    if not _SCALARS.issuperset(map(type, parts)):
        for part in parts:
            if type(part) not in _SCALARS:
                _check_depth(part, room - 1)


class _Arrays:
    def __init__(self, take: Callable[[Any, Any], memoryview]) -> None:
        self.take = take
        self.buffers: list[Buffer] = []
        self._size = 0

    def count(self, size: int) -> None:
        self._size += size
        if self._size > limits.VALUE_BYTES:
            raise TooLarge(f"the value takes {self._size:,} bytes; the limit is {limits.VALUE_BYTES:,}")
        if len(self.buffers) > limits.ARRAYS:
            raise TooLarge(f"the value holds more than {limits.ARRAYS:,} arrays. Stack them into one.")


def _encode_numpy(part: Any, arrays: _Arrays) -> Any:
    numpy = sys.modules.get("numpy")  # whoever holds an array has imported it; nobody else should pay for that
    if numpy and isinstance(part, numpy.generic) and part.dtype.kind in "biufSU":
        return part.item()
    if not (numpy and isinstance(part, numpy.ndarray)):
        raise TypeError(f"MessagePack has no place for {type(part).__name__} objects")
    if part.dtype.kind not in KINDS or hasattr(part, "mask"):
        raise TypeError(f"only plain arrays can be sent, not a {type(part).__name__} of dtype {part.dtype}")
    arrays.count(part.nbytes)
    arrays.buffers.append(Buffer(_finished_memory(part) or arrays.take(part, numpy)))
    return _header(part.dtype, part.shape, len(arrays.buffers) - 1)


@functools.lru_cache(64)
def _header(dtype: Any, shape: tuple[int, ...], index: int) -> msgpack.Ext:
    return msgpack.Ext(_ARRAY, _encode_plain((dtype.str, shape, index)))


def _bytes_of(array: Any, numpy: Any) -> memoryview:
    return memoryview(numpy.asarray(array).ravel().view("u1")).toreadonly()


def _copy(array: Any, numpy: Any) -> memoryview:
    copy = blocks.allocate(size := array.nbytes)
    if size > _STRETCH and array.flags.c_contiguous:
        source = _bytes_of(array, numpy)
        for start in range(0, size, _STRETCH):
            copy[start : start + _STRETCH] = source[start : start + _STRETCH]
    else:
        numpy.ndarray(array.shape, array.dtype, copy)[...] = array
    return copy.toreadonly()


def _finished_memory(array: Any) -> memoryview | None:
    """Return an array's memory if that needs no copy: it is a whole block of ours, which nobody can write any more."""
    memory = getattr(array.base, "base", None)  # the array is a reshaped view of a flat one
    if not (isinstance(memory, memoryview) and memory.readonly and blocks.whole(memory)):
        return None
    return memory if array.flags.c_contiguous and array.nbytes == len(memory) else None


def decode(data: bytes, buffers: tuple[Buffer, ...]) -> Any:
    """Build a fresh copy of a value, so that no reader can change another's. Arrays are shared and read-only."""
    try:
        if not buffers:
            return _decode_plain(data)
        return msgpack.decode(data, ext_hook=functools.partial(_decode_array, buffers=buffers))
    except (ValueError, TypeError, IndexError, OverflowError, RecursionError) as error:
        raise Invalid(f"the value cannot be decoded: {error}") from None


def pack(value: Any) -> bytes:
    """Turn any value that a tuple can hold, numpy arrays included, into bytes."""
    data, buffers = encode(value)
    return _encode_plain([data, *(each.data for each in buffers)])


def unpack(packed: bytes) -> Any:
    """Undo `pack`. It runs no code, and raises `Invalid` for any other bytes."""
    try:
        data, *arrays = msgpack.decode(packed, type=list[bytes])
    except ValueError as error:
        raise Invalid(f"the value cannot be decoded: {error}") from None
    return decode(data, tuple(map(Buffer, arrays)))


def _decode_array(code: int, header: memoryview, buffers: tuple[Buffer, ...]) -> Any:
    if code != _ARRAY:
        return msgpack.Ext(code, bytes(header))
    frombuffer, shape, dtype, index = _read_header(bytes(header))
    flat = frombuffer(buffers[index].data, dtype)  # unlike ndarray(), it cannot be made writable
    if not flat.flags.aligned:  # it lies amid a message from the network, and compiled code may not take that
        flat = frombuffer(bytes(buffers[index].data), dtype)
    return flat.reshape(shape)


@functools.lru_cache(64)
def _read_header(header: bytes) -> tuple[Any, tuple[int, ...], Any, int]:
    import numpy

    dtype, shape, index = msgpack.decode(header, type=tuple[str, tuple[Annotated[int, Meta(ge=0)], ...], int])
    if not _DTYPE.fullmatch(dtype):
        raise ValueError(f"an array cannot have the dtype {dtype!r}")
    return numpy.frombuffer, shape, numpy.dtype(dtype), index
