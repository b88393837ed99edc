"""Where one robot can be, grounded in three ways: in a 2D scan, in 3D points, and in the ground's slope."""

import math
from typing import Annotated, Any, ClassVar

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray
from scipy import ndimage

import peis
from peis_components.localisation.pose import Pose
from peis_components.navigation.grid import CELL, OccupancyGrid
from peis_components.navigation.routes import inflated

Array = NDArray[Any]
Length = Annotated[float, Meta(gt=0, le=10)]

_TOGETHER = 0.1  # seconds within which a pose and a reading count as one moment
_PATCH = 0.1  # metres of ground that count as one height


class _Grounding(peis.Component):
    robot: str
    radius: Length
    reach: Length = 3.5

    pose = peis.Input("Pose", of="<robot>", max_age=3)
    reading: ClassVar[peis.Input]
    map = peis.Output("Navigability", of="<robot>")

    def setup(self) -> None:
        self._grid: OccupancyGrid | None = None  # outlives a pause

    def _add(self, grid: OccupancyGrid, pose: Pose, reading: dict[str, Any]) -> None:
        raise NotImplementedError

    def ground(self, pose: Pose, reading: dict[str, Any]) -> dict[str, Any]:
        """Take a reading in, and return the map."""
        self._grid = self._grid or OccupancyGrid(pose)
        self._add(self._grid, pose, reading)
        known = self._grid.known()
        return known | {"cells": inflated(known["cells"], self.radius / CELL), "radius": self.radius}

    async def run(self) -> None:
        answered = None
        async for _ in self.updates():
            pose, reading = self.pose.latest, self.reading.latest
            if not (pose and reading) or reading.seq == answered:
                continue
            time = reading.value.get("time")
            if None in (time, pose.value.get("time")) or abs(pose.value["time"] - time) <= _TOGETHER:
                answered = reading.seq
                self.map.put(self.ground(Pose.of(pose.value), reading.value) | {"time": time})

    def _points(self, pose: Pose, cloud: dict[str, Any]) -> tuple[Array, Array]:
        """Return the places on the map of the points that are in reach, and their heights."""
        points = cloud["points"][np.isfinite(cloud["points"]).all(axis=1)]
        points = points[np.hypot(points[:, 0], points[:, 1]) < self.reach]
        cos, sin = math.cos(pose.heading), math.sin(pose.heading)
        return points[:, :2] @ [[cos, sin], [-sin, cos]] + pose[:2], points[:, 2]


class FromScan(_Grounding):
    """It takes the floor to be flat, and nothing to overhang it."""

    reading = peis.Input("LaserScan", of="<robot>", max_age=3)

    def _add(self, grid: OccupancyGrid, pose: Pose, reading: dict[str, Any]) -> None:
        angles = reading["angle_min"] + reading["angle_increment"] * np.arange(len(reading["ranges"]))
        grid.add_scan(pose, angles, reading["ranges"], min(self.reach, reading["range_max"]))


class FromVolume(_Grounding):
    """An obstacle is whatever lies between the robot's ground clearance and its top."""

    height: Length
    clearance: Length = 0.03
    reading = peis.Input("PointCloud", of="<robot>", max_age=3)

    def _add(self, grid: OccupancyGrid, pose: Pose, reading: dict[str, Any]) -> None:
        places, heights = self._points(pose, reading)
        is_floor = np.abs(heights) <= self.clearance
        grid.add(places[is_floor], places[~is_floor & (heights < self.height + 0.02)])


class FromSlope(_Grounding):
    """Ground is drivable where it rises or falls by less than `slope` degrees from one patch to the next."""

    slope: Annotated[float, Meta(gt=0, lt=90)] = 20
    height: Length = 2.0
    reading = peis.Input("PointCloud", of="<robot>", max_age=3)

    def _add(self, grid: OccupancyGrid, pose: Pose, reading: dict[str, Any]) -> None:
        places, heights = self._points(pose, reading)
        size = 2 * math.ceil(self.reach / _PATCH) + 3
        patches = tuple((np.rint((places - pose[:2]) / _PATCH).astype(int) + size // 2).T)
        lowest = np.full((size, size), np.inf)
        np.minimum.at(lowest, patches, heights)
        is_below = heights < lowest[patches] + self.height  # a branch overhead is no slope
        places, heights, patches = places[is_below], heights[is_below], tuple(each[is_below] for each in patches)
        sums, counts = np.zeros((2, size, size))
        np.add.at(sums, patches, heights)
        np.add.at(counts, patches, 1)
        ground = np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)
        rises = [np.fmax(*(np.abs(ground - np.roll(ground, step, axis)) for step in (1, -1))) for axis in (0, 1)]
        steepness = np.hypot(*np.nan_to_num(rises))[patches] / _PATCH
        has_neighbour = (ndimage.uniform_filter((counts > 0) * 9.0, 3) > 1.5)[patches]
        is_steep = steepness > math.tan(math.radians(self.slope))
        grid.add(places[~is_steep & has_neighbour], places[is_steep])
