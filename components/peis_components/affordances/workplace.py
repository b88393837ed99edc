"""What the explorer and the chooser share: a fixed arm, before which things are put one at a time."""

import math
from typing import Any

import peis
from peis_components.affordances.manipulator import perform

Sighting = dict[str, Any]  # a value of `ObjectFeatures` that has a thing in it

_STILL = 0.005  # metres between two sightings
_FRESH = 3.0  # seconds


class Workplace(peis.Component):
    watched: bool = True  # whether a camera measures the effect. If not, the arm's `perform` returns it.

    scene = peis.Input("ObjectFeatures", at="<at>")
    stroke = peis.Input("Manipulator", at="<at>")
    uses = ["<at>-arm-control"]  # so that one drives the arm at a time, whatever the arm's own driver books

    def setup(self) -> None:
        self._effect = self.add("effect", peis.Input("EffectFeatures", at="<at>")) if self.watched else None

    def _begin(self) -> None:
        self._after = -math.inf  # when the last effect ended
        self._latest = -math.inf

    async def _new_object(self) -> Sighting:
        """Wait for an empty table, and then for something that lies still on it."""
        before = None
        was_empty = False
        while True:
            t = await anext(self.scene)
            scene: Sighting = t.value
            if scene["time"] < self._latest:  # its clock has started again
                self._after = -math.inf
            self._latest = scene["time"]
            if "features" not in scene:
                before = None
                was_empty = was_empty or scene["time"] > self._after
                continue
            position = scene.get("position", (0, 0, 0))  # a sensor that gives none has only to see the thing twice
            lies_still = before is not None and math.dist(before, position) < _STILL
            if was_empty and lies_still and t.age < _FRESH / 2:
                return scene
            before = position

    async def _try(self, action: str, seen: Sighting) -> dict[str, Any]:
        """Return an episode, but for its stream and number."""
        done = await perform(self.stroke, action, self._effect)
        self._after = self._after if done.until is None else done.until
        if done.effect is None:
            raise peis.Error("`perform` returned no `effect`. If a camera is to measure it, leave `watched` true.")
        time = seen["time"] if done.time is None else done.time
        if not 0 <= time - seen["time"] <= _FRESH:
            raise peis.Error("the object was seen too long before the stroke to be sure that it is the same")
        episode = {"action": action, "time": time, "object": seen["features"], "effect": done.effect}
        episode |= {"picture": seen.get("picture"), "object_terms": seen.get("terms"), "effect_terms": done.terms}
        return episode | {"stages": done.stages or []}
