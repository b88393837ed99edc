"""Simulated readings of an electronic nose. The foods of one pair smell almost alike."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

CONFUSABLE = [("milk", "yoghurt"), ("fish", "prawns"), ("cabbage", "broccoli"), ("ham", "sausage")]
FOODS = [food for pair in CONFUSABLE for food in pair]
_AIR = np.array([30, 60, 70, 720, 2, 10])
_PAIRS = np.array(
    [[40, 20, 160, 30, 6, 4], [150, 30, 60, 90, 1, 12], [20, 110, 50, 40, 2, 22], [70, 70, 110, 140, 3, 2]]
)


def readings(food: str | None, count: int, random: np.random.Generator) -> NDArray[Any]:
    """Each sniff has its own strength and drift."""
    signature = np.zeros(6)
    for pair, foods in enumerate(CONFUSABLE):
        if food in foods:
            signature = _PAIRS[pair] * (1 + 0.03 * (-1) ** (foods.index(food) + np.arange(6)))
    level = _AIR + signature * random.uniform(0.7, 1.3) * random.normal(1, 0.08, 6)
    return np.asarray(level + random.normal(0, 1, (count, 6)) * [2, 2, 3, 4, 0.3, 0.5])
