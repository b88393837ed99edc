"""A panel's items as the plain values that the browser gets. Anything of the wrong shape raises here."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from peis.console import shapes
from peis.console.pictures import picture, pixels_of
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
    legend: dict[tuple[str, str], Facts] = field(default_factory=dict)  # by meaning and shape
    calls: dict[str, tuple[str, Any]] = field(default_factory=dict)  # each button's address and arguments

    def add(self, other: "Sheet") -> None:
        self.cards += other.cards
        self.boxes += other.boxes
        self.rings += other.rings
        self.areas += other.areas
        self.calls |= other.calls
        for entry in other.legend.values():
            self.explain(entry["meaning"], entry["shape"], entry["colour"], *entry["owners"])

    def explain(self, meaning: str, shape: str, colour: str, *owners: str) -> None:
        """Add to the legend. Things of one meaning and many colours get an entry of no colour."""
        if meaning:
            known = self.legend.get((meaning, shape), {"colour": colour, "owners": []})
            colour = colour if colour == known["colour"] else _colour("faint")
            everyone = sorted({*known["owners"], *owners})
            self.legend[meaning, shape] = {"meaning": meaning, "shape": shape, "colour": colour, "owners": everyone}


def sheet_of(address: str, items: Iterable[Item]) -> Sheet:
    """Take what a panel has drawn for the output at an address."""
    sheet, owner = Sheet(), address.partition("/")[0]
    for item in itertools.islice(items, _ITEMS):
        match item:
            case Card():
                sheet.cards.append(_card(owner, item, sheet))
            case Box():
                sheet.boxes.append(_thing(address, item, item.label) | _box(item))
                sheet.explain(_text(item.meaning), "box", _colour(item.colour), owner)
            case Ring():
                sheet.rings.append(_thing(address, item, "") | {"dashed": bool(item.dashed)})
                sheet.explain(
                    _text(item.meaning), "dashed-ring" if item.dashed else "solid-ring", _colour(item.colour), owner
                )
            case Area():
                colour_and_alpha = (*_levels(item.colour), round(255 * item.opacity))
                if cells := shapes.area(item.grid, colour_and_alpha):
                    sheet.areas.append({"source": address, "picture": cells})
                    sheet.explain(_text(item.meaning), "area", "#" + bytes(colour_and_alpha).hex(), owner)
            case _:
                raise Invalid(f"it must yield a Card, Box, Ring or Area, not {item!r:.60}")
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
        "title": _text(row.title),
        "mark": "" if row.mark is None else _colour(row.mark),
        "picture": "" if (pixels := pixels_of(row.picture)) is None else picture(pixels, 128),
        "buttons": [_button(owner, button, sheet) for button in row.buttons[:_ROWS]],
    }


def _button(owner: str, button: Button, sheet: Sheet) -> Facts:
    """A button is known by what it does, so a click that comes after the card has changed cannot do another thing."""
    call = f"{owner}/{button.action}", dict(button.arguments)
    identity = as_json(call).decode()
    sheet.calls[identity] = call
    typed = {_text(name): _text(caption) for name, caption in itertools.islice(button.typed.items(), _ROWS)}
    return {"id": identity, "label": _text(button.label), "primary": bool(button.primary), "typed": typed}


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
    size = _point((figure.width, figure.height))
    return {"size": size, "caption": _text(figure.caption), "lines": lines, "dots": dots, "labels": labels}


def _thing(address: str, shape: Box | Ring, label: str) -> Facts:
    """Return what a box and a ring have in common."""
    place, owner = shapes.place(shape.centre), address.partition("/")[0]
    details = [(_text(name), _text(text)) for name, text in itertools.islice(shape.details.items(), _ROWS)]
    return place | {
        "source": address,
        "owner": owner,
        "colour": _colour(shape.colour),
        "title": _text(shape.title or label or shape.meaning or f"a shape from {owner}"),
        "details": [("Place", f"{place['x'] / 100:.2f}, {-place['y'] / 100:.2f} m"), *details],
    }


def _box(box: Box) -> Facts:
    width, height = np.abs(shapes.on_screen([box.size])[0])
    return {
        "width": round(width),
        "height": round(height),
        "turn": shapes.turn(box.heading),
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
