"""The moments at which a task with `at` is due, by the local clock."""

import functools
import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from cronsim import CronSim, CronSimError

from peis.errors import Invalid

_TIME = re.compile(r"(\d{1,2})(?:[:.](\d\d))?(?::(\d\d))?\s*(?:([ap])\.?m\.?)?", re.I)
_HELP = 'Write a local time such as "23:00", or a cron line such as "0 7 * * mon-fri".'


def time_of_day(text: str) -> tuple[int, int, int | None] | None:
    """Read the hour, the minute and any second of a time such as `23:00` or `7 pm`."""
    if not ((found := _TIME.fullmatch(text)) and (found[2] or found[4])):
        return None
    hour, half = int(found[1]), (found[4] or "").lower()
    if half and not 1 <= hour <= 12:
        return None
    hour = hour % 12 + 12 * (half == "p") if half else hour
    minute, second = int(found[2] or 0), int(found[3]) if found[3] else None
    return (hour, minute, second) if hour < 24 and minute < 60 and (second or 0) < 60 else None


@functools.lru_cache(1024)
def cron_line(at: str) -> str:
    """Return a local time or a cron line as the latter, or raise."""
    line = at.strip()
    if clock := time_of_day(line):
        line = f"{clock[2] or 0} {clock[1]} {clock[0]} * * *"
    try:
        next(CronSim(line, datetime(2000, 1, 1)))
    except (CronSimError, StopIteration) as error:
        cause = f" ({str(error).lower()})" if len(line.split()) >= 5 and str(error) else ""
        raise Invalid(f'"{at}" is no time to start at{cause}. {_HELP}') from None
    return line


def following(at: str, moment: float) -> float:
    """A time that the clocks skip comes an hour later by the new ones. One that they repeat comes once."""
    return next(each for each in _moments(at, moment, reverse=False) if each > moment)


def latest(at: str, moment: float) -> float:
    """Return the last time that it was due, which may be this very moment."""
    due = next((each for each in _moments(at, moment, reverse=True) if each <= moment), 0.0)
    while (then := following(at, due)) <= moment:  # forwards, so that the two agree around a change of the clocks
        due = then
    return due


def spell(moment: float) -> str:
    return datetime.fromtimestamp(moment).strftime("%a %Y-%m-%d %H:%M:%S").removesuffix(":00")


def _moments(at: str, start: float, reverse: bool) -> Iterator[float]:
    line, local = cron_line(at), datetime.fromtimestamp(start)
    if line.split()[-4] == "*":  # what is due every hour keeps its pace while the clocks change
        local = local.astimezone()
    else:  # from early enough for a time that was skipped
        local = local.replace(fold=0) - (timedelta() if reverse else timedelta(hours=1))
    for each in CronSim(line, local, reverse=reverse):
        yield each.timestamp()
