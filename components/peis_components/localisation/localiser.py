"""Takes the drift out of a source's poses, by fitting each scan to the walls that earlier ones saw."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peis_components.localisation.pose import Pose, wrap
from peis_components.localisation.scan_matching import Fit, Walls, thinned
from peis_components.localisation.trajectory import Trajectory

Array = NDArray[Any]

_DRIFT = 0.15  # the share of its travel by which a source may be wrong; what seems more is a thing that moved
_PLAIN = 1.4  # the gain at which the walls are believed all the same, as when the wheels spin
_SURPRISE = 0.7  # of the usual score
_ARM = 2.0  # metres for which a radian counts
_OFF_A_FIX = 0.12  # metres
_OFF_AFTER_A_JUMP = 0.4
_PERSISTS = 1.0  # seconds for which a source must disagree, before the home's frame is taken to be elsewhere
_WITNESSES = 3
_CORRECTING = 0.1  # metres by which a source has lately moved more than drift explains


class Localiser:
    """A source that disagrees by degrees is taken to drift. One that jumps, or is a fix, knows better.

    The scans then show whether the robot was carried. If it was not, all that was mapped is in the wrong place, and
    `take_shift` gives the motion that puts it right.
    """

    def __init__(self) -> None:
        self._walls = Walls()
        self._home = Pose(0, 0, 0)  # the walls' frame, in the home's
        self._shift: Pose | None = None
        self._score = 0.0
        self._trajectory = Trajectory()
        self._correction = Pose(0, 0, 0)  # from the trajectory's frame to the walls'
        self._frame = Pose(0, 0, 0)  # the trajectory's, at the last scan
        self._last: Pose | None = None
        self._jumps = 0
        self._has_jumped = False
        self._excess = 0.0
        self._doubts: list[tuple[float, Pose, Pose]] = []  # a time, where it seemed to be, and where the source said

    def follow(self, trajectory: Trajectory) -> None:
        """Begin, or go on after a pause, in which the robot may have been moved to a place that looks the same."""
        self._correction = self._correction.then(self._frame.inverse())
        self._trajectory = trajectory
        self._frame = Pose(0, 0, 0)
        self._last = None
        self._jumps = 0
        self._doubts = []

    def take_shift(self) -> Pose | None:
        shift, self._shift = self._shift, None
        return shift

    def locate(self, time: float, hits: Array, is_fix: bool = False) -> Pose:
        """Return where in the home it was at a time of its trajectory, given what the laser met then."""
        trajectory, hits = self._trajectory, thinned(hits)
        smooth = trajectory.at(time)
        claimed = trajectory.frame.then(smooth)
        guess = self._correction.then(smooth)
        if self._last and trajectory.jumps == self._jumps:
            fit = self._track(self._last, guess, hits)
        else:
            fit = self._recover(guess, self._home.inverse().then(claimed), hits, is_fix)
        self._jumps = trajectory.jumps
        self._frame = trajectory.frame
        self._last = fit.pose
        self._correction = fit.pose.then(smooth.inverse())
        self._walls.keep(fit.pose.placed(hits))
        self._score = max(fit.score, 0.5)
        self._heed(time, self._home.then(fit.pose), claimed, is_fix)
        return self._home.then(fit.pose)

    def _track(self, last: Pose, guess: Pose, hits: Array) -> Fit:
        fit = self._walls.fit(guess, hits)
        if fit.score < _SURPRISE * self._score:
            found = self._walls.search(guess, hits, enough=0.9 * self._score)
            if found.score > _SURPRISE * self._score:
                return found
        shift = math.dist(guess[:2], fit.pose[:2])
        most = _DRIFT * (math.dist(last[:2], guess[:2]) + 0.2 * abs(wrap(guess.heading - last.heading)))
        self._excess = 0.9 * self._excess + max(0, shift - most - 0.01)
        if self._excess > _CORRECTING and not self._trajectory.drifts:  # as a localiser does while it converges
            self._has_jumped = True
        if shift <= most or fit.gain > _PLAIN:
            return fit
        return fit._replace(pose=guess.towards(fit.pose, most / shift)._replace(heading=fit.pose.heading))

    def _recover(self, guess: Pose, claimed: Pose, hits: Array, is_fix: bool) -> Fit:
        """After a pause or a jump, take the source's word unless the scan fits better where the robot was."""
        there = self._walls.fit(self._walls.fit(claimed, hits).pose, hits)
        here = self._walls.search(guess, hits, enough=_SURPRISE * self._score)
        if there.score >= max(0.97 * here.score, self._score / 2):
            return there
        if here.score > _SURPRISE * self._score:
            self._has_jumped = self._last is not None
            return here
        return Fit(claimed if self._last or is_fix else guess, 0)  # on new ground

    def _heed(self, time: float, own: Pose, claimed: Pose, is_fix: bool) -> None:
        apart = math.hypot(own.x - claimed.x, own.y - claimed.y, _ARM * wrap(own.heading - claimed.heading))
        if not ((is_fix and apart > _OFF_A_FIX) or (self._has_jumped and apart > _OFF_AFTER_A_JUMP)):
            self._doubts = []
            self._has_jumped = False
            return
        self._doubts.append((time, own, claimed))
        if time - self._doubts[0][0] >= _PERSISTS and len(self._doubts) >= _WITNESSES:
            witnesses = [said.then(seemed.inverse().then(own)) for _, seemed, said in self._doubts]
            self._shift = _median(witnesses).then(own.inverse())
            self._home = self._shift.then(self._home)
            self._doubts = []
            self._has_jumped = False


def _median(poses: list[Pose]) -> Pose:
    last = poses[-1]
    return last.then(Pose(*np.median([last.inverse().then(each) for each in poses], axis=0).tolist()))
