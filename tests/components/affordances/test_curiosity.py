"""Curiosity beside random exploration, on cans that are seen through the simulated camera."""

import numpy as np
import pytest
from lab import SOAK
from peis_components.affordances.curiosity import doubt, salience
from peis_components.affordances.mining import mine, rule_for
from peis_components.perception import OBJECT_FEATURES, sight
from peis_sim.drivers.noise import noisy
from peis_sim.engine.physics import Physics
from peis_sim.engine.scene import Scene
from peis_sim.scenarios.arena import can, from_above

POOL, LIFTING = 48, 12


def seen(random, lifts, is_new):
    thing = can(random, lifts, "shape", is_new, (0, 0))
    frame = noisy(from_above(Physics(Scene(things={"can": thing})), (0, 0)), random)
    afar = dict(zip(["red", "green", "blue", "width", "height"], [*thing.colour, *thing.size[1:]], strict=True))
    close = sight(frame["depth"], frame["pixels"], frame["projection"]).features.tolist()
    return afar, afar | dict(zip(OBJECT_FEATURES, close, strict=True)), lifts


def is_right(tried, tests):
    """Where it has tried too few, it does not know, which counts as wrong."""
    rules = mine([row for _, row, _ in tried], [lifts for *_, lifts in tried])
    return all((rule := rule_for(rules, row)) and (rule.chance(lifts) or 0) > 0.5 for _, row, lifts in tests)


def curious(pool):
    looked, tried = [], []
    while pool:
        looked.append(thing := pool.pop(np.argmax(salience([each[0] for each in pool], [each[0] for each in looked]))))
        if doubt([row for _, row, _ in tried], [lifts for *_, lifts in tried], thing[1]):
            tried.append(thing)
    return tried


def tries_needed(tried, tests):
    """After which it never again misjudges a new can. An explorer that has stopped keeps what it has."""
    assert is_right(tried, tests)
    return 1 + next(count for count in reversed(range(len(tried))) if not is_right(tried[:count], tests))


@pytest.mark.long
@pytest.mark.timeout(600)
def test_curiosity_needs_fewer_tries_than_exploring_at_random():
    by_curiosity, at_random = [], []
    for seed in range(20 if SOAK else 2):
        random = np.random.default_rng(seed)
        pool = [seen(random, number < LIFTING, False) for number in random.permutation(POOL)]
        tests = [seen(random, bool(number % 2), True) for number in range(20)]
        by_curiosity.append(tries_needed(curious(list(pool)), tests))
        # The pool is in a random order already. More orders steady the mean.
        orders = [pool, *([pool[index] for index in random.permutation(POOL)] for _ in range(9))]
        at_random.append([tries_needed(order, tests) for order in orders])
    worst_at_random = max(first for first, *_ in at_random)  # of as many runs as curiosity had
    print(f"mean tries: {np.mean(by_curiosity):.1f} with curiosity, {np.mean(at_random):.1f} at random")
    print(f"most tries: {max(by_curiosity)} with curiosity, {worst_at_random} at random")
    assert np.mean(by_curiosity) <= 2 / 3 * np.mean(at_random)
    if SOAK:  # the worst of two runs says little
        assert max(by_curiosity) <= worst_at_random / 2
