"""Where a map lies in the home: where the user says that it began, or where a camera's fixes show it to be."""

import cmath
import math

import numpy as np

from peis_components.localisation.mapping.scans import Array, evenly, placed
from peis_components.localisation.pose import Pose

_PLACE = 0.3  # metres. Each square of this side counts once, however long the robot stands in it.
_FEWEST = 5  # places that must agree
_AGREES, _AGREES_TURN = 0.3, 0.2  # metres and radians
_ARM = 0.5  # metres for which a radian of a fix's heading counts
_STEADY = 0.03  # metres by which the map must be off, somewhere, before it is moved


class Alignment:
    def __init__(self, start: Pose | None, pairs: Array | None = None) -> None:
        self.frame = start  # the map's, in the home's
        self._pairs = {_place(pair): pair for pair in ([] if pairs is None else pairs.tolist())}
        self._fit()

    @property
    def pairs(self) -> Array:
        """Rows of a pose in the map, and of the same pose in the home."""
        return np.reshape(list(self._pairs.values()), (-1, 6))

    def add(self, in_map: Pose, in_home: Pose) -> None:
        pair = [*in_map, *in_home]
        self._pairs[_place(pair)] = pair
        self._fit()

    def _fit(self) -> None:
        """Take the frame that most places agree on, so that a false fix moves nothing."""
        pairs = self.pairs
        if len(pairs) < _FEWEST:
            return
        ours, theirs = pairs[:, 0] + 1j * pairs[:, 1], pairs[:, 3] + 1j * pairs[:, 4]
        turns = np.exp(1j * (pairs[:, 5] - pairs[:, 2]))
        tried = evenly(np.arange(len(pairs)), 20)[:, None]
        ways = ours - ours[tried]
        misses = np.abs(theirs[tried] + turns[tried] * ways - theirs)
        agrees = (misses < _AGREES + 0.05 * np.abs(ways)) & (np.abs(turns - turns[tried]) < _AGREES_TURN)
        chosen = agrees[agrees.sum(axis=1).argmax()]
        if chosen.sum() < max(_FEWEST, 0.6 * len(pairs)):
            return
        ours, theirs = ours[chosen], theirs[chosen]
        angle = cmath.phase(np.vdot(ours - ours.mean(), theirs - theirs.mean()) + _ARM**2 * turns[chosen].sum())
        shift = complex(theirs.mean() - ours.mean() * cmath.rect(1, angle))
        frame = Pose(shift.real, shift.imag, angle)
        if not self.frame or np.abs(placed(frame, ours) - placed(self.frame, ours)).max() > _STEADY:
            self.frame = frame


def _place(pair: list[float]) -> tuple[int, int]:
    return math.floor(pair[3] / _PLACE), math.floor(pair[4] / _PLACE)
