"""An affordance, as a body's (cue, behaviour, outcome) triple. Cue and outcome are conditions, as in the file."""

import math
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from msgspec import Meta, Struct

import peis

Conditions = dict[str, Any]

LIKELY = 0.5


class Triple(Struct, forbid_unknown_fields=True):
    body: str
    cue: Conditions
    behaviour: str
    outcome: Conditions = {}
    act: str | None = None  # the type of act that has this outcome
    probability: Annotated[float, Meta(ge=0, le=1)] | None = 0.9  # None after too few episodes
    episodes: int = 0
    same_as: list[str] = []  # other behaviours that have this outcome
    is_learned: bool = False


class Cue(Struct):
    """A perceptual state before one stage of a behaviour, and the reward that is expected from it."""

    body: str
    act: str
    stage: int
    action: str
    cue: Conditions
    value: float
    is_earliest: bool = False


class Repository(Struct):
    triples: list[Triple] = []
    cues: list[Cue] = []
    episodes: int = 0


def fits(cue: Conditions, features: Mapping[str, Any]) -> bool | None:
    """Return None if it depends on a channel that has not been perceived."""
    known = {name: test for name, test in cue.items() if name in features}
    # A mined border belongs to neither side, so a number that is right on one counts as just above it.
    on_border = {
        name: math.nextafter(test["above"], math.inf)
        for name, test in known.items()
        if isinstance(test, dict) and "above" in test and test["above"] == features[name]
    }
    if peis.unmet(known, {**features, **on_border}):
        return False
    return True if len(known) == len(cue) else None


def best(triples: Iterable[Triple], body: str, act: str, features: Mapping[str, Any]) -> Triple | None:
    """Return the triple of the behaviour that most likely gives the act. An unsure one comes before an unlikely one."""
    fitting = [each for each in triples if (each.body, each.act) == (body, act) and fits(each.cue, features)]
    # Where a written and a learned cue both fit, the one that fits fewer episodes says more about this object.
    widest_first = sorted(fitting, key=lambda each: (each.probability is not None, -each.episodes))
    narrowest = {each.behaviour: each for each in widest_first}.values()
    return max(narrowest, key=lambda each: LIKELY if each.probability is None else each.probability, default=None)
