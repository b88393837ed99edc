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
_Path = list[tuple[Perceived, str]]  # each state of an episode, and the action in it


def learn_cues(
    body: str, act: str, traces: Sequence[Sequence[Stage]], rewards: Sequence[bool], decisive: Collection[str]
) -> list[Cue]:
    """Return the value of each familiar state, the earliest first. `decisive` are the channels of the act's cues."""
    paths, described = _paths(traces, rewards, decisive)
    q = _action_values(paths, rewards)
    left: defaultdict[tuple[Perceived, str], list[int]] = defaultdict(list)  # stages to the end, on each visit
    for path in paths:
        for index, pair in enumerate(path):
            left[pair].append(len(path) - 1 - index)
    cues = []
    earliest = None
    for (state, action), stages in sorted(left.items()):
        if len(stages) < FEWEST:
            continue
        stage, _ = state
        value = q[state][action]
        predicts = value >= _PREDICTS * DISCOUNT ** (sum(stages) / len(stages))
        if predicts and earliest is None:
            earliest = stage
        cues.append(Cue(body, act, stage, action, described[state], round(value, 3), predicts and stage == earliest))
    return cues


def _action_values(paths: list[_Path], rewards: Sequence[bool]) -> dict[Perceived, dict[str, float]]:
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
    return q


def _paths(
    traces: Sequence[Sequence[Stage]], rewards: Sequence[bool], decisive: Collection[str]
) -> tuple[list[_Path], dict[Perceived, Conditions]]:
    """Channels are continuous, so at each stage they are cut into states only where the reward differs."""
    paths: list[_Path] = [[] for _ in traces]
    seen = [Channels() for _ in traces]
    described = {}
    for stage in range(max(map(len, traces), default=0)):
        going = [index for index, trace in enumerate(traces) if stage < len(trace)]
        for index in going:
            seen[index] |= traces[index][stage].seen
        rows = [seen[index] for index in going]
        outcomes = [rewards[index] for index in going]
        rules = mine(rows, outcomes, caution=_CAUTION)
        if len(rules) == 1:
            rules = mine(rows, outcomes, [name for name in usual_channels(rows) if name in decisive])
        for index in going:
            if rule := rule_for(rules, seen[index]):
                state = stage, rules.index(rule)
                described[state] = rule.cue
                paths[index].append((state, traces[index][stage].action))
    return paths, described
