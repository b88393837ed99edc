"""Laser logs in CARMEN's format, and their score by the relations of Kümmerle et al. It shares no code with peis."""

import bz2
from typing import NamedTuple

import numpy as np


class Log(NamedTuple):
    times: np.ndarray
    odometry: np.ndarray
    angles: np.ndarray
    ranges: np.ndarray
    relations: np.ndarray


def read(folder, name):
    with bz2.open(folder / f"{name}.clf.bz2", "rt") as file:
        lines = [line.split() for line in file if line.startswith("FLASER")]
    rays = int(lines[0][1])
    table = np.array([line[2 : rays + 9] for line in lines], float)
    angles = -np.pi / 2 + np.arange(rays) * np.pi / rays
    relations = np.loadtxt(folder / f"{name}.relations")
    return Log(table[:, -1], table[:, rays : rays + 3], angles, table[:, :rays], relations)


def steps(start, end):
    """Return each pose of `end` as seen from that of `start`."""
    way = (end[:, 0] - start[:, 0] + 1j * (end[:, 1] - start[:, 1])) * np.exp(-1j * start[:, 2])
    return np.column_stack([way.real, way.imag, np.angle(np.exp(1j * (end[:, 2] - start[:, 2])))])


def related(log):
    """Return the step of each relation whose two scans are in the log, and the numbers of those scans."""
    order = np.argsort(log.times)
    times, stamps = log.times[order], log.relations[:, :2]
    nearest = np.rint(np.interp(stamps, times, np.arange(len(times)))).astype(int)
    is_there = (np.abs(times[nearest] - stamps) < 0.005).all(axis=1)
    return log.relations[is_there][:, [2, 3, 7]], *order[nearest[is_there]].T


def errors(log, poses):
    """Return each relation's error in position, and in heading."""
    true, start, end = related(log)
    misses = steps(true, steps(poses[start], poses[end]))
    return np.hypot(misses[:, 0], misses[:, 1]), np.abs(misses[:, 2])
