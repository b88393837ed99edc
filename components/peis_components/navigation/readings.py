"""What a robot's range sensors measured, where and when, and whether that shows the way ahead."""

import asyncio
import math
from collections import deque
from collections.abc import AsyncIterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import peis
from peis_components.localisation.pose import Pose

Array = NDArray[Any]

BLIND_FOR = 30.0  # seconds for which a blind robot stands and waits, before its task is told

_TOGETHER = 0.1  # seconds within which a pose and a reading count as one moment
_POSES = 500  # among which a late reading can find its own
_LONGEST_STEP = 3.0  # seconds; a stamp that leaps further is from another clock
_AHEAD = math.radians(60)  # to either side
_GAP = math.radians(10)  # in which a chair's leg can hide, close by
_NARROWEST_VIEW = math.radians(25)  # to either side. A cloud does not say how wide its camera's view is.


async def posed(
    component: peis.Component, poses: peis.Input, readings: peis.Input
) -> AsyncIterator[tuple[Pose, peis.Tuple]]:
    """Yield the latest reading once, with the pose at which it was taken. Without a known pose it yields nothing."""
    history: deque[dict[str, Any]] = deque(maxlen=_POSES)
    answered = None
    async for port, t in component.updates():
        if port is poses:
            history.append(t.value)
        latest, reading = poses.latest, readings.latest
        if not (latest and reading) or reading.seq == answered:
            continue
        value = _nearest([latest.value, *reversed(history)], reading.value.get("time"))
        if value and (pose := Pose.of(value)).is_known:
            answered = reading.seq
            yield pose, reading


def _nearest(newest_first: list[dict[str, Any]], time: float | None) -> dict[str, Any] | None:
    if time is None or newest_first[0].get("time") is None:
        return newest_first[0]
    best = newest_first[0]
    for pose in newest_first:
        if pose.get("time") is None or abs(pose["time"] - time) > abs(best["time"] - time):
            break  # anything older is further off, or from before its clock started again
        if abs(pose["time"] - time) < abs(best["time"] - time):
            best = pose
    return best if abs(best["time"] - time) <= _TOGETHER else None


class Stopwatch:
    """Counts seconds by the readings' own stamps, or by their arrival where the stamps are absent or stand still."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._stamp = math.nan
        self._arrival = math.nan

    @property
    def is_running(self) -> bool:
        return not math.isnan(self._arrival)

    def pause(self) -> None:
        """The time until the next reading does not count."""
        self._stamp = math.nan
        self._arrival = math.nan

    def tick(self, reading: dict[str, Any]) -> None:
        stamp = math.nan if reading.get("time") is None else reading["time"]
        arrival = asyncio.get_running_loop().time()
        steps = stamp - self._stamp, arrival - self._arrival
        self.seconds += next((step for step in steps if 0 < step <= _LONGEST_STEP), 0)
        self._stamp = stamp
        self._arrival = arrival


def beams(scan: dict[str, Any]) -> tuple[Array, Array]:
    """Return a LaserScan's angles and ranges, with NaN for each range that says nothing."""
    ranges = known_ranges(scan["ranges"])
    angles = scan["angle_min"] + scan["angle_increment"] * np.arange(len(ranges))
    if not (np.isfinite(angles).all() and scan["range_max"] > 0):
        return np.empty(0), np.empty(0)
    return angles, ranges


def known_ranges(ranges: Array) -> Array:
    """Drivers report a failed beam as NaN, zero or a negative number. An infinite one met nothing, which is news."""
    ranges = np.ravel(ranges).astype(float)
    return np.where(ranges > 0, ranges, np.nan)


def scan_blindness(angles: Array, ranges: Array) -> str | None:
    """Say why a scan does not show the way ahead, if so. A few scattered beams may fail."""
    is_unknown = np.isnan(known_ranges(ranges))
    if is_unknown.all():
        return "its laser sees nothing valid"
    bearings = np.arctan2(np.sin(angles), np.cos(angles))
    ahead = np.flatnonzero(np.abs(bearings) <= _AHEAD)
    ahead = ahead[np.argsort(bearings[ahead])]
    spacing = abs(angles[1] - angles[0]) if len(angles) > 1 else 0
    if np.abs(bearings).min() > max(spacing, _GAP):
        return "its laser does not look ahead"
    known = np.flatnonzero(~is_unknown[ahead])
    longest_run = np.diff([-1, *known, len(ahead)]).max() - 1
    if len(known) <= len(ahead) / 2 or longest_run * spacing > _GAP:
        return "its laser sees only part of the way ahead"
    return None


def known_points(cloud: dict[str, Any]) -> Array:
    """Return a PointCloud's points, without the failed ones, which are NaN or lie at the sensor itself."""
    if not cloud["points"].size:
        return np.empty((0, 3))
    points = cloud["points"][:, :3]
    return np.asarray(points[np.isfinite(points).all(axis=1) & points[:, :2].any(axis=1)])


def cloud_blindness(points: Array, height: float) -> str | None:
    """Say why some known points do not show the way ahead to a robot of some height, if so."""
    if not len(points):
        return "its point cloud has no valid point"
    low = points[points[:, 2] < height]
    sectors = round(2 * _NARROWEST_VIEW / _GAP)
    counts, _ = np.histogram(np.arctan2(low[:, 1], low[:, 0]), sectors, (-_NARROWEST_VIEW, _NARROWEST_VIEW))
    return None if counts.all() else "its point cloud shows only part of the way ahead"
