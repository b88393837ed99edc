"""Whether ten times the size costs at most twelve times as much, for each feature. Sends only on loopback.

The cases are in benchmarks/sweep/, and docs/reference/results/growth.md gives the method. What this prints is the
end of that page, under "Figures".
"""

import argparse
import asyncio
import gc
import importlib
import inspect
import itertools
import math
import multiprocessing
import os
import pkgutil
import signal
import sys
import tempfile
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import NamedTuple

import pytest
import sweep
from sweep import CASES, Case, Meter

BOUND = 12.0
TRIES = 3  # a busy machine only ever adds, so a case that is over is run again, and the least cost counts
PATIENCE = 120.0
# What a difference may be out by: a share of the fixed cost, and the grain of the measure.
NOISE, GRAIN = 0.1, {"s": 0.02, "MB": 0.5}


class NotRun(Exception):
    pass


class Row(NamedTuple):
    feature: str
    interface: str
    unit: str


def run(case: Case, size: int, folder: str, answer: Connection) -> None:
    os.setpgid(0, 0)
    os.dup2(2, 1)  # only the tables go to the output
    # What was imported for the other cases must neither slow this one's collections of garbage nor put them off.
    gc.freeze()
    gc.collect()
    os.chdir(folder)
    os.environ.update(PEIS_HOME=f"{folder}/home", PEIS_ECOLOGY="sweep", OMP_NUM_THREADS="1")
    meter = Meter(case.unit)
    try:
        if inspect.iscoroutine(work := case.run(size, meter)):
            asyncio.run(work)
    except pytest.skip.Exception as lack:  # as the tests' rigs say that this machine lacks something
        answer.send(NotRun(str(lack)))
        return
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
            costs = answers.recv() if answers.poll() else {}
            if isinstance(costs, NotRun):
                raise costs
            return costs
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


def show(case: Case, tries: int) -> list[str]:
    """Print its rows, and return a line for each that is over the bound."""
    name, size, over = f"`{case.name}`", f"{case.size:,} {case.of}", []
    try:
        rows = measure(case, tries)
    except NotRun as lack:
        print(f"| {name} | {case.feature} | {case.interface} | {size} | not run: {lack} | | | |", flush=True)
        return []
    for row, costs in rows.items():
        ratio = ratio_of(*costs, row.unit)
        cells = [f"{cost:.2f} {row.unit}" if cost < math.inf else "failed" for cost in costs]
        print("|", " | ".join([name, row.feature, row.interface, size, *cells]), f"| {ratio:.1f} |", flush=True)
        if ratio > BOUND:
            over.append(f"- {name}, {row.feature}: {ratio:.1f}")
    return over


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
    began, over = time.monotonic(), []
    for area, cases in itertools.groupby(chosen, lambda case: case.run.__module__):
        print(f"\n### `{area.partition('.')[2]}`\n\n{sys.modules[area].__doc__}\n")
        print("| case | feature | through | n | fixed | at n | at 10 n | ratio |")
        print("| --- | --- | --- | --- | --- | --- | --- | --- |", flush=True)
        for case in cases:
            over += show(case, arguments.tries)
    print(f"\n### Over the bound\n\nThe run took {(time.monotonic() - began) / 60:.1f} minutes.", end=" ")
    print(f"These rows are over {BOUND:g}:\n" if over else f"No row is over {BOUND:g}.", *over, sep="\n")
    return 1 if over else 0


if __name__ == "__main__":
    sys.exit(main())
