"""Simpler ways to tell which cans lift, to compare the learned rules with. Each takes the affordance map's place."""

from typing import Any

import numpy as np
from peis_components.affordances.affordance_map import AffordanceMap

import peis

Features = dict[str, Any]

_ACT = "Lifting"
_TRIPLE = {"behaviour": "lift", "cue": {}, "outcome": {"rise": {"above": 0.1}}}


class TryEverything(AffordanceMap):
    """It learns nothing, and takes any can to lift until a try has shown otherwise."""

    def lifts(self, features: Features, episodes: list[Features]) -> bool:
        return True

    @peis.action
    async def survey(self) -> dict[str, Any]:
        """Return the map as it is now."""
        survey = await super().survey()
        episodes = await self.me.call(f"{survey['experience']}/episodes", timeout=60)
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


class NearestNeighbour(TryEverything):
    """A can does what the likest one did, by all of its features, each scaled by its spread among the episodes."""

    def lifts(self, features: Features, episodes: list[Features]) -> bool:
        known = np.array([[each[name] for name in features] for each in episodes], float)
        spread = known.std(axis=0)
        gaps = (known - list(features.values())) / np.where(spread > 0, spread, np.inf)
        return bool(episodes[int(np.linalg.norm(gaps, axis=1).argmin())][_ACT])
