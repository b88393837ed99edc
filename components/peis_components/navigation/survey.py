"""Builds a robot's map: it pairs each reading with the pose of its own time, and localises it."""

import math
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import peis
from peis_components.localisation.localiser import Localiser
from peis_components.localisation.pose import Pose
from peis_components.localisation.scans import Beams, sweep_of
from peis_components.localisation.trajectory import Trajectory, stamp_of
from peis_components.navigation.blindness import scan_blindness
from peis_components.navigation.grid import CELL, Array, OccupancyGrid, inflated

MAP, ODOM = "map", "odom"

_BUSIEST = 0.09  # the least seconds between two readings that are mapped
_TOGETHER = 0.03  # seconds within which a pose and a ray count as one moment
_APART = 1.0  # seconds between a reading's stamp and the poses', at which their clocks must differ
_BODY = 0.85  # of its radius, within which a beam has met the robot itself


class NewFrame(Exception):
    """The poses are now in another frame, as when a localiser has joined, so all that was mapped is void."""


class Sight(NamedTuple):
    """What one reading showed."""

    pose: Pose
    hits: Array  # on the map
    reach: float
    blindness: str | None


class Survey:
    """It outlives a pause of its component. A subclass says what a reading shows."""

    def __init__(self, radius: float, reach: float) -> None:
        self.radius = radius
        self.reach = reach
        self.on_shift: Callable[[Pose], None] = lambda shift: None
        self._grid: OccupancyGrid | None = None
        self._frame = ""
        self.follow(Trajectory())

    def follow(self, trajectory: Trajectory) -> None:
        """Begin, or go on after a pause."""
        self.trajectory = trajectory
        self.waiting_for = ""
        self._pending: deque[peis.Tuple] = deque(maxlen=100)
        self._mapped_at = -math.inf

    def note_frame(self, pose: peis.Tuple) -> None:
        self._frame = self._frame or frame_of(pose.value)
        if self._frame != frame_of(pose.value):
            raise NewFrame

    def add(self, reading: peis.Tuple) -> None:
        self._pending.append(reading)

    def update(self, is_fix: bool) -> tuple[dict[str, Any], peis.Tuple] | None:
        """Map the newest reading that the poses have caught up with. Return the Navigability, and that reading."""
        trajectory, newest = self.trajectory, None
        if not trajectory:
            self.waiting_for = "a pose"
            return None
        for t in list(self._pending):
            start = trajectory.moment(stamp_of(t.value))
            if abs(start - trajectory.now) > _APART + trajectory.period:
                self.waiting_for = f"a pose from the time of {t.address}, {_skew(start - trajectory.now)}"
            end = trajectory.moment(stamp_of(t.value) + sweep_of(t.value))
            if _TOGETHER < end - trajectory.now < _APART + 2 * trajectory.period:
                break
            self._pending.popleft()
            if trajectory.start - _TOGETHER <= start <= trajectory.now + _TOGETHER:
                newest = t, start
        if not newest or 0 < newest[1] - self._mapped_at < _BUSIEST:
            return None
        t, self._mapped_at = newest
        if trajectory.now - self._mapped_at <= _APART + trajectory.period:
            self.waiting_for = ""
        return self.ground(t.value, self._mapped_at, is_fix), t

    def ground(self, reading: dict[str, Any], time: float, is_fix: bool = False) -> dict[str, Any]:
        """Take a reading of a time in the trajectory, and return the Navigability."""
        sight = self._see(reading, time, is_fix)
        known = self._grid_at(sight.pose).known()
        return known | {
            "cells": inflated(known["cells"], self.radius / CELL),
            "radius": self.radius,
            "blind": sight.blindness,
            "time": reading.get("time"),
            "frame": self._frame or MAP,
            "pose": list(sight.pose),
            "hits": sight.hits.astype(np.float32),
            "reach": sight.reach,
        }

    def _grid_at(self, pose: Pose) -> OccupancyGrid:
        self._grid = self._grid or OccupancyGrid(pose)
        return self._grid

    def _see(self, reading: dict[str, Any], time: float, is_fix: bool) -> Sight:
        """Add a reading to the grid."""
        raise NotImplementedError


class LaserSurvey(Survey):
    def __init__(self, radius: float, reach: float) -> None:
        self._localiser = Localiser()
        super().__init__(radius, reach)

    def follow(self, trajectory: Trajectory) -> None:
        super().follow(trajectory)
        self._localiser.follow(trajectory)

    def _see(self, reading: dict[str, Any], time: float, is_fix: bool) -> Sight:
        beams = Beams.of(reading).beyond(_BODY * self.radius)
        blindness = scan_blindness(beams.angles, beams.ranges)
        beams = beams.deskewed(self.trajectory, time, sweep_of(reading))
        pose = self._localiser.locate(time, beams.hits(), is_fix)
        grid = self._grid_at(pose)
        if shift := self._localiser.take_shift():
            grid.move(shift)
            self.on_shift(shift)
        reach = min(self.reach, reading["range_max"]) if len(beams.ranges) else self.reach
        grid.add_scan(pose, beams, reach)
        return Sight(pose, pose.placed(beams.hits(reach)), reach, blindness)


def frame_of(value: dict[str, Any]) -> str:
    return value.get("frame") or MAP


def note_pose(trajectory: Trajectory, t: peis.Tuple, now: float) -> bool:
    """Add a tuple's pose, and tell whether it is a known one."""
    pose = Pose.of(t.value)
    if pose.is_known:
        trajectory.add(pose, stamp_of(t.value), now, f"{t.address} in {frame_of(t.value)}")
    return pose.is_known


def _skew(seconds: float) -> str:
    return f"whose stamps are {'ahead of' if seconds > 0 else 'behind'} the poses' by over {_APART:g} s"
