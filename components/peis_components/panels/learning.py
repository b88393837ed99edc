"""What each learner knows: its two maps, the links between them, and its learning curve."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from peis.panels import Card, Colour, Dot, Figure, Item, Label, Page, Panel, Point, Polyline, Row, Source

LEARNING = Page(
    "Learning",
    icon="school",
    advice="A learner's model appears here once it has had an episode, and so do triples. Try “peis demo push”.",
    cameras=["DepthFrame", "CameraFrame"],
)

_MODELS = 6
_NODES = 400
_WINDOW = 10  # episodes over which the curve is averaged
_PALETTE = ["3b7be8", "e8833a", "2fae6e", "d94f8a", "8e63d9", "c9b020", "22b3c4", "d1343c", "8a6a4f", "7d8896"]


def _models(source: Source) -> Iterator[Item]:
    # A prediction is that of the action's first model.
    guesses = dict((source.output("Prediction") or {"actions": {}})["actions"])
    for model in source.value["models"][:_MODELS]:
        rows = []
        if guess := guesses.pop(model["action"], None):
            words = f"expects class {guess['class']}, {guess['confidence']:.0%} sure"
            rows.append(Row(words, colour=_colour(guess["class"]), strong=True))
        note = f"{model['method']} · {model['episodes']} episodes · {model['classes']} classes"
        yield Card(model["action"], note, rows, [_maps(model), _curve(model["hits"])])


def _maps(model: dict[str, Any]) -> Figure:
    objects, effects = _places(model["objects"], left=0), _places(model["effects"], left=300)
    marks: list[Dot | Polyline | Label] = []
    for left, title in ((1, "How objects look"), (301, "What they do")):
        right = left + 258
        marks.append(Label((left, 13), title))
        marks.append(Polyline([(left, 22), (right, 22), (right, 224), (left, 224), (left, 22)], "faint"))
    for places, classes in ((objects, model["object_classes"]), (effects, model["effect_classes"])):
        marks += [Dot(place, _colour(kind), f"class {int(kind)}") for place, kind in zip(places, classes, strict=False)]
    for start, end, weight in model["links"]:
        if start < len(objects) and end < len(effects):
            colour = _colour(model["effect_classes"][int(end)])
            marks.append(Polyline([objects[int(start)], effects[int(end)]], colour, opacity=0.06 + 0.2 * weight))
    return Figure(560, 226, marks)


def _places(nodes: Any, left: float) -> list[Point]:
    """Stretch a map's nodes over its frame."""
    places = np.nan_to_num(np.array(nodes, float)[:_NODES, :2])
    span = np.ptp(places, axis=0)
    shares = np.where(span > 0, (places - places.min(axis=0)) / np.where(span > 0, span, 1), 0.5)
    return [(left + 18 + 224 * x, 206 - 168 * y) for x, y in shares]


def _curve(hits: list[bool]) -> Figure:
    recent = [float(np.mean(hits[max(0, end - _WINDOW) : end])) for end in range(1, len(hits) + 1)]
    step = 510 / max(1, len(recent) - 1)
    marks: list[Dot | Polyline | Label] = [
        Polyline([(44, 12), (554, 12)], "faint"),
        Polyline([(44, 72), (554, 72)], "faint"),
        Polyline([(44 + step * index, 72 - 60 * share) for index, share in enumerate(recent)], width=2),
        Label((38, 16), "100%", "end"),
        Label((38, 76), "0%", "end"),
        Label((44, 89), "Predicted rightly, of the ten episodes before"),
        Label((554, 89), "now", "end"),
    ]
    return Figure(560, 92, marks)


def _colour(kind: int) -> Colour:
    return "faint" if kind < 0 else list(bytes.fromhex(_PALETTE[int(kind) % len(_PALETTE)]))


PANELS = [Panel("Affordances", _models, [LEARNING])]
