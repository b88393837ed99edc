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


def accuracy(tried, tests):
    """Where it has tried too few, it does not know, which counts as wrong."""
    rules = mine([row for _, row, _ in tried], [lifts for *_, lifts in tried])
    return np.mean(
        [bool((rule := rule_for(rules, row)) and (rule.chance(lifts) or 0) > 0.5) for _, row, lifts in tests]
    )


def curious(pool):
    looked, tried = [], []
    while pool:
        looked.append(thing := pool.pop(np.argmax(salience([each[0] for each in pool], [each[0] for each in looked]))))
        if doubt([row for _, row, _ in tried], [lifts for *_, lifts in tried], thing[1]):
            tried.append(thing)
    return tried


@pytest.mark.long
@pytest.mark.timeout(600)
def test_curiosity_needs_at_most_half_the_interactions():
    curves, counts = {"curious": [], "random": []}, []
    for seed in range(20 if SOAK else 1):
        random = np.random.default_rng(seed)
        pool = [seen(random, number < LIFTING, False) for number in random.permutation(POOL)]
        tests = [seen(random, bool(number % 2), True) for number in range(20)]
        for name, tried in (("curious", curious(list(pool))), ("random", pool)):
            curves[name].append([accuracy(tried[:count], tests) for count in range(1, POOL + 1)])
            counts += [len(tried)] * (name == "curious")
    means = {name: np.mean(each, axis=0) for name, each in curves.items()}
    final = means["random"][-1]
    needed = {name: 1 + int(np.flatnonzero(each >= final).min(initial=99)) for name, each in means.items()}
    print(f"final accuracy {final:.3f}, reached after {needed}; curiosity stops after {np.mean(counts)}")
    assert final > 0.95 and needed["curious"] <= (needed["random"] if SOAK else POOL) / 2
