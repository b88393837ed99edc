"""What each learner knows: what each class does, what it expects, how its guesses fared, and its maps."""

import math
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
_CLASSES = 30
_NODES = 400
_WINDOW = 10  # episodes over which the curve is averaged
_PALETTE = ["3b7be8", "e8833a", "2fae6e", "d94f8a", "8e63d9", "c9b020", "22b3c4", "d1343c", "8a6a4f", "7d8896"]


def _models(source: Source) -> Iterator[Item]:
    # A prediction is that of the action's first model.
    guesses = dict((source.output("Prediction") or {"actions": {}})["actions"])
    told: set[str] = set()
    for model in (source.read("@models") or source.value)["models"][:_MODELS]:
        action, meanings = model["action"], {each["class"]: each for each in model.get("meanings", ())}
        counts = (_counted(model["episodes"], "episode", "episodes"), _counted(model["classes"], "class", "classes"))
        note = " · ".join([model["method"], *counts])
        classes = [meanings[kind] for kind in sorted(meanings)[:_CLASSES]]
        figures = [_maps(model), _curve(model["hits"])]
        if action in told:
            brief = [Row(_does(each), f"Class {each['class']}", mark=_colour(each["class"])) for each in classes]
            yield Card(f"Another model of {action}", note, brief, figures)
            continue
        told.add(action)
        trials = map(_trial, reversed(model.get("trials", [])))
        yield Card(f"What {action} does", note, list(map(_meaning, classes)), figures)
        yield Card(
            f"Predictions for {action}", "and what then happened", [_guess(guesses.get(action), meanings), *trials]
        )


def _guess(guess: dict[str, Any] | None, meanings: dict[int, Any]) -> Row:
    if not guess:
        return Row("It makes one when it is shown an object.", title="Now: no prediction", mark="faint")
    kind = guess["class"]
    does = _words(meanings[kind]["does"]) if kind in meanings else ""
    title = f"Now: it expects class {kind}, and is {guess['confidence']:.0%} sure"
    return Row(f"The object in view: {does or 'the class has no words yet'}.", title=title, mark=_colour(kind))


def _meaning(meaning: dict[str, Any]) -> Row:
    kind, example, lines = meaning["class"], meaning["example"], []
    if meaning["looks"]:
        lines.append(f"Such objects: {_words(meaning['looks'])}.")
    if meaning["does"]:
        means = (f"{t['name']} {_number(t['value'])} (others {_number(t['others'])})" for t in meaning["does"])
        lines.append(f"On average: {', '.join(means)}.")
    lines.append(f"Example: episode {example['number']}, with {_measured(example)}.")
    return Row(
        "\n".join(lines), title=f"Class {kind}: {_does(meaning)}", picture=example["picture"], mark=_colour(kind)
    )


def _trial(trial: dict[str, Any]) -> Row:
    expected, happened = trial["expected"], trial["happened"]
    if expected:
        verdict = "predicted rightly ✓" if expected["class"] == happened["class"] else "predicted wrongly ✗"
        before = f"Expected: {_named(expected['class'], expected['words'])}, {expected['confidence']:.0%} sure."
    else:
        verdict, before = "not predicted", "It had learned nothing yet."
    after = f"Happened: {_named(happened['class'], happened['words'])}, with {_measured(trial)}."
    return Row(f"{before}\n{after}", title=f"Episode {trial['number']}: {verdict}", picture=trial["picture"])


def _does(meaning: dict[str, Any]) -> str:
    return _words(meaning["does"]) or "nothing sets it apart yet"


def _named(kind: int, words: str) -> str:
    return f"class {kind} ({words})" if words else f"class {kind}"


def _words(traits: list[dict[str, Any]]) -> str:
    return ", ".join(trait["words"] for trait in traits)


def _measured(episode: dict[str, Any]) -> str:
    return " and ".join(f"{name} {_number(value)}" for name, value in episode["measured"].items())


def _number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


def _counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"


def _maps(model: dict[str, Any]) -> Figure:
    objects, effects = _places(model["objects"], left=0), _places(model["effects"], left=300)
    marks: list[Dot | Polyline | Label] = []
    for left, title in ((1, "How objects look"), (301, "What they do")):
        right = left + 258
        marks.append(Label((left, 15), title))
        marks.append(Polyline([(left, 22), (right, 22), (right, 224), (left, 224), (left, 22)], "faint"))
    for places, classes in ((objects, model["object_classes"]), (effects, model["effect_classes"])):
        marks += [Dot(place, _colour(kind), f"class {int(kind)}") for place, kind in zip(places, classes, strict=False)]
    for start, end, weight in model["links"]:
        if start < len(objects) and end < len(effects):
            colour = _colour(model["effect_classes"][int(end)])
            marks.append(Polyline([objects[int(start)], effects[int(end)]], colour, opacity=0.06 + 0.2 * weight))
    kinds = sorted({int(kind) for kind in model["effect_classes"]})[: len(_PALETTE)]
    for index, kind in enumerate(kinds):
        x, y = 8 + 110 * (index % 5), 242 + 22 * (index // 5)
        marks += [Dot((x, y), _colour(kind)), Label((x + 10, y + 5), f"class {kind}")]
    caption = (
        "A dot stands for like episodes, and near dots are alike. On the left its colour is the class that is"
        " predicted, and on the right the class that happened. A line joins a look to the effect that followed it."
    )
    return Figure(560, 232 + 22 * math.ceil(len(kinds) / 5), marks, caption)


def _places(nodes: Any, left: float) -> list[Point]:
    """Stretch a map's nodes over its frame."""
    places = np.nan_to_num(np.array(nodes, float)[:_NODES, :2])
    span = np.ptp(places, axis=0)
    shares = np.where(span > 0, (places - places.min(axis=0)) / np.where(span > 0, span, 1), 0.5)
    return [(left + 18 + 224 * x, 206 - 168 * y) for x, y in shares]


def _curve(hits: list[bool]) -> Figure:
    recent = [float(np.mean(hits[max(0, end - _WINDOW) : end])) for end in range(1, len(hits) + 1)]
    step = 496 / max(1, len(recent) - 1)
    marks: list[Dot | Polyline | Label] = [
        Polyline([(58, 12), (554, 12)], "faint"),
        Polyline([(58, 72), (554, 72)], "faint"),
        Polyline([(58 + step * index, 72 - 60 * share) for index, share in enumerate(recent)], width=2),
        Label((52, 17), "100%", "end"),
        Label((52, 77), "0%", "end"),
        Label((58, 92), f"{_counted(len(hits), 'episode', 'episodes')} ago"),
        Label((554, 92), "now", "end"),
    ]
    last = hits[-_WINDOW:]
    caption = (
        f"The share of right predictions, over {_WINDOW} episodes. Of the last {len(last)}, {sum(last)} were right."
    )
    return Figure(560, 98, marks, caption)


def _colour(kind: int) -> Colour:
    return "faint" if kind < 0 else list(bytes.fromhex(_PALETTE[int(kind) % len(_PALETTE)]))


PANELS = [Panel("Affordances", _models, [LEARNING], lasts=True)]
