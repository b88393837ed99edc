"""Where one robot can be, grounded in three ways: in a 2D scan, in 3D points, and in the ground's slope."""

import asyncio
import math
from collections.abc import Callable
from typing import Annotated, Any, ClassVar

import numpy as np
from msgspec import Meta
from scipy import ndimage

import peis
from peis_components.frames import ODOM
from peis_components.localisation.pose import Pose
from peis_components.localisation.trajectory import Trajectory
from peis_components.navigation.blindness import cloud_blindness, known_points
from peis_components.navigation.grid import CELL, Array
from peis_components.navigation.survey import LaserSurvey, NewFrame, Sight, Survey, note_pose

Length = Annotated[float, Meta(gt=0, le=10)]
Division = Callable[[Pose, Array, Array], tuple[Array, Array]]

_PATCH = 0.1  # metres of ground that count as one height


class _Grounding(peis.Component):
    robot: str
    radius: Length
    reach: Length = 3.5

    pose = peis.Input("Pose", of="<robot>", max_age=3, or_frame=ODOM)
    reading: ClassVar[peis.Input]
    map = peis.Output("Navigability", of="<robot>")

    _survey: Survey

    def _is_fixed(self) -> bool:
        return False

    async def run(self) -> None:
        while True:
            try:
                await self._map()
            except NewFrame:
                self.setup()

    async def _map(self) -> None:
        survey, now = self._survey, asyncio.get_running_loop().time
        survey.follow(Trajectory())
        async for port, t in self.updates():
            if port is self.pose:
                survey.note_frame(t)
                note_pose(survey.trajectory, t, now())
            elif port is self.reading:
                survey.add(t)
            if surveyed := survey.update(self._is_fixed()):
                self.map.put(surveyed[0], cause=surveyed[1])
            self.waiting_for = survey.waiting_for


class FromScan(_Grounding):
    """It takes the floor to be flat, and nothing to overhang it."""

    reading = peis.Input("LaserScan", of="<robot>", max_age=3)
    fix = peis.Input("PoseFix", of="<robot>", optional=True)

    def setup(self) -> None:
        self._survey = LaserSurvey(self.radius, self.reach)

    def _is_fixed(self) -> bool:
        return self.fix.source == self.pose.source


class _CloudSurvey(Survey):
    """A cloud is not matched, so the map is as good as the poses."""

    def __init__(self, radius: float, reach: float, height: float, divide: Division) -> None:
        super().__init__(radius, reach)
        self._height = height
        self._divide = divide

    def _see(self, reading: dict[str, Any], time: float, is_fix: bool) -> Sight:
        pose, points = self.trajectory.frame.then(self.trajectory.at(time)), known_points(reading)
        near = points[np.hypot(points[:, 0], points[:, 1]) < self.reach]
        free, blocked = self._divide(pose, pose.placed(near[:, :2]), near[:, 2])
        self._grid_at(pose).add(free, blocked)
        _, distinct = np.unique(np.rint(blocked * 2 / CELL) @ (1, 1e6), return_index=True)
        return Sight(pose, blocked[distinct], self.reach, cloud_blindness(points, self._height))


class _FromCloud(_Grounding):
    height: Length
    reading = peis.Input("PointCloud", of="<robot>", max_age=3)

    def setup(self) -> None:
        self._survey = _CloudSurvey(self.radius, self.reach, self.height, self._divide)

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
