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
from peis_components.navigation.readings import beams, cloud_blindness, known_points, posed, scan_blindness
from peis_components.navigation.routes import inflated

Array = NDArray[Any]
Length = Annotated[float, Meta(gt=0, le=10)]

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

    def _add(self, grid: OccupancyGrid, pose: Pose, reading: dict[str, Any]) -> str | None:
        """Take a reading in, and say why it does not show the way ahead, if so."""
        raise NotImplementedError

    def ground(self, pose: Pose, reading: dict[str, Any]) -> dict[str, Any]:
        """Take a reading in, and return the map."""
        self._grid = self._grid or OccupancyGrid(pose)
        blindness = self._add(self._grid, pose, reading)
        known = self._grid.known()
        cells = inflated(known["cells"], self.radius / CELL)
        return known | {"cells": cells, "radius": self.radius, "blind": blindness}

    async def run(self) -> None:
        async for pose, t in posed(self, self.pose, self.reading):
            self.map.put(self.ground(pose, t.value) | {"time": t.value.get("time")}, cause=t)


class FromScan(_Grounding):
    """It takes the floor to be flat, and nothing to overhang it."""

    reading = peis.Input("LaserScan", of="<robot>", max_age=3)

    def _add(self, grid: OccupancyGrid, pose: Pose, reading: dict[str, Any]) -> str | None:
        angles, ranges = beams(reading)
        grid.add_scan(pose, angles, ranges, min(self.reach, reading["range_max"]))
        return scan_blindness(angles, ranges)


class _FromCloud(_Grounding):
    height: Length
    reading = peis.Input("PointCloud", of="<robot>", max_age=3)

    def _add(self, grid: OccupancyGrid, pose: Pose, reading: dict[str, Any]) -> str | None:
        points = known_points(reading)
        near = points[np.hypot(points[:, 0], points[:, 1]) < self.reach]
        grid.add(*self._divide(pose, pose.placed(near[:, :2]), near[:, 2]))
        return cloud_blindness(points, self.height)

    def _divide(self, pose: Pose, places: Array, heights: Array) -> tuple[Array, Array]:
        """Return the places that are free, and those that are blocked."""
        raise NotImplementedError


class FromVolume(_FromCloud):
    """An obstacle is whatever lies between the robot's ground clearance and its top."""

    clearance: Length = 0.03

    def _divide(self, pose: Pose, places: Array, heights: Array) -> tuple[Array, Array]:
        is_floor = np.abs(heights) <= self.clearance
        return places[is_floor], places[~is_floor & (heights < self.height + 0.02)]


class FromSlope(_FromCloud):
    """Ground is drivable where it rises or falls by less than `slope` degrees from one patch to the next."""

    slope: Annotated[float, Meta(gt=0, lt=90)] = 20
    height: Length = 2.0

    def _divide(self, pose: Pose, places: Array, heights: Array) -> tuple[Array, Array]:
        size = 2 * math.ceil(self.reach / _PATCH) + 3
        patches = tuple((np.rint((places - pose[:2]) / _PATCH).astype(int) + size // 2).T)
        lowest = np.full((size, size), np.inf)
        np.minimum.at(lowest, patches, heights)
        is_below = heights < lowest[patches] + self.height  # a branch overhead is no slope
        places, heights = places[is_below], heights[is_below]
        patches = tuple(each[is_below] for each in patches)
        sums, counts = np.zeros((2, size, size))
        np.add.at(sums, patches, heights)
        np.add.at(counts, patches, 1)
        ground = np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)
        rises = [np.fmax(*(np.abs(ground - np.roll(ground, step, axis)) for step in (1, -1))) for axis in (0, 1)]
        steepness = np.hypot(*np.nan_to_num(rises))[patches] / _PATCH
        has_neighbour = (ndimage.uniform_filter((counts > 0) * 9.0, 3) > 1.5)[patches]
        is_steep = steepness > math.tan(math.radians(self.slope))
        return places[~is_steep & has_neighbour], places[is_steep]
