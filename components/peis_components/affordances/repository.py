"""From episodes to triples, by section 6 of Rome and others, "The MACS project"."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from peis_components.affordances.cues import learn_cues
from peis_components.affordances.episodes import Channels, Episode
from peis_components.affordances.mining import FEWEST, mine
from peis_components.affordances.outcomes import Effects
from peis_components.affordances.triples import Conditions, Repository, Triple, fits

Acts = Mapping[str, Conditions]  # the outcome that makes each type of act


def made(episode: Episode, outcome: Conditions) -> bool | None:
    """Return None if the outcome was not measured."""
    return fits(outcome, episode.effect)


def learn(episodes: Sequence[Episode], acts: Acts, written: Sequence[Triple] = ()) -> Repository:
    """The episodes' objects and effects are named channels."""
    spaces = defaultdict(list)
    for episode in episodes:
        spaces[episode.body, episode.action].append(episode)
    typical = [pair for own in spaces.values() for pair in _triples(own, acts)]
    for (one, its), (other, theirs) in itertools.permutations(typical, 2):
        shared = one.outcome.keys() & other.outcome.keys()
        is_same = shared and all(
            fits({name: triple.outcome[name] for name in shared}, effect)
            for triple, effect in ((one, theirs), (other, its))
        )
        if is_same and one.body == other.body and other.behaviour not in (one.behaviour, *one.same_as):
            one.same_as.append(other.behaviour)
    cues = []
    for body, act in itertools.product(dict.fromkeys(body for body, _ in spaces), acts):
        its_triples = [each for each, _ in typical if (each.body, each.act) == (body, act)]
        behaviours = {each.behaviour for each in its_triples}
        tried = [each for each in episodes if each.body == body and each.action in behaviours]
        own = [(each.stages, reward) for each in tried if (reward := made(each, acts[act])) is not None]
        decisive = {name for each in its_triples for name in each.cue}
        cues += learn_cues(body, act, [stages for stages, _ in own], [reward for _, reward in own], decisive)
    corrected = [_corrected(each, spaces.get((each.body, each.behaviour), []), acts) for each in written]
    return Repository([*corrected, *(triple for triple, _ in typical)], cues, len(episodes))


def _triples(episodes: list[Episode], acts: Acts) -> list[tuple[Triple, Channels]]:
    """Return one behaviour's triples and their typical effects: for each act, and each other kind of outcome."""
    effects, triples = Effects([each.effect for each in episodes]), []
    body, behaviour = episodes[0].body, episodes[0].action

    def add(kinds: dict[int, Any], wanted: dict[Any, str | None]) -> None:
        rules = mine([episodes[index].object for index in kinds], list(kinds.values()))
        for kind, (outcome, typical) in effects.describe(kinds).items():
            for rule in rules if kind in wanted else ():
                if (act := wanted[kind]) or rule.counts[kind]:
                    chance, whole = rule.chance(kind), outcome | acts.get(act or "", {})
                    triple = Triple(body, rule.cue, behaviour, whole, act, chance and round(chance, 3))
                    triples.append(
                        (replace(triple, episodes=rule.counts.total(), same_as=[], is_learned=True), typical)
                    )

    acted: set[int] = set()
    for act, outcome in acts.items():
        measured = {index: has for index, each in enumerate(episodes) if (has := made(each, outcome)) is not None}
        acted |= {index for index, has in measured.items() if has}
        add(measured, {True: act})
    kinds = {index: "an act" if index in acted else kind for index, kind in effects.kinds().items()}
    add(kinds, dict.fromkeys({*kinds.values()} - {"an act"}))
    return triples


def _corrected(written: Triple, episodes: list[Episode], acts: Acts) -> Triple:
    """What was written by hand counts as a few episodes, which experience can outweigh."""
    outcome = written.outcome or acts.get(written.act or "", {})
    outcomes = (made(each, outcome) for each in episodes if fits(written.cue, each.object))
    hits = [each for each in outcomes if each is not None]
    chance = (FEWEST * (written.probability or 0) + sum(hits)) / (FEWEST + len(hits))
    return replace(written, outcome=outcome, probability=round(chance, 3), episodes=len(hits))
