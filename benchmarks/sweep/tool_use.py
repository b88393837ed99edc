"""Learning what a tool affords, and planning with it, on strokes that are made up here."""

import random

from peis_components.affordances.tools.behaviours import STROKES, Reach
from peis_components.affordances.tools.choice import greedy, look_ahead
from peis_components.affordances.tools.sight import Goal
from peis_components.affordances.tools.table import AffordanceTable, Try

from sweep import case

REACH = Reach(0.2, 0.7)


def strokes(count):
    """Each takes the puck most of the way, and is tried twice."""
    chance = random.Random(0)
    for _ in range(count):
        stroke, (x, y) = chance.choice(list(STROKES.items()))
        yield from [Try("hook", stroke, (chance.uniform(-0.1, 0.1), chance.uniform(0.1, 0.3)), (0.7 * x, 0.7 * y))] * 2


@case("`AffordanceTable`, up to its limit of rows, 20 times", "Python", 200, "rows")
def table(size, meter):
    tries, puck, goal = list(strokes(size)), (0, 0.7), Goal((0.2, 0.5), (0.1, 0.1))
    with meter:
        for _ in range(20):
            learned = AffordanceTable()
            for each in tries:
                learned.learn(each)
    rows = learned.rows["hook"]
    with meter("`look_ahead`, 5 times", "Python"):
        plans = [look_ahead(rows, puck, goal, REACH) for _ in range(5)]
    with meter("`greedy`, 200 times", "Python"):
        moves = [greedy(rows, puck, (0, 0.4), goal, REACH) for _ in range(200)]
    assert all(plans + moves) or size < 200
