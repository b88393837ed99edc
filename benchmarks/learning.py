"""The learners' speed, memory and scores on real tables. Exits 1 if a target is missed."""

import gc
import os
import sys
import time
import tracemalloc
from pathlib import Path

import digits
import numpy as np
from peis_components.learning import AffordanceLearner, CrossModalLVQ
from peis_components.learning.evaluation import evaluate

DATA = Path(os.environ.get("PEIS_DATA", Path(__file__).parents[2] / "shared" / "data"), "learning")
missed = []


def stream(count):
    random = np.random.default_rng(0)
    return random.normal(size=(count, 2, 1, 12)) + random.integers(0, 2, (count, 1, 1, 1)) * 3


def costs():
    print("| learner | `partial_fit`, mean, µs | target | worst, ms | `predict`, ms | KB at 1,000 | at 100,000 |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    for make, target in ((lambda steps: AffordanceLearner(), 100), (lambda steps: CrossModalLVQ(n_steps=steps), 300)):
        model, times, sizes = make(20_000), [], []
        for X, Y in stream(20_000):
            began = time.perf_counter()
            model.partial_fit(X, Y)
            times.append(time.perf_counter() - began)
        began = time.perf_counter()
        model.predict(X)
        predicting, samples = time.perf_counter() - began, stream(100_000)
        tracemalloc.start()
        model = make(100_000)
        for count, (X, Y) in enumerate(samples, 1):
            model.partial_fit(X, Y)
            if count in (1000, 100_000):
                gc.collect()
                sizes.append(tracemalloc.get_traced_memory()[0] / 1000)
        tracemalloc.stop()
        name, mean = type(model).__name__, float(np.mean(times)) * 1e6
        figures = mean, target, max(times) * 1e3, predicting * 1e3, *sizes
        print(f"| `{name}` | {' | '.join(f'{each:.0f}' for each in figures)} |")
        if mean >= target:
            missed.append(f"{name}'s speed")
        if sizes[1] > 1.1 * sizes[0] + 20:
            missed.append(f"{name}'s memory")


def scores():
    print("\n| table | `AffordanceLearner` | `CrossModalLVQ` | batch |\n| --- | ---: | ---: | ---: |")
    mfeat = digits.read(DATA / "mfeat.csv.gz")
    cases = [
        (f"mfeat, digits {' '.join(map(str, each))}", digits.only(mfeat, each), len(each), False)
        for each in digits.SUBSETS
    ]
    cases += [(f"mfeat, all ten, told k = {k}", mfeat, k, True) for k in (2, 4)]
    others = [("mfeat, all ten", mfeat, 10, False), ("taps", digits.read(DATA / "baltazar-tap.csv"), 2, False)]
    for case in cases + others:
        name, episodes, k, told = case
        results = evaluate(digits.methods(k, told), episodes, trials=5, jobs=-1)
        cells = (
            f"{100 * each.score:.1f} ± {100 * each.error:.1f} ({each.classes.mean():.1f})" for each in results.values()
        )
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
        if (
            any(case is each for each in cases)
            and results["ours"].score < max(r.score for r in results.values()) - 0.02
        ):
            missed.append(name)


if __name__ == "__main__":
    costs()
    scores()
    sys.exit(f"missed: {', '.join(missed)}" if missed else 0)
