"""Simpler ways to tell which cans lift, to compare the learned rules with. Each takes the affordance map's place."""

from typing import Any

import numpy as np
from peis_components.affordances.affordance_map import AffordanceMap

import peis

Features = dict[str, Any]

_ACT = "Lifting"
_NEIGHBOURS = 3
_TRIPLE = {"behaviour": "lift", "cue": {}, "outcome": {"rise": {"above": 0.1}}}


class TryEverything(AffordanceMap):
    """It learns nothing, and takes any can to lift until a try has shown otherwise."""

    def lifts(self, features: Features, episodes: list[Features]) -> bool:
        return True

    @peis.action
    async def survey(self) -> dict[str, Any]:
        """Return the map as it is now."""
        survey = await super().survey()
        episodes = await self.me.call(f"{survey['experience']}/episodes", timeout=60) if survey["experience"] else []
        for thing in survey["things"]:
            if episodes and thing["acts"].get(_ACT, {}).get("state") != "failed":
                thing["acts"][_ACT] = self._affordance(thing, episodes)
        for room, counts in survey["rooms"].items():
            acts = [thing["acts"].get(_ACT, {}) for thing in survey["things"] if thing["room"] == room]
            counts[_ACT] = sum(each.get("state") == "affords" for each in acts)
        return survey

    def _affordance(self, thing: dict[str, Any], episodes: list[Features]) -> dict[str, Any]:
        """Like the rules, it rules no can out before a close look, and goes to the likelier ones first."""
        if not thing["close"]:
            return {"state": "unseen", "hope": float(self.lifts(thing["afar"], episodes))}
        if self.lifts(thing["afar"] | thing["close"], episodes):
            return {"state": "affords", "hope": 1, "triple": _TRIPLE}
        return {"state": "lacks", "hope": 0}


class NearestNeighbours(TryEverything):
    """A can does what most of the three likest did, by all of its features.

    With one neighbour, a single new can that fails would rule out all the others. Each feature is scaled by its range
    with this can included, or the size of a new can would drown the rest.
    """

    def lifts(self, features: Features, episodes: list[Features]) -> bool:
        table = np.array([[each[name] for name in features] for each in (features, *episodes)], float)
        table /= np.maximum(np.ptp(table, axis=0), 1e-12)
        likest = np.linalg.norm(table[1:] - table[0], axis=1).argsort()[:_NEIGHBOURS]
        return bool(np.mean([episodes[each][_ACT] for each in likest]) > 0.5)
