"""Builds a robot's map: it pairs each reading with the pose of its own time, and localises it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import peis
from peis_components.frames import MAP
from peis_components.localisation.localiser import Localiser
from peis_components.localisation.pairing import Pairing
from peis_components.localisation.pose import Pose
from peis_components.localisation.scans import Beams, sweep_of
from peis_components.localisation.trajectory import Trajectory, stamp_of
from peis_components.navigation.blindness import scan_blindness
from peis_components.navigation.grid import CELL, Array, OccupancyGrid, inflated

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
        self.known: dict[str, Any] = {}  # the last map, as an OccupancyGrid
        self.follow(Trajectory())

    def follow(self, trajectory: Trajectory) -> None:
        """Begin, or go on after a pause."""
        self.trajectory = trajectory
        self._pairing = Pairing(trajectory)

    @property
    def waiting_for(self) -> str:
        return self._pairing.waiting_for

    def note_frame(self, pose: peis.Tuple) -> None:
        self._frame = self._frame or frame_of(pose.value)
        if self._frame != frame_of(pose.value):
            raise NewFrame

    def add(self, reading: peis.Tuple) -> None:
        self._pairing.add(reading)

    def update(self, is_fix: bool) -> tuple[dict[str, Any], peis.Tuple] | None:
        """Map the newest reading that the poses have caught up with. Return the Navigability, and that reading."""
        if not (taken := self._pairing.take()):
            return None
        t, time = taken
        return self.ground(t.value, time, is_fix), t

    def ground(self, reading: dict[str, Any], time: float, is_fix: bool = False) -> dict[str, Any]:
        """Take a reading of a time in the trajectory, and return the Navigability."""
        sight = self._see(reading, time, is_fix)
        self.known = known = self._grid_at(sight.pose).known()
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
        trajectory.drifts = t.value.get("drifts") is True
        trajectory.add(pose, stamp_of(t.value), now, f"{t.address} in {frame_of(t.value)}")
    return pose.is_known
