"""Values that are hard to write down."""

import datetime
import decimal
import math

import msgspec
import numpy as np


def nested(depth, key):
    return {key: nested(depth - 1, key)} if depth else 1


ODD = [
    *(math.nan, 2**64 - 1, decimal.Decimal("1.5"), msgspec.msgpack.Ext(5, b"x"), msgspec.msgpack.Ext(1, b"x")),
    *({key: 1} for key in (None, b"a", 1.5, math.nan, ((1, 2), 3), frozenset({1}), "$array", True)),
    {datetime.datetime(2026, 1, 1, tzinfo=datetime.UTC): datetime.timedelta(1)},
    *(np.array(["2026-01-01", "NaT"], "M8[ns]"), np.array([1j]), np.array(3.0), np.zeros((0, 3))),
    *(np.ones(2, np.longdouble), np.array([b"\xff"]), np.array(["é"]), np.array([], "U0"), np.arange(3, dtype=">i4")),
    *(nested(99, "a"), nested(99, 1)),
]


def exactly(value):
    """Return what two values share only if they are the same in every bit and every type."""
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, repr(value) if value.dtype == np.longdouble else value.tobytes()
    if isinstance(value, dict):
        return [(repr(key), exactly(each)) for key, each in value.items()]
    if isinstance(value, list):
        return list(map(exactly, value))
    return value if isinstance(value, msgspec.msgpack.Ext) else repr(value)
