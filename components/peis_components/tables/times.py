"""Turns a column of dates, times or counts into seconds. What is ambiguous is refused, never guessed."""

import itertools
import math
import re
from collections.abc import Hashable, Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

from dateutil import parser

from peis_components.tables.cells import BadCell, is_bare_number, numbers
from peis_components.tables.summer_time import NO_DATE, Clock

_UNITS = {"d": 86400, "h": 3600, "min": 60, "s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_DAY = timedelta(days=1)
_SHORT_DATE = re.compile(r"(?<![\d:.,/-])(\d{1,2})([./-])(\d{1,2})\2\d{2,4}")
_DOTTED = re.compile(r"(\d{1,2})\.(\d\d)\.(\d\d)([.,]\d+| ?[ap]\.?m\.?)?", re.IGNORECASE)
_COMPACT = re.compile(r"((?:19|20)\d{6})[ _-]?(\d{6}(?:\.\d+)?)")
_MIDNIGHT = re.compile(r"(?<![\d:])24(?=:00(?!:(?!00)))")
_ISO = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?")
_DATE = r"(?<![\d.:+-])(?:\d{1,4}[./-](?:\d\d?|[a-z]{3})[./-]\d{1,4}\.?|\d{8}|\d{4}|[a-z]{3} \d\d?)"  # or how it ends
# Spellings that the parsers refuse or, worse, take for something else.
_RESPELLINGS = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"\bkl\.? ?| ?uhr\b| \([a-z ]+\)$|(?:gmt|utc)(?=[+-]\d)", ""),  # dateutil takes GMT+2 to be behind
        (r"^(\d{4})[.:](\d\d)[.:](\d\d)\.?", r"\1-\2-\3"),
        (rf"({_DATE}),?[ T_]+(\d\d?)([.-])(\d\d)\3(\d\d)(?!\d)", r"\1 \2:\4:\5"),
        (rf"({_DATE}),?[ T_]+(\d\d?)[.-](\d\d)(?![\d:./-])", r"\1 \2:\3"),
        (r"^(\d\d?)\.(\d\d)\.(\d\d)(?=,? \d+[./-]\w+[./-]\d)", r"\1:\2:\3"),
        (r"^(\d\d?)\.(\d\d)(?=,? [^:]+$)", r"\1:\2"),
        (r"(/\d{4}):(?=\d\d:)", r"\1 "),
        (r"(?<!\d)(\d\d?) ?h ?(\d\d)$", r"\1:\2"),
        (r"(:\d\d:\d\d)[:,](?=\d+)", r"\1."),
    )
]


def is_newest_first(times: Sequence[Any]) -> bool:
    steps = list(itertools.pairwise(times))
    return sum(b < a for a, b in steps) > max(1, sum(a < b for a, b in steps))


def seconds(
    cells: Sequence[Any],
    sources: Sequence[Hashable],
    unit: str | None,
    order: str | None,
    decimal: str | None,
    zone: tzinfo | None,
) -> list[float]:
    """`sources` says which sensor each row is from, and `zone` where a time with no offset was written."""
    texts = [str(cell) for cell in cells]
    if not unit and _COMPACT.fullmatch(texts[0]):
        texts = [_COMPACT.sub(r"\1T\2", text) for text in texts]
    elif is_bare_number(cells[0]) and not re.match(r"\d+\.\d\d?\.", texts[0]):
        counts = [count for count, _ in numbers(cells, decimal)]
        if unit == "d" and 30_000 < min(counts) <= max(counts) < 60_000:
            days = [_SPREADSHEET_EPOCH + timedelta(seconds=round(count * 86400, 3)) for count in counts]
            return _on_one_scale(days, sources, zone)
        scale = _UNITS[unit] if unit else _scale(counts)
        return [count * scale for count in counts]
    elif _are_dotted_times(texts, order):
        texts = [text.replace(".", ":", 2) for text in texts]
    texts = [text if _ISO.fullmatch(text) else _respelt(text) for text in texts]
    day_first = order == "dmy" if order else _is_day_first(texts)
    moments = []
    for index, text in enumerate(texts):
        try:
            moments.append(_moment(text, day_first))
        except (ValueError, OverflowError):
            raise BadCell(index, f"{cells[index]!r} is not a time") from None
    return _on_one_scale(moments, sources, zone)


def _on_one_scale(moments: list[datetime], sources: Sequence[Hashable], zone: tzinfo | None) -> list[float]:
    written = list(range(len(moments)))
    if is_newest_first([each.replace(tzinfo=None) for each in moments]):
        written.reverse()
    midnights = 0
    for earlier, row in itertools.pairwise(written):
        if moments[row].date() == NO_DATE.date():
            back = moments[earlier].replace(tzinfo=None) - moments[row].replace(tzinfo=None) - midnights * _DAY
            midnights += back > _DAY / 2
            moments[row] += midnights * _DAY
    clock = Clock(moments, sources, [row for row in written if not moments[row].tzinfo])
    clock.refuse_changes(zone)
    later = set(clock.second_time_round(zone) if zone else ())
    return [
        each.replace(tzinfo=each.tzinfo or zone or UTC, fold=row in later).timestamp()
        for row, each in enumerate(moments)
    ]


def _scale(counts: list[float]) -> float:
    """Seconds, unless the numbers can only be a finer count since 1970."""
    if 30_000 < min(counts) <= max(counts) < 60_000 or 1.9e13 < min(counts) <= max(counts) < 2.2e13:
        raise BadCell(0, f"the time {counts[0]:f} may be a date, not a count of seconds. Set `time_unit`.")
    return 1000.0 ** -max(0, math.floor(math.log(max(1, min(counts)) / 1e8, 1000)))


def _are_dotted_times(texts: list[str], order: str | None) -> bool:
    """10.05.01 is also a date. The whole column tells: by values that only one can have, or by what ticks."""
    found = [each for each in map(_DOTTED.fullmatch, texts) if each]
    fields = [(int(each[1]), int(each[2]), int(each[3])) for each in found]
    if len(found) < len(texts) or any(hour > 24 or second > 59 for hour, _, second in fields):
        return False
    if order and not any(each[4] for each in found):
        return False
    if any(each[4] for each in found) or not all(day and 1 <= month <= 12 for day, month, _ in fields):
        return True
    steps = [(a, b) for a, b in itertools.pairwise(fields) if a != b]
    days, seconds = (sum(a[field] != b[field] for a, b in steps) for field in (0, 2))
    if steps and days == seconds:
        raise BadCell(0, f"{texts[0]} may be a date or a time. Set `date_order`, or write times with colons.")
    return seconds > days


def _respelt(text: str) -> str:
    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text)
    return text


def _is_day_first(texts: list[str]) -> bool:
    dates = {found[0]: (index, found) for index, text in enumerate(texts) if (found := _SHORT_DATE.search(text))}
    for _, found in dates.values():
        if found[2] == "." or int(found[1]) > 12 or int(found[3]) > 12:
            return int(found[3]) <= 12
    if len(dates) > 1:  # within one day, the order changes nothing
        date, (index, _) = next(iter(dates.items()))
        raise BadCell(index, f"the date {date} can be read two ways. Set `date_order` to dmy or mdy.")
    return False


def _moment(text: str, day_first: bool) -> datetime:
    text, days = _MIDNIGHT.subn("00", text)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        day_first = day_first and bool(_SHORT_DATE.search(text))
        moment = parser.parse(text, default=NO_DATE, dayfirst=day_first, tzinfos=_offset)
    return moment + days * _DAY if moment.date() != NO_DATE.date() else moment


def _offset(name: str | None, offset: int | None) -> int | None:
    """A zone's name, such as CST, can mean several, so the time stays local. GMT is what follows BST in such a log."""
    return None if name == "GMT" else offset
