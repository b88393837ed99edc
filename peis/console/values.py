"""Tuples as rows: the value with its unit and age, a plot of a number, and a picture of an image."""

import itertools
import math
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from peis.console.pictures import picture, pixels_of
from peis.console.text import brief, plain
from peis.console.widgets import STATIC, Drawing
from peis.ontology.functionality import Port
from peis.operate.overview import Overview
from peis.reasons import duration
from peis.runtime.member.subscription import Tuple

_SAMPLES = 300
_SPARK = 30
_UNKNOWN_PACE = 600.0  # seconds after which an output looks stale, if nothing better is known
_THUMBNAILS = 1.0  # seconds between them


class Rows(Drawing, component=STATIC / "rows.js"):
    pass


@dataclass
class _Past:
    update: Tuple | None = None
    samples: deque[tuple[float, float | None]] = field(default_factory=lambda: deque(maxlen=_SAMPLES))
    text: str = ""
    thumbnail: tuple[float, Tuple | None, str] = (-math.inf, None, "")


class Values:
    """Remembers the recent past of the tuples that are on screen, and of no others."""

    def __init__(self, overview: Overview) -> None:
        self._overview = overview
        self._pasts: dict[str, _Past] = {}

    def rows(self, updates: list[Tuple]) -> dict[str, dict[str, Any]]:
        overview = self._overview
        adverts, ontology, now = overview.adverts(), overview.ontology(), overview.me.node.now()
        limits: dict[str, float] = {}
        for link in overview.links():
            name, _, key = link.input.partition("/")
            for port in adverts[name].functionality.inputs if name in adverts else ():
                if port.key == key and port.max_age:
                    limits[link.source] = min(port.max_age, limits.get(link.source, math.inf))
        self._pasts = {update.address: self._pasts.get(update.address) or _Past() for update in updates}
        rows = {}
        for update in updates:
            past = self._note(update, now)
            outputs = adverts[update.owner].functionality.outputs if update.owner in adverts else ()
            port = next((port for port in outputs if port.key == update.key), Port("", ""))
            rows[update.address] = {
                "address": update.address,
                "key": plain(update.key),
                "type": f"{port.type} event" if update.is_event else port.type,
                "value": past.text,
                "unit": port.unit(ontology) if isinstance(update.value, int | float) else "",
                "age": "now" if update.age < 1 else duration(update.age),
                "stale": update.is_state
                and update.age > limits.get(update.address, _usual_limit(past, bool(port.type))),
                "spark": _spark([number for _, number in past.samples if number is not None][-_SPARK:]),
                "picture": past.thumbnail[2],
            }
        return rows

    def series(self, address: str) -> list[tuple[float, float]]:
        """Return seconds from now, and numbers."""
        now, samples = self._overview.me.node.now(), self._pasts[address].samples if address in self._pasts else ()
        return [(round(at - now, 1), number) for at, number in samples if number is not None]

    def _note(self, update: Tuple, now: float) -> _Past:
        past, value = self._pasts[update.address], update.value
        if update is not past.update:
            is_number = isinstance(value, int | float) and math.isfinite(value)
            past.update = update
            past.text = brief(value, 160)
            past.samples.append((now - update.age, float(value) if is_number else None))
        if update is not past.thumbnail[1] and now >= past.thumbnail[0] + _THUMBNAILS:
            pixels = pixels_of(value)
            past.thumbnail = now, update, "" if pixels is None else picture(pixels, 128)
        return past


def _usual_limit(past: _Past, is_output: bool) -> float:
    """A value that has come at a steady pace is stale after five of its periods. A setting never is."""
    recent = [at for at, _ in past.samples][-10:]
    if len(recent) < 4:
        return _UNKNOWN_PACE if is_output else math.inf
    gaps = sorted(later - earlier for earlier, later in itertools.pairwise(recent))
    return max(2.0, 5 * gaps[-2])  # one long pause is no pace


def _spark(numbers: list[float]) -> str:
    if len(numbers) < 3:
        return ""
    low, span = min(numbers) / 2, max(numbers) / 2 - min(numbers) / 2  # halved, so that the span cannot overflow
    heights = [(each / 2 - low) / span if span else 0.5 for each in numbers]
    return " ".join(
        f"{1 + 90 * index / (len(heights) - 1):.0f},{20 - 18 * height:.0f}" for index, height in enumerate(heights)
    )
