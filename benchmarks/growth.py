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
import statistics
import sys
import tempfile
import time
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import NamedTuple

import pytest
import sweep
from sweep import CASES, FORKS, Case, Collections, Meter, Span
from sweep.gauge import Gauge

import peis

BOUND = 12.0
SECONDS = 5.0  # the least for which the rounds of a case go on
SECONDS_IF_OVER, ROUNDS_IF_OVER = 25.0, 2
PATIENCE = 120.0
CORES = 2  # the most that take cases, as more would crowd each other out of the caches
# What a difference may be out by: a share of the fixed cost, and the grain of the measure.
NOISE, GRAIN = 0.1, {"s": 0.005, "MB": 0.5}


class NotRun(Exception):
    pass


class Row(NamedTuple):
    feature: str
    interface: str
    unit: str


class Costs(NamedTuple):
    fixed: float
    small: float
    large: float


class Result(NamedTuple):
    judged: Costs
    without_collections: Costs


def run(case: Case, size: int, folder: str, answer: Connection) -> None:
    os.setpgid(0, 0)
    os.dup2(2, 1)  # only the tables go to the output
    # What was imported for the other cases must neither slow this one's collections of garbage nor put them off.
    gc.freeze()
    gc.collect()
    gc.callbacks.append(Collections.note)
    os.chdir(folder)
    os.environ.update(PEIS_HOME=f"{folder}/home", PEIS_ECOLOGY="sweep")
    meter = Meter(case.unit)
    try:
        if inspect.iscoroutine(work := case.run(size, meter)):
            asyncio.run(work)
    except pytest.skip.Exception as lack:  # as the tests' rigs say that this machine lacks something
        answer.send(NotRun(str(lack)))
        return
    meters = {(case.feature, case.interface): meter} | meter.parts
    answer.send({Row(*names, each.unit): each.spans for names, each in meters.items()})


def spans_at(case: Case, size: int, gauge: Gauge) -> dict[Row, list[Span]]:
    """Return none if the case fails, or takes too long."""
    answers, answer = FORKS.Pipe(duplex=False)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        process = FORKS.Process(target=run, args=(case, size, folder, answer))
        process.start()
        try:
            gauge.follow(process, PATIENCE)
            spans = answers.recv() if answers.poll() else {}
            if isinstance(spans, NotRun):
                raise spans
            return spans
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def costs_of(spans: list[Span] | None, unit: str, gauge: Gauge) -> tuple[float, float]:
    """Return what a run cost, and what is left of that without full collections of garbage."""
    if spans is None:
        return math.inf, math.inf
    if unit == "MB":
        peak = max(each.cost for each in spans)
        return peak, peak
    speeds = [(each, gauge.speed(each.began, each.ended)) for each in spans]
    whole = sum(each.cost * speed for each, speed in speeds)
    return whole, whole - sum(each.collecting * speed for each, speed in speeds)


def result_of(row: Row, runs: Iterable[list[dict[Row, list[Span]]]], gauge: Gauge) -> Result:
    """Every run counts. The least of several short runs would be a lucky one, which a long run never is."""
    judged, rest = [], []
    for at_one_size in runs:
        costs = [costs_of(each.get(row), row.unit, gauge) for each in at_one_size]
        judged.append(statistics.fmean(cost for cost, _ in costs))
        rest.append(statistics.fmean(cost for _, cost in costs))
    return Result(Costs(*judged), Costs(*rest))


def sizes_of(case: Case) -> tuple[int, int, int]:
    return max(1, case.size // 100), case.size, 10 * case.size


def noise_of(costs: Costs, unit: str) -> float:
    return max(NOISE * min(costs), GRAIN[unit])


def ratio_of(case: Case, costs: Costs, unit: str) -> float:
    """Compare what each unit of size adds, so that the time to start hides nothing, and proportion gives 10."""
    if math.inf in costs:
        return math.inf
    tiny, small, large = sizes_of(case)
    up_to_small = max(costs.small - min(costs), noise_of(costs, unit)) / (small - tiny)
    up_to_large = (costs.large - min(costs)) / (large - tiny)
    return 10 * up_to_large / up_to_small


def measure(case: Case, is_once: bool) -> dict[Row, Result]:
    tiny, small, large = sizes = sizes_of(case)
    gauge, runs, began = Gauge(), {size: [] for size in sizes}, time.monotonic()
    while True:
        for size in tiny, small, large, small:
            runs[size].append(spans_at(case, size, gauge))
        rows = dict.fromkeys([Row(case.feature, case.interface, case.unit), *runs[tiny][0]])
        results = {row: result_of(row, runs.values(), gauge) for row in rows}
        ratios = [ratio_of(case, each.judged, row.unit) for row, each in results.items()]
        seconds, rounds = time.monotonic() - began, len(runs[large])
        if is_once or math.inf in ratios:
            return results
        if max(ratios) > BOUND and not case.is_square:
            if seconds >= SECONDS_IF_OVER and rounds >= ROUNDS_IF_OVER:
                return results
        elif seconds >= SECONDS:
            return results


def table_of(number: int, is_once: bool) -> tuple[list[str], list[str]]:
    """Return a case's rows, and a line for each that is on the wrong side of the bound."""
    case, began = CASES[number], time.monotonic()
    name, size, lines, wrong = f"`{case.name}`", f"{case.size:,} {case.of}", [], []
    try:
        results = measure(case, is_once)
    except NotRun as lack:
        return [f"| {name} | {case.feature} | {case.interface} | {size} | not run: {lack} | | | | |"], []
    for row, (costs, without_collections) in results.items():
        ratio, rest = ratio_of(case, costs, row.unit), ratio_of(case, without_collections, row.unit)
        cells = [f"{cost:.3f} {row.unit}" if cost < math.inf else "failed" for cost in costs]
        mark = " †" if costs.small - min(costs) < noise_of(costs, row.unit) else ""
        cells += [f"{ratio:.1f}{mark}", f"{rest:.1f}" if without_collections != costs else ""]
        lines.append(f"| {' | '.join([name, row.feature, row.interface, size, *cells])} |")
        if case.is_square and not BOUND < ratio < math.inf:
            wrong.append(f"- {name}, which should be over the bound: {ratio:.1f}")
        elif ratio > BOUND and not case.is_square:
            wrong.append(f"- {name}, {row.feature}: {ratio:.1f}")
    print(f"{case.name} took {time.monotonic() - began:.0f} s", file=sys.stderr)
    return lines, wrong


def take_core(free: "multiprocessing.SimpleQueue[int]") -> None:
    """Each core has a speed of its own, so a case and its gauge stay on one."""
    os.sched_setaffinity(0, {free.get()})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", help="run only the cases whose names start so, such as space or space.saved"
    )
    parser.add_argument("--once", action="store_true", help="run only one round of each case")
    arguments = parser.parse_args()
    names = tuple(arguments.names) or ("",)
    os.environ["OMP_NUM_THREADS"] = "1"  # before NumPy is imported, or its threads would spin on a case's one core
    for area in pkgutil.iter_modules(sweep.__path__):
        if any(name.startswith(f"{area.name}.") or area.name.startswith(name) for name in names):
            importlib.import_module(f"sweep.{area.name}")
    if not (chosen := [number for number, case in enumerate(CASES) if case.name.startswith(names)]):
        parser.error("no case has such a name")
    for module in pkgutil.walk_packages(peis.__path__, "peis."):  # so that no case pays for that
        if module.name != "peis.__main__":
            importlib.import_module(module.name)
    began, over = time.monotonic(), []
    cores, free = sorted(os.sched_getaffinity(0))[:CORES], FORKS.SimpleQueue()
    for core in cores:
        free.put(core)
    with ProcessPoolExecutor(len(cores), FORKS, take_core, (free,)) as pool:
        tables = pool.map(table_of, chosen, itertools.repeat(arguments.once))
        for area, numbers in itertools.groupby(chosen, lambda number: CASES[number].run.__module__):
            print(f"\n### `{area.partition('.')[2]}`\n\n{sys.modules[area].__doc__}\n")
            print("| case | feature | through | n | fixed | at n | at 10 n | ratio | without collections |")
            print("| --- | --- | --- | --- | --- | --- | --- | --- | --- |", flush=True)
            for _, (lines, wrong) in zip(numbers, tables, strict=False):
                print(*lines, sep="\n", flush=True)
                over += wrong
    print(f"\n### Over the bound\n\nThe run took {(time.monotonic() - began) / 60:.1f} minutes.", end=" ")
    print(f"These rows are over {BOUND:g}:\n" if over else f"No feature is over {BOUND:g}.", *over, sep="\n")
    return 1 if over else 0


if __name__ == "__main__":
    sys.exit(main())
