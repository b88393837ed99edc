"""Dates and durations. Local time is that of the bridge's host."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from peis_devices.template_sandbox.defaults import NO_DEFAULT, with_default

_UNITS = {"year": 365 * 86400, "month": 30 * 86400, "day": 86400, "hour": 3600, "minute": 60, "second": 1}
_NUMBER = r"\d+(?:\.\d+)?"
_DURATIONS = (
    rf"(?:(?P<days>-?\d+) (?:days?,? )?)?(?P<sign>-)?(?:(?:(?P<hours>\d+):)?(?P<minutes>\d+):)?(?P<seconds>{_NUMBER})",
    rf"(?P<sign>-)?P(?:(?P<days>{_NUMBER})D)?"
    rf"(?:T(?:(?P<hours>{_NUMBER})H)?(?:(?P<minutes>{_NUMBER})M)?(?:(?P<seconds>{_NUMBER})S)?)?",
    r"(?P<sign>-)?(?P<days>\d+) days?",
)


def _now() -> datetime:
    return datetime.now().astimezone()


def _today_at(time_str: str = "0:0") -> datetime:
    hour, minute, *second = map(int, time_str.split(":"))
    return datetime.combine(date.today(), time(hour, minute, sum(second))).astimezone()


def _as_datetime(value: Any, default: Any = NO_DEFAULT) -> Any:
    if isinstance(value, date):
        return value if isinstance(value, datetime) else datetime.combine(value, time())
    with suppress(TypeError, ValueError):
        return datetime.fromtimestamp(float(value), UTC)
    if default is NO_DEFAULT and isinstance(value, str):
        default = None
    return with_default(lambda text: datetime.fromisoformat(text))(value, default=default)


def _as_timedelta(value: str) -> timedelta | None:
    for pattern in _DURATIONS:
        if found := re.fullmatch(pattern, value):
            parts = found.groupdict()
            sign = -1 if parts.pop("sign") else 1
            return sign * timedelta(**{unit: float(count) for unit, count in parts.items() if count})
    return None


def _formatted(value: float, date_format: str = "%Y-%m-%d %H:%M:%S", local: bool = True) -> str:
    return datetime.fromtimestamp(value, UTC).astimezone(None if local else UTC).strftime(date_format)


def _in_words(value: Any, precision: int = 1) -> Any:
    """Give as many units as `precision` says, and round the last."""
    if not isinstance(value, timedelta):
        return value
    seconds = round(abs(value.total_seconds()))
    if 0 < precision <= len(exact := _counts(seconds)):
        last = _UNITS[list(exact)[precision - 1]]
        rest = seconds - sum(_UNITS[unit] * count for unit, count in list(exact.items())[: precision - 1])
        seconds += round(rest / last) * last - rest
    counts = list(_counts(seconds).items())[: precision or None]
    return " ".join(f"{count} {unit}{'' if count == 1 else 's'}" for unit, count in counts) or "0 seconds"


def _counts(seconds: int) -> dict[str, int]:
    counts = {}
    for unit, length in _UNITS.items():
        counts[unit], seconds = divmod(seconds, length)
    return {unit: count for unit, count in counts.items() if count}


def _since(value: Any, precision: int = 1) -> Any:
    is_past = isinstance(value, datetime) and value.astimezone() <= _now()
    return _in_words(_now() - value.astimezone(), precision) if is_past else value


def _until(value: Any, precision: int = 1) -> Any:
    is_ahead = isinstance(value, datetime) and value.astimezone() >= _now()
    return _in_words(value.astimezone() - _now(), precision) if is_ahead else value


_BOTH: dict[str, Any] = {
    "as_datetime": _as_datetime,
    "as_local": lambda value: value.astimezone(),
    "as_timedelta": _as_timedelta,
    "as_timestamp": with_default(lambda value: datetime.fromisoformat(str(value)).timestamp()),
    "today_at": _today_at,
    "timedelta_string": _in_words,
    "relative_time": _since,
    "time_since": _since,
    "time_until": _until,
}
FUNCTIONS = _BOTH | {
    "now": _now,
    "utcnow": lambda: datetime.now(UTC),
    "timedelta": timedelta,
    "strptime": with_default(lambda string, fmt: datetime.strptime(string, fmt)),
}
FILTERS = _BOTH | {
    "timestamp_custom": with_default(_formatted),
    "timestamp_local": with_default(lambda value: datetime.fromtimestamp(value, UTC).astimezone().isoformat()),
    "timestamp_utc": with_default(lambda value: datetime.fromtimestamp(value, UTC).isoformat()),
}
TESTS: dict[str, Any] = {"datetime": lambda value: isinstance(value, datetime)}
