"""Poses on the floor."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


def wrap(angle: float) -> float:
    return math.remainder(angle, math.tau)


class Pose(NamedTuple):
    x: float
    y: float
    heading: float

    @classmethod
    def of(cls, value: dict[str, Any]) -> "Pose":
        return cls(value["x"], value["y"], value["heading"])

    @classmethod
    def arc(cls, length: float, turn: float) -> "Pose":
        """Return the step that driving some metres while turning evenly makes."""
        chord = length * math.sin(turn / 2) / (turn / 2) if turn else length
        return cls(chord * math.cos(turn / 2), chord * math.sin(turn / 2), turn)

    @property
    def is_known(self) -> bool:
        return all(math.isfinite(each) for each in self)

    def then(self, step: "Pose") -> "Pose":
        """Make a step that is given in this pose's own frame."""
        cos, sin = math.cos(self.heading), math.sin(self.heading)
        x, y = self.x + cos * step.x - sin * step.y, self.y + sin * step.x + cos * step.y
        return Pose(x, y, wrap(self.heading + step.heading))

    def placed(self, points: NDArray[Any]) -> NDArray[Any]:
        """Return where some points are that are given in this pose's own frame."""
        cos, sin = math.cos(self.heading), math.sin(self.heading)
        return np.asarray(points @ np.array([[cos, sin], [-sin, cos]]) + self[:2])

    def inverse(self) -> "Pose":
        return Pose(0, 0, -self.heading).then(Pose(-self.x, -self.y, 0))

    def towards(self, other: "Pose", share: float) -> "Pose":
        x, y = self.x + share * (other.x - self.x), self.y + share * (other.y - self.y)
        return Pose(x, y, wrap(self.heading + share * wrap(other.heading - self.heading)))
