"""A map of signals, the groups in it, who follows whom, and the rooms that it suggests."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from peis.panels import Card, Colour, Dot, Figure, Item, Label, Page, Panel, Polyline, Row, Source

SIGNALS = Page("Signals", icon="scatter_plot", advice="A signal-map shows its map here once it has 50 samples.")

_WIDTH, _HEIGHT, _MARGIN = 460, 400, 24
_LETTER, _LINE = 7.5, 16  # the most room that a label's text takes
_LINES = 80  # links that are drawn
_ROWS = 10
_PALETTE = ["3b7be8", "e8833a", "2fae6e", "d94f8a", "8e63d9", "c9b020", "22b3c4", "8a6a4f"]


def _map(source: Source) -> Iterator[Item]:
    value = source.value
    colours: dict[str, Colour] = {
        name: tuple(bytes.fromhex(_PALETTE[number % len(_PALETTE)]))
        for number, group in enumerate(value["groups"])
        for name in group
    }
    note = f"{source.owner}, over {_duration(value['span'])}"
    yield Card("Map of signals", note, figures=[_figure(value, colours)] if value["signals"] else [])
    groups = [Row(", ".join(group), mark=colours[group[0]]) for group in value["groups"]]
    alone = [each["name"] for each in value["signals"] if each["name"] not in colours]
    rest = {"In no group": alone, "Too few changes to tell": value["still"]}
    others = [Row(", ".join(names), title=title, mark="muted") for title, names in rest.items() if names]
    yield Card("What goes together", rows=[*groups, *others])
    if following := _following(value["links"]):
        yield Card("Who follows whom", rows=following[:_ROWS])
    if value["suggestions"]:
        rows = [
            Row(f"It goes with {each['like']}.", title=f"{each['signal']} may be in {each['room']}")
            for each in value["suggestions"]
        ]
        yield Card("Suggested rooms", rows=rows)


def _following(links: list[dict[str, Any]]) -> list[Row]:
    """Give each follower's strongest link."""
    strongest: dict[str, dict[str, Any]] = {}
    for link in links:
        if link["delay"]:
            strongest.setdefault(link["follower"], link)
    return [Row(f"{name} follows {it['leader']} by {_duration(it['delay'])}") for name, it in strongest.items()]


def _figure(value: dict[str, Any], colours: dict[str, Colour]) -> Figure:
    points, size = np.array([each["place"] for each in value["signals"]]), np.array([_WIDTH, _HEIGHT])
    scale = ((size - 2 * _MARGIN) / np.maximum(np.ptp(points, axis=0), 0.3)).min()
    points = size / 2 + (points - (points.min(axis=0) + points.max(axis=0)) / 2) * scale
    places = {each["name"]: point for each, point in zip(value["signals"], points.tolist(), strict=True)}
    lines = [
        Polyline([places[it["leader"]], places[it["follower"]]], "muted", opacity=min(1, 0.15 + it["strength"]))
        for it in value["links"][:_LINES]
    ]
    dots = [Dot(place, colours.get(name, "muted"), name) for name, place in places.items()]
    caption = "The more two signals tell of each other, the nearer they are. Lines join those that are linked."
    return Figure(_WIDTH, _HEIGHT, [*lines, *dots, *_labels(places)], caption)


def _labels(places: dict[str, list[float]]) -> Iterator[Label]:
    """Label each dot on a side that has room. Every dot shows its name under the pointer."""
    taken = [(x - 4, x + 4, y) for x, y in places.values()]
    for name, (x, y) in places.items():
        width = _LETTER * len(name)
        for left, down in ((x + 7, 0), (x - 7 - width, 0), (x - width / 2, -_LINE), (x - width / 2, _LINE)):
            is_clear = all(
                abs(y + down - at) >= 0.8 * _LINE or left > end or left + width < begin for begin, end, at in taken
            )
            if is_clear and 0 <= left <= _WIDTH - width:
                taken.append((left, left + width, y + down))
                if down:
                    yield Label((x, y + down + 4), name, "middle")
                else:
                    yield Label((x + 7, y + 4), name) if left > x else Label((x - 7, y + 4), name, "end")
                break


def _duration(seconds: float) -> str:
    size, unit = next(
        (size, unit) for size, unit in ((3600, "h"), (60, "min"), (1, "s")) if seconds >= 2 * size or size == 1
    )
    return f"{seconds / size:.3g} {unit}"


PANELS = [Panel("SignalMap", _map, [SIGNALS])]
