"""A panel's items as the plain values that the browser gets. Anything of the wrong shape raises here."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from peis.console import shapes
from peis.errors import Invalid
from peis.operate.text import as_json
from peis.panels import Area, Box, Button, Card, Colour, Dot, Figure, Item, Label, Point, Polyline, Ring, Row

_ITEMS = 200  # of one output
_ROWS = 40  # of one card, and its figures, and the buttons of one row
_MARKS = 5000  # of one figure, and the points of one line
_TEXT = 2000

_THEME = {
    "ink": "ink",
    "muted": "muted",
    "faint": "line",
    "accent": "accent",
    "good": "good",
    "warning": "wait",
    "bad": "bad",
    "unsure": "view",
}

Facts = dict[str, Any]


@dataclass
class Sheet:
    cards: list[Facts] = field(default_factory=list)
    boxes: list[Facts] = field(default_factory=list)
    rings: list[Facts] = field(default_factory=list)
    areas: list[Facts] = field(default_factory=list)
    legend: dict[str, str] = field(default_factory=dict)  # a colour for each meaning
    calls: dict[str, tuple[str, Any]] = field(default_factory=dict)  # each button's address and arguments

    def add(self, other: "Sheet") -> None:
        self.cards += other.cards
        self.boxes += other.boxes
        self.rings += other.rings
        self.areas += other.areas
        self.legend |= other.legend
        self.calls |= other.calls


def sheet_of(owner: str, items: Iterable[Item]) -> Sheet:
    sheet = Sheet()
    for item in itertools.islice(items, _ITEMS):
        match item:
            case Card():
                sheet.cards.append(_card(owner, item, sheet))
            case Box():
                sheet.boxes.append(_box(item))
            case Ring():
                colour = _colour(item.colour)
                sheet.rings.append({**shapes.place(item.centre), "colour": colour, "dashed": bool(item.dashed)})
                sheet.legend[_text(item.meaning)] = colour
            case Area():
                colour_and_alpha = (*_levels(item.colour), round(255 * item.opacity))
                sheet.areas.append(shapes.area(item.grid, colour_and_alpha))
                sheet.legend[_text(item.meaning)] = "#" + bytes(colour_and_alpha).hex()
            case _:
                raise Invalid(f"it must yield a Card, Box, Ring or Area, not {item!r:.60}")
    sheet.legend.pop("", None)
    return sheet


def _card(owner: str, card: Card, sheet: Sheet) -> Facts:
    return {
        "owner": owner,
        "title": _text(card.title),
        "note": _text(card.note),
        "rows": [_row(owner, row, sheet) for row in card.rows[:_ROWS]],
        "figures": [_figure(figure) for figure in card.figures[:_ROWS]],
    }


def _row(owner: str, row: Row, sheet: Sheet) -> Facts:
    return {
        "text": _text(row.text),
        "label": _text(row.label),
        "colour": _colour(row.colour),
        "strong": bool(row.strong),
        "buttons": [_button(owner, button, sheet) for button in row.buttons[:_ROWS]],
    }


def _button(owner: str, button: Button, sheet: Sheet) -> Facts:
    """A button is known by what it does, so a click that comes after the card has changed cannot do another thing."""
    call = f"{owner}/{button.action}", dict(button.arguments)
    identity = as_json(call).decode()
    sheet.calls[identity] = call
    return {"id": identity, "label": _text(button.label), "primary": bool(button.primary)}


def _figure(figure: Figure) -> Facts:
    lines, dots, labels = [], [], []
    for mark in figure.marks[:_MARKS]:
        match mark:
            case Polyline():
                points = " ".join("{:g},{:g}".format(*_point(each)) for each in mark.points[:_MARKS])
                looks = {"colour": _colour(mark.colour), "width": float(mark.width), "opacity": float(mark.opacity)}
                lines.append({"points": points, **looks})
            case Dot():
                dots.append({"at": _point(mark.at), "colour": _colour(mark.colour), "hint": _text(mark.hint)})
            case Label():
                labels.append({"at": _point(mark.at), "text": _text(mark.text), "align": _text(mark.align)})
            case _:
                raise Invalid(f"a figure's marks are Dot, Polyline and Label, not {mark!r:.60}")
    return {"size": _point((figure.width, figure.height)), "lines": lines, "dots": dots, "labels": labels}


def _box(box: Box) -> Facts:
    width, height = np.abs(shapes.on_screen([box.size])[0])
    return {
        **shapes.place(box.centre),
        "width": round(width),
        "height": round(height),
        "turn": shapes.turn(box.heading),
        "colour": _colour(box.colour),
        "label": _text(box.label),
        "opens": _text(box.opens),
        "faded": bool(box.faded),
    }


def _point(point: Point) -> list[float]:
    x, y = map(float, point)
    if not (math.isfinite(x) and math.isfinite(y)):
        raise Invalid(f"{x}, {y} is not a point")
    return [round(x, 1), round(y, 1)]


def _colour(colour: Colour) -> str:
    if not isinstance(colour, str):
        return "#" + bytes(_levels(colour)).hex()
    if colour not in _THEME:
        raise Invalid(f'unknown colour "{colour:.60}". Give red, green and blue, or one of: {", ".join(_THEME)}.')
    return f"var(--{_THEME[colour]})"


def _levels(colour: Iterable[float]) -> tuple[int, int, int]:
    red, green, blue = (min(255, max(0, int(level))) for level in colour)
    return red, green, blue


def _text(value: object) -> str:
    return str(value)[:_TEXT].encode(errors="replace").decode()
