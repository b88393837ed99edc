"""The mapper on real laser logs, on worse copies of them and in simulated corridors. Exits 1 if a target is missed.

Name some of the parts to run only those. `--pictures FOLDER` draws the maps of the real logs.
"""

import argparse
import gc
import math
import os
import sys
import time
import tracemalloc
from pathlib import Path

import buildings
import carmen
import cv2
import mapping_cases
import mapping_daemon
import numpy as np
from peis_components.localisation import Mapper

DATA = Path(os.environ.get("PEIS_DATA", Path(__file__).parents[2] / "shared" / "data"), "laser")
LOGS = ("intel", "fr079")
SPAN = 100  # scans within which a lost robot is to find itself
missed = []


def heading(*columns):
    print(f"\n| {' | '.join(columns)} |\n| --- |{' ---: |' * (len(columns) - 1)}")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def mapped(log, scans=slice(None)):
    """Return the mapper after a log, and the processor seconds of each scan."""
    mapper, seconds = Mapper(), []
    for odometry, ranges in zip(log.odometry[scans], log.ranges[scans], strict=True):
        began = time.process_time()
        mapper.add(odometry, log.angles, ranges)
        seconds.append(time.process_time() - began)
    return mapper, np.array(seconds)


def scored(name, log, mapper):
    metres, radians = carmen.errors(log, mapper.trajectory())
    if not metres.mean() < 0.10:
        missed.append(name)
    alone = carmen.errors(log, log.odometry)[0].mean()
    return (
        len(metres),
        f"{alone:.2f}",
        f"{metres.mean():.3f}",
        f"{metres.max():.2f}",
        f"{np.degrees(radians.mean()):.2f}",
    )


SCORES = "relations", "odometry, m", "mean, m", "worst, m", "heading, °"


def draw(mapper, path):
    grid = mapper.grid()
    picture = np.select([grid["cells"] == 100, grid["cells"] == 0], [0, 255], 205).astype(np.uint8)
    picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
    way = (mapper.trajectory()[:, :2] - (grid["x"], grid["y"])) / grid["resolution"]
    cv2.polylines(picture, [way.astype(np.int32)], False, (60, 110, 230))
    cv2.imwrite(str(path), picture[::-1], [cv2.IMWRITE_PNG_COMPRESSION, 9])


def real():
    heading("log", *SCORES, "times real time", "slowest scan, ms", "keyframes", "saved, MB")
    for name in LOGS:
        log = carmen.read(DATA, name)
        mapper, seconds = mapped(log)
        speed, saved = np.ptp(log.times) / seconds.sum(), mapper.save()
        size = sum(np.asarray(each).nbytes for each in saved.values())
        costs = f"{speed:.0f}", f"{seconds.max() * 1e3:.0f}", len(saved["poses"]), f"{size / 1e6:.1f}"
        row(name, *scored(name, log, mapper), *costs)
        if speed < 10:
            missed.append(f"the speed on {name}")
        if arguments.pictures:
            draw(mapper, arguments.pictures / f"map-{name}.png")


def degraded():
    heading("log", *SCORES)
    for name in LOGS:
        whole = carmen.read(DATA, name)
        for how, degrade in mapping_cases.DEGRADED.items():
            log = degrade(whole)
            row(f"{name}, {how}", *scored(f"{name}, {how}", log, mapped(log)[0]))


def corridors():
    heading("corridors", *SCORES, "slowest scan, ms")
    for name in mapping_cases.CORRIDORS:
        for seed in range(3):
            log = mapping_cases.simulated(name, seed)
            mapper, seconds = mapped(log)
            row(f"{name}, seed {seed}", *scored(f"{name}, seed {seed}", log, mapper), f"{seconds.max() * 1e3:.0f}")


def found():
    """Map the first 60% of a log. Then start at places in the rest, or be carried there with no sign in odometry."""
    heading("log", "how", "found, on mapped ground", "found, elsewhere", "median scans", "trials with a wrong pose")
    for name in LOGS:
        log = carmen.read(DATA, name)
        part = int(0.6 * len(log.times))
        truth, saved = mapped(log)[0].trajectory(), mapped(log, slice(part))[0].save()
        starts = np.random.default_rng(0).integers(part, len(truth) - SPAN, 20)
        is_mapped = np.array([np.hypot(*(truth[:part, :2] - truth[each, :2]).T).min() < 1 for each in starts])
        for how in ("restarted", "carried"):
            homes = [trial * part // len(starts) if how == "carried" else None for trial in range(len(starts))]
            waits, wrong = np.transpose([sought(log, truth, saved, *each) for each in zip(starts, homes, strict=True)])
            counts = (f"{np.isfinite(waits[each]).sum()} of {each.sum()}" for each in (is_mapped, ~is_mapped))
            row(name, how, *counts, f"{np.nanmedian(waits):.0f}", int(wrong.sum()))
            if wrong.any():
                missed.append(f"a wrong pose on {name}, {how}")


def sought(log, truth, saved, start, home):
    """Return the scans until it trusts a right pose, or NaN, and whether it trusted a wrong one before."""
    mapper, wheels, was_wrong = Mapper(saved=saved), log.odometry[start], False
    if home is not None:
        mapper.suggest(truth[home])
        for scan in range(home, home + 60):
            wheels = log.odometry[scan]
            mapper.add(wheels, log.angles, log.ranges[scan])
    for wait, step in enumerate(carmen.steps(log.odometry[[start] * SPAN], log.odometry[start : start + SPAN])):
        pose = mapper.add(buildings.after(wheels, step), log.angles, log.ranges[start + wait])
        if not mapper.doubt and math.dist(pose[:2], truth[start + wait, :2]) < 0.5:
            return wait + 1, was_wrong
        was_wrong |= not mapper.doubt
    return math.nan, was_wrong


def daemon():
    """The component's poses are compared with the class's final trajectory, which later loops have corrected."""
    heading("log", "scans", "poses", "median error, m", "worst, m", "neighbour's delay, ms", "99.9%", "worst")
    log = carmen.read(DATA, "fr079")
    final = mapped(log)[0].trajectory()
    final = dict(zip(log.times, carmen.steps(final[[0] * len(final)], final)[:, :2], strict=True))
    poses, delays = mapping_daemon.played(log)
    errors = [math.dist(place, final[stamp]) for stamp, place in poses.items()]
    lateness = (f"{each * 1e3:.1f}" for each in np.quantile(delays, [0.5, 0.999, 1]))
    row("fr079", len(final), len(poses), f"{np.median(errors):.3f}", f"{max(errors):.2f}", *lateness)
    if delays.max() > 0.25 or len(poses) < 0.8 * len(final):
        missed.append("the daemon")


def memory():
    """Laps of a simulated flat, each on a slightly different line, while someone walks about in it."""
    heading("laps", "scans", "keyframes", "edges", "memory, MB", "mean error in that lap, m")
    random, laser = np.random.default_rng(0), buildings.Laser(buildings.FLAT, rays=360, view=math.tau)
    corners = [each + complex(*random.uniform(-0.2, 0.2, 2)) for each in buildings.TOUR * 100]
    truth = buildings.route([*corners, corners[0]], step=0.2, turn=0.2)
    walker, odometry = buildings.route([3.3 + 0.5j, 3.3 + 5.5j, 3.3 + 0.5j], step=0.17), buildings.odometry(truth)
    reports, sizes, errors = {len(truth) * laps // 100: laps for laps in (2, 10, 50, 100)}, {}, np.zeros(100)
    tracemalloc.start()
    mapper = Mapper(start=truth[0], keep_trajectory=False)
    for count, (true, wheels) in enumerate(zip(truth, odometry, strict=True), 1):
        pose = mapper.add(wheels, laser.angles, laser.scan(true, [complex(*walker[count % len(walker), :2])]))
        errors[count % len(errors)] = math.dist(pose[:2], true[:2])
        if laps := reports.get(count):
            gc.collect()
            sizes[laps], saved = tracemalloc.get_traced_memory()[0] / 1e6, mapper.save()
            row(laps, count, len(saved["poses"]), len(saved["ends"]), f"{sizes[laps]:.2f}", f"{errors.mean():.3f}")
            del saved
    tracemalloc.stop()
    if sizes[100] > 1.15 * sizes[50]:
        missed.append("memory")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (real, degraded, corridors, found, daemon, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--pictures", type=Path)
    arguments = parser.parse_args()
    for each in arguments.parts or parts:
        parts[each]()
    sys.exit(f"missed: {'; '.join(missed)}" if missed else 0)
