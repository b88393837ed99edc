"""Turns a column of dates, times or counts into seconds. What is ambiguous is refused, never guessed."""

import functools
import math
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, time, timedelta, tzinfo
from typing import Any

from dateutil import parser

from peis_components.tables.cells import BadCell, is_bare_number, numbers
from peis_components.tables.packed import Packed, batches
from peis_components.tables.summer_time import NO_DATE, Clock, Source

_UNITS = {"d": 86400, "h": 3600, "min": 60, "s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_EPOCH = datetime(1970, 1, 1)
_DAY = timedelta(days=1)
_SHORT_DATE = re.compile(r"(?<![\d:.,/-])(\d{1,2})([./-])(\d{1,2})\2\d{2,4}")
_DOTTED = re.compile(r"(\d{1,2})\.(\d\d)\.(\d\d)([.,]\d+| ?[ap]\.?m\.?)?", re.IGNORECASE)
_COMPACT = re.compile(r"((?:19|20)\d{6})[ _-]?(\d{6}(?:\.\d+)?)")
_MIDNIGHT = re.compile(r"(?<![\d:])24(?=:00(?!:(?!00)))")
_ISO = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?")
_PLAIN = re.compile(
    r"(\d{1,4}[./-]\d\d?[./-]\d{1,4}) (\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?)(?: ?([ap])m)?", re.ASCII | re.IGNORECASE
)
_ZEROS = str.maketrans("123456789", "0" * 9)
_DATE = r"(?<![\d.:+-])(?:\d{1,4}[./-](?:\d\d?|[a-z]{3})[./-]\d{1,4}\.?|\d{8}|\d{4}|[a-z]{3} \d\d?)"  # or how it ends
# Spellings that the parsers refuse or, worse, take for something else. None tells one digit from another.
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


def is_newest_first(times: Iterable[Any]) -> bool:
    on = back = 0
    run: list[Any] = []
    for batch in batches(times):
        run = run[-1:] + batch
        on += sum(map(operator.lt, run, run[1:]))
        back += sum(map(operator.gt, run, run[1:]))
    return back > max(1, on)


def seconds(
    cells: Sequence[Any],
    sources: Callable[[], Sequence[Source]],
    unit: str | None,
    order: str | None,
    decimal: str | None,
    zone: tzinfo | None,
) -> Sequence[float]:
    """`sources` says which sensor each row is from, and `zone` where a time with no offset was written."""
    texts = cells
    if not unit and _COMPACT.fullmatch(str(cells[0])):
        texts = Packed(_COMPACT.sub(r"\1T\2", str(cell)) for cell in cells)
    elif is_bare_number(cells[0]) and not re.match(r"\d+\.\d\d?\.", str(cells[0])):
        counts = Packed(count for count, _ in numbers(cells, decimal))
        if unit == "d" and 30_000 < min(counts) <= max(counts) < 60_000:
            days = Packed(_SPREADSHEET_EPOCH + timedelta(seconds=round(count * 86400, 3)) for count in counts)
            return _on_one_scale(days, sources, zone)
        scale = _UNITS[unit] if unit else _scale(counts)
        return counts if scale == 1 else Packed(count * scale for count in counts)
    elif _are_dotted_times(cells, order):
        texts = Packed(str(cell).replace(".", ":", 2) for cell in cells)
    day_first = order == "dmy" if order else _is_day_first(texts)
    moments = Packed[datetime]()
    for batch in batches(map(str, texts)):
        try:
            moments.extend(_moments(_usual(batch), day_first))
        except BadCell as error:
            index = len(moments) + error.index
            raise BadCell(index, f"{cells[index]!r} is not a time") from None
    return _on_one_scale(moments, sources, zone)


def _on_one_scale(
    moments: Sequence[datetime], sources: Callable[[], Sequence[Source]], zone: tzinfo | None
) -> Sequence[float]:
    if all(each.tzinfo and each.year != NO_DATE.year for each in moments):
        return Packed(map(datetime.timestamp, moments))
    if not is_newest_first(each.replace(tzinfo=None) if each.tzinfo else each for each in moments):
        return _timestamps(moments, sources, zone)
    try:
        return Packed(reversed(_timestamps(Packed(reversed(moments)), lambda: Packed(reversed(sources())), zone)))
    except BadCell as error:
        raise BadCell(len(moments) - 1 - error.index, str(error)) from None


def _timestamps(
    moments: Sequence[datetime], sources: Callable[[], Sequence[Source]], zone: tzinfo | None
) -> Sequence[float]:
    """The moments are in the order in which they were written."""
    if NO_DATE.year in map(operator.attrgetter("year"), moments):
        moments = Packed(_across_midnights(moments))
    clock = Clock(moments, sources)
    clock.refuse_changes(zone)
    if not zone:
        return Packed(each.timestamp() if each.tzinfo else (each - _EPOCH).total_seconds() for each in moments)
    later = set(clock.second_time_round(zone))
    return Packed(
        each.replace(tzinfo=each.tzinfo or zone, fold=row in later).timestamp() for row, each in enumerate(moments)
    )


def _across_midnights(moments: Iterable[datetime]) -> Iterator[datetime]:
    earlier, midnights = None, 0
    for moment in moments:
        if earlier and moment.date() == NO_DATE.date():
            back = earlier.replace(tzinfo=None) - moment.replace(tzinfo=None) - midnights * _DAY
            midnights += back > _DAY / 2
            moment += midnights * _DAY
        earlier = moment
        yield moment


def _scale(counts: Sequence[float]) -> float:
    """Seconds, unless the numbers can only be a finer count since 1970."""
    least, most = min(counts), max(counts)
    if 30_000 < least <= most < 60_000 or 1.9e13 < least <= most < 2.2e13:
        raise BadCell(0, f"the time {counts[0]:f} may be a date, not a count of seconds. Set `time_unit`.")
    return 1000.0 ** -max(0, math.floor(math.log(max(1, least) / 1e8, 1000)))


def _are_dotted_times(cells: Sequence[Any], order: str | None) -> bool:
    """10.05.01 is also a date. The whole column tells: by values that only one can have, or by what ticks."""
    has_suffix, may_be_dates, earlier = False, True, None
    days = seconds = steps = 0
    for cell in cells:
        if not (found := _DOTTED.fullmatch(str(cell))):
            return False
        fields = first, second, third = int(found[1]), int(found[2]), int(found[3])
        if first > 24 or third > 59:
            return False
        has_suffix |= bool(found[4])
        may_be_dates &= first > 0 and 1 <= second <= 12
        if earlier and earlier != fields:
            steps += 1
            days += earlier[0] != first
            seconds += earlier[2] != third
        earlier = fields
    if order or has_suffix:
        return has_suffix
    if not may_be_dates:
        return True
    if steps and days == seconds:
        raise BadCell(0, f"{cells[0]} may be a date or a time. Set `date_order`, or write times with colons.")
    return seconds > days


def _shapes(texts: list[str]) -> set[str]:
    """Return how they are spelt, with 0 for every digit. A log has many times, and few shapes."""
    return set("\0".join(texts).translate(_ZEROS).split("\0"))


@functools.lru_cache(256)  # the sensors of one moment come together
def _respelt(text: str) -> str:
    for pattern, replacement in () if _ISO.fullmatch(text) else _RESPELLINGS:
        text = pattern.sub(replacement, text)
    return text


def _usual(texts: list[str]) -> list[str]:
    return texts if all(shape == _respelt(shape) for shape in _shapes(texts)) else list(map(_respelt, texts))


def _is_day_first(cells: Iterable[Any]) -> bool:
    dates: dict[str, int] = {}
    start = 0
    for batch in batches(map(str, cells)):
        has_dates = any(_SHORT_DATE.search(_respelt(shape)) for shape in _shapes(batch))
        for index, text in enumerate(_usual(batch) if has_dates else (), start):
            if found := _SHORT_DATE.search(text):
                if found[2] == "." or int(found[1]) > 12 or int(found[3]) > 12:
                    return int(found[3]) <= 12
                dates[found[0]] = index
        start += len(batch)
    if len(dates) > 1:  # within one day, the order changes nothing
        date, index = next(iter(dates.items()))
        raise BadCell(index, f"the date {date} can be read two ways. Set `date_order` to dmy or mdy.")
    return False


def _moments(texts: list[str], day_first: bool) -> list[datetime]:
    with suppress(ValueError):
        return list(map(datetime.fromisoformat, texts))
    moments: list[datetime] = []
    try:
        for text in texts:
            moments.append(_moment(text, day_first))
    except (ValueError, OverflowError):
        raise BadCell(len(moments), "not a time") from None
    return moments


@functools.lru_cache(64)
def _moment(text: str, day_first: bool) -> datetime:
    text, days = _MIDNIGHT.subn("00", text) if "24:00" in text else (text, 0)
    if plain := _PLAIN.fullmatch(text):  # the parser is slow, so it reads each date once
        date, hour, rest, half = plain.groups()
        moment = datetime.combine(_parsed(f"{date} 00:00", day_first), time.fromisoformat(_hour(hour, half) + rest))
    else:
        moment = _parsed(text, day_first)
    return moment + days * _DAY if days and moment.date() != NO_DATE.date() else moment


@functools.cache
def _hour(hour: str, half: str | None) -> str:
    """Return two digits. `half` is the first letter of am or pm."""
    if half and int(hour) > 12:
        raise ValueError
    return f"{int(hour) % 12 + 12 * (half in 'pP') if half else int(hour):02}"


@functools.lru_cache(64)
def _parsed(text: str, day_first: bool) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    day_first = day_first and bool(_SHORT_DATE.search(text))
    return parser.parse(text, default=NO_DATE, dayfirst=day_first, tzinfos=_offset)


def _offset(name: str | None, offset: int | None) -> int | None:
    """A zone's name, such as CST, can mean several, so the time stays local. GMT is what follows BST in such a log."""
    return None if name == "GMT" else offset
