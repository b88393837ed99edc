"""What each learner knows: its two maps, the links between them, and its learning curve."""

from contextlib import suppress
from typing import Any

import numpy as np

from peis.console.cameras import Cameras
from peis.console.knowledge import Knowledge
from peis.console.shapes import MISSHAPEN
from peis.console.widgets import STATIC, Drawing, Region, Tab, box, empty
from peis.runtime.member.subscription import Tuple

_TYPES = ("Affordances", "Prediction", "DepthFrame", "CameraFrame")
_MOST = 6  # outputs of each type, and models of each output
_NODES = 400
_WINDOW = 10  # episodes over which the curve is averaged


class _Models(Drawing, component=STATIC / "models.js"):
    pass


class LearningView:
    def __init__(self, tab: Tab) -> None:
        self._tab, self._overview = tab, tab.desk.overview
        self._drawn: list[Tuple | None] = []
        self._notice = Region(self._draw_notice)
        self._knowledge = Knowledge(tab)
        with box("columns"):
            self._models = _Models()
            self._cameras = Cameras(tab)

    async def refresh(self) -> None:
        found, states = await self._tab.look(self._read)
        if (updates := list(found["Affordances"].values())) != self._drawn:
            self._drawn = updates
            self._models.show(models=[card for update in updates if update for card in _cards(update)])
        self._models.show(
            guesses=dict(guess for update in found["Prediction"].values() if update for guess in _guesses(update))
        )
        self._cameras.show(found["DepthFrame"] | found["CameraFrame"], states)
        knows = await self._knowledge.refresh()
        self._notice.show(knows or bool(updates), knows or bool(self._models.props.get("models")))

    def _read(self) -> tuple[dict[str, dict[str, Tuple | None]], dict[str, str]]:
        overview = self._overview
        states, ontology = {row.name: row.state for row in overview.components()}, overview.ontology()
        ports = {address: port for address, port in overview.outputs().items() if address.partition("/")[0] in states}
        typed = {
            type: sorted(a for a, port in ports.items() if ontology.is_a(port.type, type))[:_MOST] for type in _TYPES
        }
        if not typed["Affordances"]:
            typed = {type: [] for type in _TYPES}
        return {type: {a: overview.feed(a).latest.get(a) for a in each} for type, each in typed.items()}, states

    def _draw_notice(self, has_learner: bool, has_models: bool) -> None:
        if not has_learner:
            empty(
                "Nothing here learns",
                "Outputs of the types Affordances and Triples are drawn here. Try “peis demo push”.",
            )
        elif not has_models:
            empty("Nothing to show yet", "A model appears once its learner runs and has had an episode.")


def _guesses(update: Tuple) -> list[tuple[str, list[float]]]:
    with suppress(*MISSHAPEN):
        actions = update.value["actions"].items()
        return [
            (f"{update.owner}/{name}", [int(each["class"]), round(100 * each["confidence"])]) for name, each in actions
        ]
    return []


def _cards(update: Tuple) -> list[dict[str, Any]]:
    cards: list[dict[str, Any]] = []
    with suppress(*MISSHAPEN):
        for model in update.value["models"][:_MOST]:
            hits = np.array(model["hits"], float)
            recent = np.convolve(hits, np.ones(_WINDOW))[: len(hits)] / np.minimum(np.arange(len(hits)) + 1, _WINDOW)
            links = [[int(a), int(b), round(float(weight), 2)] for a, b, weight in model["links"] if max(a, b) < _NODES]
            card = {
                "name": f"{update.owner}/{model['action']}",
                **{key: str(model[key]) for key in ("action", "method")},
                **{key: int(model[key]) for key in ("episodes", "classes")},
                "objects": _nodes(model["objects"], model["object_classes"]),
                "effects": _nodes(model["effects"], model["effect_classes"]),
                "curve": recent.round(2).tolist(),
            }
            cards.append(
                card
                | {
                    "links": [
                        each for each in links if each[0] < len(card["objects"]) and each[1] < len(card["effects"])
                    ]
                }
            )
    return cards


def _nodes(places: Any, classes: Any) -> list[list[float]]:
    """Return each node's place in a unit square, and its class."""
    places = np.nan_to_num(np.array(places, float)[:_NODES, :2])
    span = np.ptp(places, axis=0)
    places = np.where(span > 0, (places - places.min(axis=0)) / np.where(span > 0, span, 1), 0.5).round(3)
    return [[x, y, int(kind)] for (x, y), kind in zip(places.tolist(), classes, strict=False)]
