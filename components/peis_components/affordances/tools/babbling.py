"""Behavioural babbling: the robot tries its behaviours at random, and knows nothing of the tool."""

import numpy as np

from peis_components.affordances.tools.behaviours import STROKES, Move, Reach
from peis_components.affordances.tools.sight import ToolScene

TRIES = 1200  # strokes with each tool
SPAN = 0.6  # metres
_POSITIONING = 1 / 5  # it is one behaviour of five, beside a stroke in each direction
_DRAWS = 50


def babble(scene: ToolScene, reach: Reach, random: np.random.Generator, span: float = SPAN) -> Move:
    """Choose a behaviour. The wrist is put where the puck lies up to `span` ahead of it, and half of that aside."""
    strokes = [name for name, way in STROKES.items() if scene.wrist and reach.allows(scene.wrist, way)]
    if strokes and scene.puck and random.random() >= _POSITIONING:
        return Move(stroke=strokes[random.integers(len(strokes))])
    if scene.puck:
        places = scene.puck - random.uniform((-span / 2, 0), (span / 2, span), (_DRAWS, 2))
        for x, y in places[reach.allows(places)].tolist():
            return Move(wrist=(x, y))
    return aside(reach, random)


def aside(reach: Reach, random: np.random.Generator) -> Move:
    """Move the wrist anywhere, as the arm may be hiding the puck."""
    distance, angle = (reach.least + reach.most) / 2, random.uniform(-1, 1)
    return Move(wrist=(float(distance * np.sin(angle)), float(distance * np.cos(angle))))
