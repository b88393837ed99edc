"""Q-learning over perceptual states, which carries an act's reward back to the earliest cue that predicts it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from peis_components.affordances.episodes import Channels, Stage
from peis_components.affordances.mining import FEWEST, mine, rule_for, usual_channels
from peis_components.affordances.triples import Conditions, Cue

DISCOUNT = 0.9
_PREDICTS = 0.8
_CAUTION = 20  # odds for a channel that foretells the reward without deciding it, as that is often chance

Perceived = tuple[int, int]  # the stage, and which of its rules fits all that has been perceived by then


def learn_cues(
    body: str, act: str, traces: Sequence[Sequence[Stage]], rewards: Sequence[bool], decisive: Collection[str]
) -> list[Cue]:
    """Return the value of each familiar state, the earliest first. `decisive` are the channels of the act's cues."""
    paths, described = _paths(traces, rewards, decisive)
    q: defaultdict[Perceived, dict[str, float]] = defaultdict(dict)
    for _ in range(max(map(len, paths), default=0)):  # each replay carries the reward at least one stage back
        visits: Counter[tuple[Perceived, str]] = Counter()
        values = {state: max(each.values()) for state, each in q.items()}  # fixed for one replay
        for path, reward in zip(paths, rewards, strict=True):
            targets = [*(DISCOUNT * values.get(state, 0) for state, _ in path[1:]), float(reward)]
            for (state, action), target in zip(path, targets, strict=False):
                visits[state, action] += 1
                before = q[state].get(action, 0)
                q[state][action] = before + (target - before) / visits[state, action]
    left: defaultdict[tuple[Perceived, str], list[int]] = defaultdict(list)
    for path in paths:
        for index, pair in enumerate(path):
            left[pair].append(len(path) - 1 - index)
    cues, earliest = [], None
    for (state, action), stages in sorted(left.items()):
        if len(stages) >= FEWEST:
            predicts = q[state][action] >= _PREDICTS * DISCOUNT ** (sum(stages) / len(stages))
            earliest = state[0] if predicts and earliest is None else earliest
            value = round(q[state][action], 3)
            cues.append(Cue(body, act, state[0], action, described[state], value, predicts and state[0] == earliest))
    return cues


def _paths(
    traces: Sequence[Sequence[Stage]], rewards: Sequence[bool], decisive: Collection[str]
) -> tuple[list[list[tuple[Perceived, str]]], dict[Perceived, Conditions]]:
    """Channels are continuous, so at each stage they are cut into states only where the reward differs."""
    paths: list[list[tuple[Perceived, str]]] = [[] for _ in traces]
    seen, described = [Channels() for _ in traces], {}
    for stage in range(max(map(len, traces), default=0)):
        going = [index for index, trace in enumerate(traces) if stage < len(trace)]
        for index in going:
            seen[index] |= traces[index][stage].seen
        rows, outcomes = [seen[index] for index in going], [rewards[index] for index in going]
        if len(rules := mine(rows, outcomes, caution=_CAUTION)) == 1:
            rules = mine(rows, outcomes, [name for name in usual_channels(rows) if name in decisive])
        for index in going:
            if rule := rule_for(rules, seen[index]):
                described[state := (stage, rules.index(rule))] = rule.cue
                paths[index].append((state, traces[index][stage].action))
    return paths, described
