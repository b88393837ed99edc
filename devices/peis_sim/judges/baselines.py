"""For comparison: a memory that knows only the very objects that it has tried."""

from collections.abc import Sequence

from peis_components.affordances.episodes import Episode
from peis_components.affordances.experience import Experience
from peis_components.affordances.repository import made
from peis_components.affordances.triples import Repository, Triple

_TOLERANCES = {"red": 25, "green": 25, "blue": 25, "width": 0.012, "height": 0.015, "curvature_major": 8}


class Recogniser(Experience):
    def _learn(self, episodes: Sequence[Episode]) -> Repository:
        triples = []
        for each in episodes:
            for act in (act for act, outcome in self.acts.items() if made(each, outcome)):
                look = each.object
                cue = {name: {"above": look[name] - by, "below": look[name] + by} for name, by in _TOLERANCES.items()}
                triples.append(Triple(each.body, cue, each.action, self.acts[act], act, episodes=1, is_learned=True))
        return Repository(triples, episodes=len(episodes))
