"""What each tool affords, drawn as in Stoytchev's figure 6, and which tool the robot chooses."""

import cmath
from collections.abc import Iterator
from typing import Any

from peis.panels import Card, Colour, Dot, Figure, Item, Label, Panel, Polyline, Row, Source
from peis_components.panels.learning import LEARNING

_DIRECTIONS = "extend", "contract", "left", "right"
_INCHES = 2, 5
_SIDE, _TITLE, _GAP = 132, 22, 8  # of one graph
_HEAD = 3.5
_CAPTION = (
    "An arrow starts where the puck lay, seen from the wrist, which is the dot. It shows how the puck then moved."
    " A red one has failed in half of its tries or more. Each graph is {:.2f} m across."
)


def _tables(source: Source) -> Iterator[Item]:
    tries, tables = source.value["tries"], source.read("rows") or {}
    ends = [(x + dx, y + dy) for rows in tables.values() for (x, y), (dx, dy) in map(_way, rows)]
    across = max([0.7, *(max(2.1 * abs(x), 1.15 * y) for x, y in ends)])
    for tool, rows in tables.items():
        doubted = sum(not _is_trusted(row) for row in rows)
        note = f"{tries.get(tool, 0):,} tries · {len(rows):,} affordances · {doubted:,} in doubt"
        yield Card(tool, note, figures=[_graphs(rows, across)])


def _graphs(rows: list[dict[str, Any]], across: float) -> Figure:
    marks: list[Dot | Polyline | Label] = []
    for line, inches in enumerate(_INCHES):
        for column, direction in enumerate(_DIRECTIONS):
            left, top = 1 + column * (_SIDE + _GAP), _TITLE + line * (_SIDE + _TITLE)
            right, bottom = left + _SIDE, top + _SIDE
            wrist = complex(left + _SIDE / 2, bottom - _SIDE / 12)
            marks += [
                Label((left, top - 5), f"{direction} {inches} in"),
                Polyline([(left, top), (right, top), (right, bottom), (left, bottom), (left, top)], "faint"),
                Dot((wrist.real, wrist.imag), "muted", "the wrist"),
            ]
            marks += [_arrow(row, wrist, _SIDE / across) for row in rows if row["stroke"] == f"{direction}-{inches}"]
    return Figure(4 * (_SIDE + _GAP), 2 * (_SIDE + _TITLE) + 2, marks, _CAPTION.format(across))


def _arrow(row: dict[str, Any], wrist: complex, scale: float) -> Polyline:
    offset, movement = (scale * complex(x, -y) for x, y in _way(row))
    tip = wrist + offset + movement
    one, other = (tip - cmath.rect(_HEAD, cmath.phase(movement) + turn) for turn in (0.5, -0.5))
    colour: Colour = "accent" if _is_trusted(row) else "bad"
    return Polyline([(each.real, each.imag) for each in (wrist + offset, tip, one, tip, other)], colour)


def _way(row: dict[str, Any]) -> tuple[Any, Any]:
    return row["offset"], row["movement"]


def _is_trusted(row: dict[str, Any]) -> bool:
    return bool(2 * row["succeeded"] > row["used"])


def _choice(source: Source) -> Iterator[Item]:
    if not (choice := source.read("choice")):
        return
    rows = []
    for tool, worth in choice["worths"].items():
        if tool == choice["tool"]:
            rows.append(Row(f"{tool} (chosen)", f"{worth:.2f}", "accent", strong=True))
        elif worth is None:
            rows.append(Row(f"{tool} affords no way to the goal", "none", "muted"))
        else:
            rows.append(Row(tool, f"{worth:.2f}"))
    rows.append(Row("The number is a plan's chance of getting to the goal, less a little for each move."))
    yield Card("Which tool", "the puck is at the goal" if source.value else f"move {choice['moves'] + 1}", rows)


PANELS = [Panel("Fetching", _choice, [LEARNING]), Panel("ToolTable", _tables, [LEARNING], lasts=True)]
