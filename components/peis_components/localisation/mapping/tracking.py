"""Follows the laser from scan to scan, by matching each with the last few keyframes. This drifts, but never jumps."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from peis_components.localisation.mapping.graph import covariance_of
from peis_components.localisation.mapping.matching import Cloud, Fit, fit, intruding, vanished
from peis_components.localisation.mapping.patches import Keyframe, Patch, Views
from peis_components.localisation.mapping.scans import STILL, Array, Scan, evenly, placed
from peis_components.localisation.mapping.search import Match, judged, peaks
from peis_components.localisation.pose import Pose

WINDOW = 24  # keyframes
GAP = 2.0  # metres between two scans, which mean that scans were lost or that odometry is wrong

_FEWEST_POINTS = 8
_KEY_STEP, _KEY_TURN = 0.4, 0.4  # metres or radians from one keyframe to the next
_LONGEST_STEP = 5.0  # metres between two scans. Odometry that says more may have been reset.
_LONGEST_GAP = 50.0
_LEAP = 1.0  # metres or radians by which a step differs from the last, beyond which a scan must bear it out
_COASTING = 0.8  # the share of its last step that a robot with no odometry is taken to make next
_CONFLICT = 0.25  # of a scan with the last ones, at which it is not of the same place


class Recent(NamedTuple):
    node: int
    keyframe: Keyframe
    pose: Pose  # in the tracker's own frame


def cloud_of(scan: Scan) -> Cloud:
    return Cloud(scan.points, scan.facing, Views([scan.free], np.zeros((1, 3))))


class Tracker:
    def __init__(self) -> None:
        self.pose = STILL
        self.window: deque[Recent] = deque()
        self.misfits = 0  # scans in a row that did not belong with the window
        self.is_blind = False
        self.has_left = False  # odometry says that it is far from the window, and the scan bears that out
        self._patch: Patch | None = None
        self._grip = 0.0
        self._has_rolled = False
        self._step = STILL
        self._share = 0.0  # of a scan's points that have lately agreed with the window
        self._information = np.zeros((3, 3))
        self._unmatched = np.zeros(3)  # how far odometry may be off since the last keyframe
        self._guessed = np.zeros(3)  # the same, for those steps alone that no match has checked

    @property
    def offset(self) -> Pose:
        """The laser's pose from the last keyframe."""
        return self.window[-1].pose.inverse().then(self.pose)

    @property
    def covariance(self) -> Array:
        """Of the offset."""
        wheels = np.diag(1 / (self._unmatched + 0.005) ** 2)
        return covariance_of(self._information + wheels) + np.diag(self._guessed**2)

    @property
    def wants_keyframe(self) -> bool:
        if self.misfits or self.is_blind:
            return False
        x, y, heading = self.offset
        is_far = math.hypot(x, y) > _KEY_STEP or abs(heading) > _KEY_TURN
        is_new = self._share < 0.5 and math.hypot(x, y, heading) > 0.1
        return is_far or is_new or len(self.window[-1].keyframe.points) < _FEWEST_POINTS

    def keep(self, node: int, keyframe: Keyframe) -> None:
        """Make the last scan a keyframe."""
        self.window.append(Recent(node, keyframe, self.pose))
        self._patch = Patch([each.keyframe for each in self.window], np.array([each.pose for each in self.window]))
        self.is_blind = len(keyframe.points) < _FEWEST_POINTS
        self._share = max(self._share, 0.8)
        self._unmatched = np.zeros(3)
        self._guessed = np.zeros(3)

    def surroundings(self) -> Cloud:
        """Return all that the window saw, from the last keyframe. It tells places apart better than one scan."""
        assert self._patch
        back = self.window[-1].pose.inverse()
        points = placed(back, self._patch.points)
        chosen = evenly(np.flatnonzero(np.abs(points) < 15), 600)
        asked = [self.window[each] for each in evenly(np.arange(len(self.window)), 10)]
        views = Views([each.keyframe.free for each in asked], np.array([back.then(each.pose) for each in asked]))
        return Cloud(points[chosen], placed(Pose(0, 0, back.heading), self._patch.normals[chosen]), views)

    def follow(self, step: Pose | None, scan: Scan) -> None:
        """Move by odometry's step, if it is known, and correct that by the scan."""
        afar = self.pose.then(step) if step and GAP < math.hypot(step.x, step.y) < _LONGEST_GAP else None
        if step and self._is_credible(step):
            slack = _slack(step)
        else:
            step = self._step = STILL.towards(self._step, _COASTING)
            slack = np.full(3, 0.2)
        before, guess = self.pose, self.pose.then(step)
        self._unmatched += slack
        self.is_blind = len(scan.points) < _FEWEST_POINTS
        is_suspect = bool(self.misfits) or max(map(abs, self._step.inverse().then(step))) > _LEAP
        found = None if self.is_blind else self._match(scan, guess, slack, is_suspect)
        if found and afar and math.dist(found.pose[:2], afar[:2]) > 1 and (found.grip < 8 or found.share < 0.75):
            found = None  # a corridor looks the same further on, so only a firm fit shows that odometry is wrong
        if found:
            self.pose, self._information, self._grip, self.misfits = found.pose, found.information, found.grip, 0
            self._share += 0.5 * (found.share - self._share)
            self._step = before.inverse().then(self.pose)
        else:
            self.pose = guess
            self._guessed += slack
            self.misfits += not self.is_blind
            if afar and not self.is_blind:
                self.pose = afar
                self.has_left = True

    def _is_credible(self, step: Pose) -> bool:
        """Odometry is not if it leaps, or if the laser moves and it never has."""
        self._has_rolled |= math.hypot(*step) > 1e-9
        is_dead = not self._has_rolled and math.hypot(*self._step) > 0.01
        return math.hypot(step.x, step.y) < _LONGEST_STEP and not is_dead

    def _match(self, scan: Scan, guess: Pose, slack: Array, is_suspect: bool) -> Fit | None:
        """Return None if the scan is of another place. If that is suspected already, it must prove otherwise."""
        patch, cloud = self._patch, cloud_of(scan)
        assert patch
        prior = np.diag(1 / (2 * slack + 0.02) ** 2)
        first = fit(patch, cloud, guess, prior)
        if first.share > 0.85 * max(self._share, 0.6) and first.grip > 0.6 * self._grip - 2 and not is_suspect:
            return first
        # Either this is new ground, or the view is blocked, or odometry is wrong, or the robot was carried.
        best = Match(first, (intruding(patch, cloud, first) + vanished(patch, cloud, first)) / 2)
        if best.conflict > 0.03 or first.share < 0.4:
            reach = min(0.8 + 3 * self._guessed[0], 3)
            starts = [self.pose.then(self._step), *peaks(patch, scan.points, self.pose, reach, 0.8)[:3]]
            others = [judged(patch, cloud, each, prior / 10) for each in starts]
            best = max([best, *(each for each in others if _beats(each, best))], key=lambda each: each.score)
        if is_suspect or best.fit is not first:
            return best.fit if best.fit.share > 0.3 and best.conflict < 0.6 * _CONFLICT else None
        return first if best.conflict < _CONFLICT else None


def _beats(other: Match, first: Match) -> bool:
    """Tell whether a match is so much better than the one near odometry's guess that odometry must be wrong."""
    if other.conflict > 0.6 * _CONFLICT or other.conflict > first.conflict + 0.02:
        return False
    is_firmer = other.fit.grip > max(1.5 * first.fit.grip, 10) and other.score > first.score + 5
    return is_firmer or other.score > 1.3 * max(first.score, 0) + 10


def _slack(step: Pose) -> Array:
    """Return how far wheels may be off in one step."""
    way, turn = math.hypot(step.x, step.y), abs(step.heading)
    return np.array([0.05 * way + 0.03 * turn, 0.05 * way + 0.03 * turn, 0.05 * way + 0.1 * turn])
