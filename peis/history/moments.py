"""Past moments as people type them, in the local time zone."""

import math
import re
import time
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import NamedTuple

from peis.configurator.model.schedule import time_of_day
from peis.errors import Invalid
from peis.ontology import durations

_HELP = 'Write a length of time such as 10m or 2d, or a time such as 23:00, "yesterday 23:00" or "2030-10-28 23:00".'
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_EPOCH = 1e9  # a number from here up is a time, as JSON gives it, and no length
_DAY = re.compile(r"(?:[a-z]{3,9},? )?(\d{4}-\d\d-\d\d)[t, ]*(.*)|((?:last )?[a-z]+)[, ]*(.*)")
_SYNONYMS = {
    r"\bnoon$": "12:00",
    r"\bmidnight$": "00:00",
    r"^an? (?=[a-z]+ ago$)": "1 ",
    r"^(\d.*) (today|yesterday|last [a-z]+)$": r"\2 \1",
}


class Ago(float):
    """A time that was given as a length. It still reaches back that far if the clock has been set since."""


class Moment(NamedTuple):
    """`23:00` stands for that whole minute, and a date for its whole day."""

    first: float
    last: float


def moment(typed: str, now: float | None = None) -> Moment:
    """A time with no day, or with a weekday, is the last one that has begun."""
    now = time.time() if now is None else now
    text = _plain(typed)
    if text == "now":
        return Moment(now, now)
    with suppress(Invalid):
        length = durations.seconds(text.removesuffix(" ago").removeprefix("-"))
        if length > 1e11 or time_of_day(text):  # 23.00 is a time
            raise Invalid(text)
        at = length if length >= _EPOCH and text[-1].isdigit() else Ago(now - length)
        return Moment(at, at)
    with suppress(ValueError, OverflowError, OSError, Invalid):
        if found := _on_a_day(text, now):
            return found
    try:
        at = datetime.fromisoformat(text.upper()).timestamp()
    except (ValueError, OverflowError, OSError):
        raise Invalid(f"{typed!r:.50} is no time. {_HELP}") from None
    return Moment(at, at if "." in text else _end(at + 1))


def instant(typed: str) -> Moment:
    """Read the moment that someone asks about. Whoever writes 23 or 2300 there may well mean the hour."""
    if re.fullmatch(r"([01]?\d|2[0-3])([0-5]\d)?", text := typed.strip()):
        clock = f"{text[:-2]}:{text[-2:]}" if len(text) > 2 else f"{text}:00"
        raise Invalid(f"write {clock} for the time of day, or {text}s for that many seconds ago")
    return moment(typed)


def span(since: str | None, until: str | None, now: float | None = None) -> tuple[float, float]:
    """Return the first and the last time. What is not given is unbounded."""
    first = moment(since, now).first if since else -math.inf
    last = moment(until, now).last if until else math.inf
    if since and until and time_of_day(_plain(until)) and not isinstance(first, Ago):  # as in: from 22:00 until 06:00
        last = moment(until, first).last
        if last < first or not time_of_day(_plain(since)):  # but from 23:00 until 23:00 is that minute
            last = moment(until, first + 86400).last
    if last < first:
        raise Invalid(f"the span ends at {spell(last)}, before it begins at {spell(first)}")
    return first, last


def spell(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(at))


def _plain(typed: str) -> str:
    text = " ".join(typed.lower().split())
    for pattern, usual in _SYNONYMS.items():
        text = re.sub(pattern, usual, text)
    return text


def _on_a_day(text: str, now: float) -> Moment | None:
    found = _DAY.fullmatch(text)
    day, rest = (found[1] or found[3], found[2] or found[4] or "") if found else ("", text)
    clock = time_of_day(rest.removeprefix("at "))
    if not (clock or (day and not rest)):
        return None
    today = date.fromtimestamp(now)
    if day[:1].isdigit():
        days = [date.fromisoformat(day)]
    elif day in ("today", "yesterday"):
        days = [today - timedelta(day == "yesterday")]
    elif day == "last night":
        days = [today - timedelta(clock[0] >= 12)] if clock else []
    else:
        week = [today - timedelta(back) for back in range(day.startswith("last "), 8)]
        day = day.removeprefix("last ")
        days = [each for each in week if not day or (len(day) >= 3 and _WEEKDAYS[each.weekday()].startswith(day))]
    for each in days:
        midnight = datetime(each.year, each.month, each.day)
        if clock:
            first = (midnight + timedelta(hours=clock[0], minutes=clock[1], seconds=clock[2] or 0)).timestamp()
            after = first + (60 if clock[2] is None else 1)
        else:
            first, after = midnight.timestamp(), (midnight + timedelta(1)).timestamp()
        if first <= now or len(days) == 1:
            return Moment(first, _end(after))
    return None


def _end(after: float) -> float:
    return after - 1e-6
