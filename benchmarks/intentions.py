"""The figures of docs/reference/results/intentions.md. Exits 1 if a target is missed.

The constants were tuned on seeds below 1000, so none of those is used here.
"""

import os
import sys
import time
from pathlib import Path

import hands
import numpy as np
import reaches
import walks
from peis_components.people.intentions import HandModel, HandWatcher

DATA = Path(os.environ.get("PEIS_DATA", Path(__file__).parents[2] / "shared" / "data"), "hands", "reaches.csv.gz")
TARGET = 0.91
VARIED = 8  # of the models are tried under other conditions too
LESSONS = range(1000, 1020)  # each is a model, learned from three examples of each action
CONDITIONS = {
    "as described": {},
    "with no hindsight": {"hindsight": 0},
    "with 0.5 s of hindsight": {"hindsight": 0.5},
    "10 Hz": {"rate": 10},
    "100 Hz": {"rate": 100},
    "things seen at 6 Hz": {"thing_rate": 6},
    "1 mm of noise": {"noise": 0.001},
    "10 mm of noise": {"noise": 0.01},
    "5 mm of sway": {"sway": 0.005},
    "an early peak of speed": {"profile": hands.lopsided},
    "an even speed": {"profile": hands.even},
    "two overlapping strokes": {"profile": hands.halting},
}


def row(name, scores):
    """Print the mean of each score over the models, and return those means."""
    means = {key: np.mean([each[key] for each in scores]) for key in scores[0]}
    errors = {key: np.std([each[key] for each in scores], ddof=1) / len(scores) ** 0.5 for key in means}
    print(
        f"{name:28}",
        *(f"{key} {100 * means[key]:.1f} ± {100 * errors[key]:.1f}" for key in means),
        sep="  ",
        flush=True,
    )
    return means


def simulated_hands():
    models = {seed: HandModel().fit(hands.examples(seed)) for seed in LESSONS}
    cut = row("cut, frame by frame", [hands.score_cut(model, seed + 500, 5) for seed, model in models.items()])
    row("stream", [hands.score_stream(model, [seed]) for seed, model in models.items()])
    for name, conditions in CONDITIONS.items():
        row(name, [hands.score_stream(models[seed], [seed], **conditions) for seed in LESSONS[:VARIED]])
    return np.mean([cut[action] for action in hands.ACTIONS]) >= TARGET


def curved_reach():
    runs = [hands.curved_reach(seed) for seed in LESSONS]
    surprises = {habit: np.array([each[habit] for each in runs]) for habit in runs[0]}
    gaps = {habit: each[:, 1] - each[:, 0] for habit, each in surprises.items()}
    for habit, each in surprises.items():
        print(f"curved round {habit}: straight and curved {each.mean(axis=0).round(2)}, gap {gaps[habit].mean():.2f}")
    wider = int((gaps["obstacle"] > gaps["nothing"]).sum())
    print(f"the gap is wider after the obstacle in {wider} of {len(runs)}")
    return wider >= 0.9 * len(runs)


def real_reaches():
    every = reaches.read(DATA)
    for each in (None, 5):
        for learner in (reaches.goal_model, reaches.forest):
            people = reaches.score(every, learner, each)
            scores = [dict(zip(reaches.FIFTHS, person, strict=True)) for person in people]
            row(f"{learner.__name__}, {each or 'all'} examples", scores)


def walking():
    for conditions in (
        {},
        {"rate": 20},
        {"rate": 2, "noise": 0.15},
        {"method": walks.unaware_of_doorways},
        {"method": walks.by_nearness},
    ):
        announced, lead, false = walks.score(range(1000, 1150), **conditions)
        name = ", ".join(f"{key} {getattr(value, '__name__', value)}" for key, value in conditions.items())
        print(f"walks {name:30} announced {announced:.0%}, {lead:.1f} s early; a false room in {false:.0%}", flush=True)


def milliseconds(work, items):
    began = time.process_time()
    for each in items:
        work(each)
    return 1000 * (time.process_time() - began) / len(items)


def speed():
    random, examples = np.random.default_rng(0), hands.examples(0)
    print(f"learning from 12 examples: {milliseconds(HandModel().fit, [examples] * 3):.0f} ms")
    frames, _ = hands.filmed(hands.story(random), random)
    for count in (3, 20, 100):
        things = {str(n): (*random.normal(frames[0].hand, 0.5), 0.03) for n in range(count)}
        crowded = [hands.Frame(each.time, each.hand, each.body, things) for each in frames[:100]]
        print(f"{count} things: {milliseconds(HandWatcher(HandModel().fit(examples)).add, crowded):.1f} ms a frame")
    for side in (2, 10):
        rooms = {f"{x} {y}": [(4 * x, 4 * y), (4 * x + 4, 4 * y + 4)] for x in range(side) for y in range(side)}
        announce = walks.announcing(rooms, ())
        cost = milliseconds(lambda now, announce=announce: announce(now, (1 + now, 2)), np.arange(0, 6, 0.2))
        print(f"{len(rooms)} rooms: {cost:.1f} ms a position")


if __name__ == "__main__":
    held = [simulated_hands(), curved_reach()]
    speed()
    walking()
    if DATA.exists():
        real_reaches()
    sys.exit(not all(held))
