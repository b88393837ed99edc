"""A value as a row of the file, and the thinning of rows."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, Final

from msgspec import msgpack

from peis.space import values
from peis.space.values import Buffer, Payload

STATE: Final = 0
DELETED: Final = 1
EVENT: Final = 2
SKIPPED: Final = 3  # its value says how many
THINNED: Final = 4  # stands for the numbers from its tick up to the next row
KINDS = ("state", "deleted", "event", "skipped", "thinned")
GAPS = ("deleted", "skipped")

Cell = int | float | bytes | None  # numbers are SQLite's own, so that any tool can plot them
Row = tuple[int, int, Cell]  # tick, kind, value

_FEW = 4  # numbers in a row that are not worth thinning

_summary = msgpack.Decoder(tuple[float, float, float, int]).decode
_parts = msgpack.Decoder(list[bytes]).decode


def as_cell(value: Any, payload: Payload) -> Cell:
    if (type(value) is float and math.isfinite(value)) or (type(value) is int and value < 2**63):
        return value
    return msgpack.encode([payload[0], *(buffer.data for buffer in payload[1])])


def value_of(cell: Cell) -> Any:
    if not isinstance(cell, bytes):
        return cell
    data, *buffers = _parts(cell)
    return values.decode(data, tuple(map(Buffer, buffers)))


def summary_of(cell: Cell) -> tuple[float, float, float, int]:
    """Return the minimum, the mean, the maximum and the count of a thinned row."""
    assert isinstance(cell, bytes)
    return _summary(cell)


def split(rows: list[Row]) -> tuple[list[Row], list[Row]]:
    """Part one address's rows into those that last, and the details that thinning will delete.

    What lasts of a run of numbers is a summary and the last one, and of any other repeated value the first and last.
    """
    lasting: list[Row] = []
    details: list[Row] = []
    for run in _runs(rows):
        if len(run) <= _FEW or run[0][1] != STATE:
            lasting += run
        elif isinstance(run[0][2], bytes):
            lasting += run[0], run[-1]
            details += run[1:-1]
        else:
            lasting += _summarised(run), run[-1]
            details += run[:-1]
    return lasting, details


def _runs(rows: list[Row]) -> Iterator[list[Row]]:
    for _, run in itertools.groupby(rows, lambda row: (row[1], row[2] if type(row[2]) is bytes else None)):
        yield list(run)


def _summarised(run: list[Any]) -> Row:
    """The mean is over time: each number counts for as long as it stood."""
    length = run[-1][0] - run[0][0]
    mean = sum(row[2] * ((after[0] - row[0]) / length) for row, after in itertools.pairwise(run))
    numbers = [row[2] for row in run[:-1]]
    low, high = min(numbers), max(numbers)
    return run[0][0], THINNED, msgpack.encode((low, max(low, min(mean, high)), high, len(numbers)))
