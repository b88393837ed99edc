"""Pushes without an ecology: the same table, noise and perception, in one process."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from peis_components.perception import effect_features, sight

from peis_sim.drivers.noise import noisy
from peis_sim.engine.table import FRAME, SPEED, WATCHED, Tabletop
from peis_sim.scenarios.push import THINGS


def push(name: str, seed: int, number: int) -> tuple[NDArray[Any], NDArray[Any], str]:
    """Return the features that the cameras give of one push, and for scoring, what the thing truly did."""
    random = np.random.default_rng([seed, number, *name.encode()])
    background = noisy(Tabletop(None, random).photograph("colour"), random)["pixels"]
    table = Tabletop(THINGS[name], random)
    before = noisy(table.photograph("depth"), random)
    table.push(SPEED)
    frames = []
    for _ in range(round(WATCHED / FRAME)):
        frames.append(noisy(table.photograph("colour"), random)["pixels"])
        table.step()
    features = sight(before["depth"], before["pixels"], before["projection"]).features
    return features, effect_features(frames, [FRAME * each for each in range(len(frames))], background), table.behaviour
