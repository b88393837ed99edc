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


def as_row(episode: Episode, acts: Acts) -> Channels:
    """Return its channels, its `action`, `agent` and `body`, and whether it made each act."""
    row: Channels = episode.object | episode.effect
    row |= {"action": episode.action, "agent": episode.agent, "body": episode.body}
    return row | {act: has for act, outcome in acts.items() if (has := made(episode, outcome)) is not None}


def learn(episodes: Sequence[Episode], acts: Acts, written: Sequence[Triple] = ()) -> Repository:
    """The episodes' objects and effects are named channels."""
    spaces = defaultdict(list)
    for episode in episodes:
        spaces[episode.body, episode.action].append(episode)
    typical = [pair for own in spaces.values() for pair in _triples(own, acts)]
    _note_equivalents(typical)
    cues = []
    for body, act in itertools.product(dict.fromkeys(body for body, _ in spaces), acts):
        its_triples = [each for each, _ in typical if (each.body, each.act) == (body, act)]
        behaviours = {each.behaviour for each in its_triples}
        tried = [each for each in episodes if each.body == body and each.action in behaviours]
        measured = [each for each in tried if made(each, acts[act]) is not None]
        rewards = [bool(made(each, acts[act])) for each in measured]
        decisive = {name for each in its_triples for name in each.cue}
        cues += learn_cues(body, act, [each.stages for each in measured], rewards, decisive)
    corrected = [_corrected(each, spaces.get((each.body, each.behaviour), []), acts) for each in written]
    return Repository([*corrected, *(triple for triple, _ in typical)], cues, len(episodes))


def _note_equivalents(typical: list[tuple[Triple, Channels]]) -> None:
    """Two behaviours of one body are the same if each one's typical effect fits the other's outcome."""
    for (one, its_effect), (other, their_effect) in itertools.permutations(typical, 2):
        shared = one.outcome.keys() & other.outcome.keys()
        if not shared or one.body != other.body or other.behaviour in (one.behaviour, *one.same_as):
            continue
        its_outcome = {name: one.outcome[name] for name in shared}
        their_outcome = {name: other.outcome[name] for name in shared}
        if fits(its_outcome, their_effect) and fits(their_outcome, its_effect):
            one.same_as.append(other.behaviour)


def _triples(episodes: list[Episode], acts: Acts) -> list[tuple[Triple, Channels]]:
    """Return one behaviour's triples and their typical effects: for each act, and each other kind of outcome."""
    effects = Effects([each.effect for each in episodes])
    triples = []
    body, behaviour = episodes[0].body, episodes[0].action

    def add(kinds: dict[int, Any], wanted: dict[Any, str | None]) -> None:
        rules = mine([episodes[index].object for index in kinds], list(kinds.values()))
        for kind, (outcome, typical) in effects.describe(kinds).items():
            if kind not in wanted:
                continue
            act = wanted[kind]
            for rule in rules:
                if act or rule.counts[kind]:
                    chance = rule.chance(kind)
                    triple = Triple(
                        body,
                        rule.cue,
                        behaviour,
                        outcome | acts.get(act or "", {}),
                        act,
                        probability=None if chance is None else round(chance, 3),
                        episodes=rule.counts.total(),
                        is_learned=True,
                    )
                    triples.append((triple, typical))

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
