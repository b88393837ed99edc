"""Where a laser's beams went, on a robot that moves while the laser turns."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peis_components.localisation.pose import Pose, wrap
from peis_components.localisation.trajectory import Trajectory

Array = NDArray[Any]

_KNOTS = 5  # poses along one sweep, between which the rest are interpolated
_LONGEST_SWEEP = 1.0


def sweep_of(reading: dict[str, Any]) -> float:
    """Return the seconds from a reading's first ray to its last."""
    seconds = (reading.get("time_increment") or 0) * (np.size(reading.get("ranges", 0)) - 1)
    return float(seconds) if 0 < seconds <= _LONGEST_SWEEP else 0.0


@dataclass(frozen=True)
class Beams:
    """In the robot's frame at the time of the first ray. A range is NaN if unknown, and infinite if it met nothing."""

    starts: Array
    angles: Array
    ranges: Array

    @classmethod
    def of(cls, scan: dict[str, Any]) -> "Beams":
        """Read a LaserScan. Drivers report a failed beam as NaN, zero or a negative number."""
        ranges = np.ravel(scan["ranges"]).astype(float)
        origin = Pose(*(0, 0, 0) if scan.get("origin") is None else scan["origin"])
        geometry = origin.x + origin.y + origin.heading + scan["angle_min"] + scan["angle_increment"]
        if not (math.isfinite(geometry) and scan["range_max"] > 0):
            return cls(np.empty((0, 2)), np.empty(0), np.empty(0))
        angles = origin.heading + scan["angle_min"] + scan["angle_increment"] * np.arange(len(ranges))
        return cls(np.tile(origin[:2], (len(ranges), 1)), angles, np.where(ranges > 0, ranges, np.nan))

    @property
    def rays(self) -> Array:
        return np.column_stack([np.cos(self.angles), np.sin(self.angles)])

    def hits(self, within: float = math.inf) -> Array:
        met = self.ranges < within
        return np.asarray(self.starts[met] + self.rays[met] * self.ranges[met, None])

    def beyond(self, radius: float) -> "Beams":
        """Return them without those that end within a radius of the robot's middle, on its own body."""
        ends = self.starts + self.rays * np.where(np.isfinite(self.ranges), self.ranges, np.nan)[:, None]
        return Beams(self.starts, self.angles, np.where(np.hypot(*ends.T) < radius, np.nan, self.ranges))

    def deskewed(self, trajectory: Trajectory, start: float, sweep: float) -> "Beams":
        """Move each by what the robot did between the first ray and its own."""
        if not (sweep and len(self.ranges)):
            return self
        back, knots = trajectory.at(start).inverse(), np.linspace(0, 1, _KNOTS)
        moves = [back.then(trajectory.at(start + sweep * share)) for share in knots]
        shares = np.linspace(0, 1, len(self.ranges))
        x, y, turn = (np.interp(shares, knots, each) for each in np.array([(*m[:2], wrap(m[2])) for m in moves]).T)
        ahead, left = self.starts.T
        cos, sin = np.cos(turn), np.sin(turn)
        starts = np.column_stack([x + cos * ahead - sin * left, y + sin * ahead + cos * left])
        return Beams(starts, self.angles + turn, self.ranges)
