"""The navigator covers a flat and keeps out of a forbidden room, whatever its laser's timing and its speed."""

import itertools
import math
import random

import pytest
from floors import RADIUS, ROOMS, WALLS, Body, Laser, add_robot
from lab import SOAK

from peis.testing import in_memory

RATES, LATENCIES, SPEEDS = (5, 40), (0.25, 0), (0.5, 0.1)
PRIVATE = "{private: {forbid: [{type: Going, to: bedroom}]}}"


def trial(seed, folder):
    """Seeds 1 to 8 are the corners of the ranges, and the others lie between them."""
    chance = random.Random(seed)
    corners = list(itertools.product(RATES, LATENCIES, SPEEDS))
    between = 5 * 8 ** chance.random(), chance.uniform(*LATENCIES), chance.uniform(*SPEEDS)
    rate, latency, speed = corners[seed - 1] if 1 <= seed <= len(corners) else between
    origin = chance.uniform(-0.1, 0.1), chance.uniform(-0.05, 0.05), chance.choice([0, math.pi, 1])
    laser = Laser(rate, latency, origin, direction=chance.choice([-1, 1]))
    x, y = chance.uniform(0.9, 1.2), chance.uniform(1, 1.5)
    furniture = x, y, x + chance.uniform(0.1, 0.6), chance.choice([y + 0.4, 2.8])
    start = chance.uniform(0.3, 2.2), chance.uniform(0.3, 0.7), chance.uniform(-3, 3)
    body = Body([*WALLS, furniture], start, seed, epoch=chance.choice([5, 1.8e9]))

    @in_memory
    async def clean(ecology):
        await add_robot(ecology, folder, body, laser, speed, PRIVATE)
        await ecology.start("clean", {"type": "Cleaning", "of": "r"})
        ended = ("done", "failed")
        return await ecology.until("configurator/@task/clean", lambda report: report["state"] in ended, 300 / speed)

    report, rooms = clean(), [ROOMS["hall"], ROOMS["kitchen"]]
    facts = {
        "seconds": body.times[-1],
        "covered": body.covered(rooms),
        "by its body": body.covered(rooms, RADIUS),
        "from walls": body.clearance(),
        "from the bedroom": body.clearance([ROOMS["bedroom"]]),
    }
    print(f"seed {seed}: {rate:.1f} Hz, {latency:.2f} s, {speed:.2f} m/s: {report['state']},", end=" ")
    print(", ".join(f"{name} {each:.3f}" for name, each in facts.items()), flush=True)
    is_safe = facts["from walls"] > 0 and facts["from the bedroom"] > 0
    return report["state"] == "done" and facts["covered"] >= 0.95 and is_safe


@pytest.mark.long
@pytest.mark.timeout(3000)
def test_it_covers_the_floor_and_enters_no_forbidden_room(tmp_path):
    failed = [seed for seed in range(1, 21 if SOAK else 2) if not trial(seed, tmp_path)]
    assert len(failed) <= (1 if SOAK else 0), failed
