"""Lengths of time as people write them."""

import math
import re
from typing import Annotated, Any

from msgspec import Meta

from peis.errors import Invalid

Duration = Annotated[float, Meta(ge=0, description="Seconds, or a length of time such as 90s, 10m, 12h or 90d.")]
"""Annotate a setting with this to have it in seconds, though it may be written as `90s`, `10m`, `12h` or `90d`."""

_UNITS = {
    0.001: "ms",
    1: "s sec secs second seconds",
    60: "m min mins minute minutes",
    3600: "h hr hrs hour hours",
    86400: "d day days",
    604800: "w week weeks",
}
_SECONDS = {word: size for size, words in _UNITS.items() for word in words.split()}
_PART = re.compile(r"(\d+(?:\.\d+)?|\.\d+)\s*([a-z]+)\s*")


def seconds(given: Any) -> float:
    """Read a number of seconds, or one or more numbers with units, as in `1h30m`."""
    text = str(given).strip().lower()
    parts = _PART.findall(text) if len(text) < 100 else []
    if parts and not _PART.sub("", text) and all(unit in _SECONDS for _, unit in parts):
        return sum(float(number) * _SECONDS[unit] for number, unit in parts)
    try:
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise Invalid(f"{given!r:.40} is no length of time. Write seconds, or one such as 90s, 10m, 12h or 90d.")


def spell(length: float) -> str:
    unit = next((unit for unit in "dhm" if length >= _SECONDS[unit] and not length % _SECONDS[unit]), "s")
    return f"{length / _SECONDS[unit]:g}{unit}"
