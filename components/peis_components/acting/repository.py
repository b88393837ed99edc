"""From episodes to triples, by section 6 of Rome and others, "The MACS project"."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

import peis
from peis_components.acting.cues import learn_cues
from peis_components.acting.mining import FEWEST, is_number, mine, usual_channels
from peis_components.acting.outcomes import describe, partition
from peis_components.acting.triples import Conditions, Repository, Triple, fits
from peis_components.episodes import Episode

Acts = Mapping[str, Conditions]  # the outcome that makes each type of act


def act_of(episode: Episode, acts: Acts) -> str | None:
    return next((act for act, outcome in acts.items() if not peis.unmet(outcome, episode.effect)), None)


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
        own = [each for each in episodes if each.body == body and each.action in behaviours]
        rewards, decisive = (
            [act_of(each, acts) == act for each in own],
            {name for each in its_triples for name in each.cue},
        )
        cues += learn_cues(body, act, [each.stages for each in own], rewards, decisive)
    corrected = [_corrected(each, spaces.get((each.body, each.behaviour), []), acts) for each in written]
    return Repository([*corrected, *(triple for triple, _ in typical)], cues, len(episodes))


def _triples(episodes: list[Episode], acts: Acts) -> list[tuple[Triple, dict[str, Any]]]:
    """Return one behaviour's triples, each with its mean effect."""
    numeric = [{name: each for name, each in episode.effect.items() if is_number(each)} for episode in episodes]
    channels = usual_channels(numeric)
    whole = [(episode, row) for episode, row in zip(episodes, numeric, strict=True) if row.keys() >= set(channels)]
    if not whole:
        return []
    episodes = [episode for episode, _ in whole]
    effects = np.array([[row[name] for name in channels] for _, row in whole], float)
    # Outcomes that make the same act are one kind, however else they differ.
    kinds = [act_of(episode, acts) or int(part) for episode, part in zip(episodes, partition(effects), strict=True)]
    names = list(dict.fromkeys(kinds))
    labels = np.array([names.index(kind) for kind in kinds])
    outcomes, triples = describe(effects, labels, channels), []
    for rule, (label, kind) in itertools.product(mine([each.object for each in episodes], kinds), enumerate(names)):
        act = kind if isinstance(kind, str) else None
        if act or rule.counts[kind]:
            chance, outcome = rule.chance(kind), outcomes[label] | acts.get(act or "", {})
            triple = Triple(episodes[0].body, rule.cue, episodes[0].action, outcome, act, chance and round(chance, 3))
            mean = dict(zip(channels, effects[labels == label].mean(axis=0).tolist(), strict=True))
            triples.append((replace(triple, episodes=rule.counts.total(), same_as=[], is_learned=True), mean))
    return triples


def _corrected(written: Triple, episodes: list[Episode], acts: Acts) -> Triple:
    """What was written by hand counts as a few episodes, which experience can outweigh."""
    outcome = written.outcome or acts.get(written.act or "", {})
    hits = [not peis.unmet(outcome, each.effect) for each in episodes if fits(written.cue, each.object)]
    chance = (FEWEST * (written.probability or 0) + sum(hits)) / (FEWEST + len(hits))
    return replace(written, outcome=outcome, probability=round(chance, 3), episodes=len(hits))
