"""Turns a column of text into times, numbers or booleans. What is ambiguous is refused, never guessed."""

import math
import re
import warnings
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from dateutil import parser

_MISSING = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "unavailable"}
_TRUE = {"on", "true", "1", "1.0", "yes", "y", "open", "present", "detected"}
_FALSE = {"off", "false", "0", "0.0", "no", "n", "closed", "close", "absent", "clear"}
_NUMBER = re.compile(r"([-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?)\s*([^\d\s]*)")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*")
_SHORT_DATE = re.compile(r"(?<![\d:.,/-])(\d{1,2})([./-])(\d{1,2})\2\d{2,4}")
_NO_DATE = datetime(1904, 1, 1)

UNITS = {"d": 86400, "h": 3600, "min": 60, "s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


class BadCell(ValueError):
    def __init__(self, index: int, problem: str) -> None:
        super().__init__(problem)
        self.index = index


def is_missing(cell: Any) -> bool:
    return cell is None or cell != cell or (isinstance(cell, str) and cell.casefold() in _MISSING)


def booleans(cells: Sequence[Any]) -> list[bool]:
    words = [str(cell).casefold() for cell in cells]
    for index, word in enumerate(words):
        if word not in _TRUE and word not in _FALSE:
            raise BadCell(index, f"{cells[index]!r} is neither on nor off")
    return [word in _TRUE for word in words]


def numbers(cells: Sequence[Any], decimal: str | None) -> list[tuple[float, str]]:
    """Return each number with the unit that follows it, if any."""
    parts: list[tuple[str, str]] = []
    for index, cell in enumerate(cells):
        if not (found := _NUMBER.fullmatch(_tidy(cell))):
            raise BadCell(index, f"{cell!r} is not a number")
        parts.append((found[1], found[2]))
    decimal = decimal or _decimal_mark([text for text, _ in parts])
    grouping = "," if decimal == "." else "."
    result = []
    for index, (text, unit) in enumerate(parts):
        whole, _, fraction = text.partition(decimal)
        try:
            if isinstance(cells[index], str):
                if grouping in fraction or (grouping in whole and not _GROUPED.fullmatch(whole)):
                    raise ValueError
                text = text.replace(grouping, "").replace(decimal, ".")
            result.append((float(text), unit))
        except ValueError:
            raise BadCell(index, f'{cells[index]!r} is not a number with "{decimal}" as its decimal mark') from None
    return result


def _tidy(cell: Any) -> str:
    return re.sub(r"(?<=\d)[\s'\u2019](?=\d{3})", "", str(cell).strip().replace("\u2212", "-"))


def _decimal_mark(texts: list[str]) -> str:
    doubtful = None
    for index, text in enumerate(texts):
        marks = [character for character in text if character in ".,"]
        if marks and not _GROUPED.fullmatch(text):
            return marks[-1]
        if len(marks) > 1:
            return "," if marks[0] == "." else "."
        if marks == [","] and doubtful is None:
            doubtful = index
    if doubtful is not None:
        raise BadCell(doubtful, f'{texts[doubtful]!r} can be read two ways. Set `decimal` to "," or ".".')
    return "."


def seconds(cells: Sequence[Any], unit: str | None, order: str | None, decimal: str | None) -> list[float]:
    found = _NUMBER.fullmatch(_tidy(cells[0]))
    if found and not found[2] and not _SHORT_DATE.match(found[1]):
        counts = [count for count, _ in numbers(cells, decimal)]
        scale = UNITS[unit] if unit else _scale(counts)
        return [count * scale for count in counts]
    texts = [str(cell) for cell in cells]
    day_first = order == "dmy" if order else _is_day_first(texts)
    moments: list[float] = []
    midnights = 0
    for index, text in enumerate(texts):
        moment = _moment(index, text, day_first)
        stamp = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() + midnights
        if moment.date() == _NO_DATE.date() and moments and stamp < moments[-1] - 43200:
            midnights += 86400
            stamp += 86400
        moments.append(stamp)
    return moments


def _scale(counts: list[float]) -> float:
    """Seconds, unless the numbers can only be a finer count since 1970."""
    if 30_000 < min(counts) <= max(counts) < 60_000 or 1.9e13 < min(counts) <= max(counts) < 2.2e13:
        raise BadCell(0, f"the time {counts[0]:f} may be a date, not a count of seconds. Set `time_unit`.")
    return 1000.0 ** -max(0, math.floor(math.log(max(1, min(counts)) / 1e8, 1000)))


def _is_day_first(texts: list[str]) -> bool:
    dates = {found[0]: (index, found) for index, text in enumerate(texts) if (found := _SHORT_DATE.search(text))}
    for _, found in dates.values():
        if found[2] == "." or int(found[1]) > 12 or int(found[3]) > 12:
            return int(found[3]) <= 12
    if len(dates) > 1:  # within one day, the order changes nothing
        date, (index, _) = next(iter(dates.items()))
        raise BadCell(index, f"the date {date} can be read two ways. Set `date_order` to dmy or mdy.")
    return False


def _moment(index: int, text: str, day_first: bool) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        pass
    try:
        with warnings.catch_warnings(action="ignore"):  # of zone names, which shift every row alike
            return parser.parse(text, default=_NO_DATE, dayfirst=day_first and bool(_SHORT_DATE.search(text)))
    except (ValueError, OverflowError):
        raise BadCell(index, f"{text!r} is not a time") from None
