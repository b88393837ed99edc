"""Whether ten times the size costs at most twelve times as much, for each feature. Sends only on loopback.

The cases are in benchmarks/sweep/, and docs/reference/results/growth.md gives the method.
"""

import argparse
import asyncio
import gc
import importlib
import inspect
import math
import multiprocessing
import os
import pkgutil
import signal
import sys
import tempfile
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import NamedTuple

import sweep
from sweep import CASES, Case, Meter

BOUND = 12.0
TRIES = 3  # a busy machine only ever adds, so a case that is over is run again, and the least cost counts
PATIENCE = 120.0
# What a difference may be out by: a share of the fixed cost, and the grain of the measure.
NOISE, GRAIN = 0.1, {"s": 0.02, "MB": 0.5}


class Row(NamedTuple):
    feature: str
    interface: str
    unit: str


def run(case: Case, size: int, folder: str, answer: Connection) -> None:
    os.setpgid(0, 0)
    # What was imported for the other cases must neither slow this one's collections of garbage nor put them off.
    gc.freeze()
    gc.collect()
    os.chdir(folder)
    os.environ.update(PEIS_HOME=f"{folder}/home", PEIS_ECOLOGY="sweep", OMP_NUM_THREADS="1")
    meter = Meter(case.unit)
    if inspect.iscoroutine(work := case.run(size, meter)):
        asyncio.run(work)
    meters = {(case.feature, case.interface): meter} | meter.parts
    answer.send({Row(*names, each.unit): each.cost for names, each in meters.items()})


def costs_at(case: Case, size: int) -> dict[Row, float]:
    """Return none if the case fails, or takes too long."""
    forks = multiprocessing.get_context("fork")
    answers, answer = forks.Pipe(duplex=False)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        process = forks.Process(target=run, args=(case, size, folder, answer))
        process.start()
        try:
            process.join(PATIENCE)
            return answers.recv() if answers.poll() else {}
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def ratio_of(fixed: float, small: float, large: float, unit: str) -> float:
    """Take off what the case costs at a hundredth of its size, so that the time to start hides nothing."""
    if math.inf in (fixed, small, large):
        return math.inf
    fixed = min(fixed, small, large)
    return (large - fixed) / max(small - fixed, NOISE * fixed, GRAIN[unit])


def measure(case: Case, tries: int) -> dict[Row, list[float]]:
    costs = {Row(case.feature, case.interface, case.unit): [math.inf] * 3}
    for _ in range(tries):
        for place, size in enumerate([max(1, case.size // 100), case.size, 10 * case.size]):
            for row, cost in costs_at(case, size).items():
                least = costs.setdefault(row, [math.inf] * 3)
                least[place] = min(least[place], cost)
        if not any(BOUND < ratio_of(*each, row.unit) < math.inf for row, each in costs.items()):
            break
    return costs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", help="run only the cases whose names start so, such as space or space.saved"
    )
    parser.add_argument("--tries", type=int, default=TRIES, help="the most runs of a case that is over")
    arguments = parser.parse_args()
    names = tuple(arguments.names) or ("",)
    for area in pkgutil.iter_modules(sweep.__path__):
        if any(name.startswith(f"{area.name}.") or area.name.startswith(name) for name in names):
            importlib.import_module(f"sweep.{area.name}")
    if not (chosen := [case for case in CASES if case.name.startswith(names)]):
        parser.error("no case has such a name")
    print("| case | feature | through | n | fixed | at n | at 10 n | ratio |")
    print("| --- | --- | --- | --- | --- | --- | --- | --- |", flush=True)
    over = []
    for case in chosen:
        for row, costs in measure(case, arguments.tries).items():
            ratio = ratio_of(*costs, row.unit)
            cells = [f"`{case.name}`", row.feature, row.interface, f"{case.size:,} {case.of}"]
            cells += [f"{cost:.2f} {row.unit}" if cost < math.inf else "failed" for cost in costs]
            print("|", " | ".join(cells), f"| {ratio:.1f} |", flush=True)
            if ratio > BOUND:
                over.append(f"{row.feature} ({case.name})")
    if over:
        print(f"\nOver {BOUND:g} times: {', '.join(over)}")
    return 1 if over else 0


if __name__ == "__main__":
    sys.exit(main())
