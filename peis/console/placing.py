"""Where a robot's frames lie on the floor plan, by the latest transforms and poses."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from peis.ontology.frames import BASE, MAP, ODOM, Edge, chains
from peis.reasons import Reason
from peis.runtime.frames.geometry import Matrix, inverse, matrix_of
from peis.runtime.frames.history import History

IDENTITY: Matrix = np.eye(4)


class Place(NamedTuple):
    matrix: Matrix  # takes a point of the frame to the plan
    chain: tuple[Edge, ...] = ()  # the transforms that it rests on


def of_pose(x: float, y: float, heading: float) -> Matrix:
    return matrix_of(np.array([x, y, 0]), np.array([0, 0, math.sin(heading / 2), math.cos(heading / 2)]))


def of_transform(value: Any) -> Matrix:
    history = History("")
    history.add(value, stamp=0)
    matrix = history.at(None, now=0)
    if isinstance(matrix, Reason):
        raise ValueError("not a transform")
    return matrix


class Frames:
    """The frames of one robot, or with no name those of the home."""

    def __init__(self, of: str, transforms: Mapping[Edge, Matrix]) -> None:
        self._transforms = {edge: matrix for edge, matrix in transforms.items() if edge.serves(of)}
        self._pins = {MAP: IDENTITY}
        self.is_in_map = True

    def place(self, frame: str) -> Place | None:
        """No chain leads through the base, since what hangs on that goes where the robot is drawn."""
        if frame in self._pins:
            return Place(self._pins[frame])
        off_the_base = [edge for edge in self._transforms if BASE not in (edge.parent, edge.child)]
        for pinned in self._pins:
            for chain in chains(self._transforms if pinned == BASE else off_the_base, frame, pinned):
                return Place(self._pins[pinned] @ self._along(chain, frame), chain)
        return None

    def pin(self, frame: str, matrix: Matrix) -> None:
        self._pins[frame] = matrix

    def assume(self, frame: str) -> None:
        """For want of anything that ties a frame to the map, draw it as if it were the map."""
        self.is_in_map = False
        self.pin(frame, IDENTITY)

    def pin_base_without_a_pose(self) -> None:
        for goal in (MAP, ODOM, BASE):
            for chain in chains(self._transforms, BASE, goal):
                if goal != MAP:
                    self.assume(goal)
                self.pin(BASE, self._along(chain, BASE))
                return

    def _along(self, chain: tuple[Edge, ...], frame: str) -> Matrix:
        whole = IDENTITY
        for edge in chain:
            matrix = self._transforms[edge]
            step, frame = (matrix, edge.parent) if frame == edge.child else (inverse(matrix), edge.child)
            whole = step @ whole
        return whole


class Track:
    """Where a robot has lately been drawn, so that a scan can be drawn from where it was taken."""

    def __init__(self) -> None:
        self._history = History("")
        self._latest = IDENTITY

    def add(self, x: float, y: float, heading: float, time: object) -> None:
        rotation = [0, 0, math.sin(heading / 2), math.cos(heading / 2)]
        self._history.add({"translation": [x, y, 0], "rotation": rotation, "time": time}, stamp=0)
        self._latest = of_pose(x, y, heading)

    def back_to(self, time: object) -> Matrix | None:
        """Return the move on the plan from the latest pose to that of a time, if that is known."""
        then = self._history.at(time, now=0) if isinstance(time, int | float) else None
        return then @ inverse(self._latest) if isinstance(then, np.ndarray) else None
