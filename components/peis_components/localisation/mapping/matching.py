"""Fits points to a patch from a near guess, by point-to-line ICP, and judges the result."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from peis_components.localisation.mapping.patches import Patch, Views
from peis_components.localisation.mapping.scans import BLOB, Array, placed
from peis_components.localisation.pose import Pose, wrap

_GATE = 0.5  # metres within which a point looks for its partner
_SCALES = (0.15, 0.07, *[0.04] * 8)  # metres of error at which a point counts half, round by round
_NOISE = 0.05  # of one point. It is more than a laser's own, as neighbours err together.
_AGREES = 0.1  # metres
_SETTLED = 0.002  # metres
_FEW = 5  # points, which prove nothing
NO_PRIOR = np.eye(3)  # next to nothing, but it keeps a fit with no partners where it is


class Cloud(NamedTuple):
    """What is fitted: points, the side that each was seen from, and the space that was seen free."""

    points: Array
    facing: Array
    views: Views


class Fit(NamedTuple):
    pose: Pose
    information: Array  # the inverse of its covariance, in its own frame
    agrees: Array  # for each point, whether it lies on the patch
    grip: float  # about how many points hold it in its loosest direction, which in a corridor is along it

    @property
    def agreed(self) -> int:
        return int(np.count_nonzero(self.agrees))

    @property
    def share(self) -> float:
        return self.agreed / max(len(self.agrees), 1)


def fit(patch: Patch, cloud: Cloud, guess: Pose, prior: Array = NO_PRIOR) -> Fit:
    """`prior` is the information of the guess. In a direction that no surface faces, the guess stands."""
    place, heading = complex(guess.x, guess.y), guess.heading
    for scale in _SCALES:
        turn = cmath.rect(1, heading)
        arms = cloud.points * turn
        has, partners = patch.nearest(arms + place, _GATE)
        arms, normals = arms[has], patch.normals[partners]
        gaps = patch.points[partners] - arms - place
        errors = (gaps * normals.conj()).real
        # A point may slide far along a line, but not past a blob. The two sides of a thin wall are not one.
        misses = errors**2 + np.abs(gaps) ** 2 * np.where(np.abs(normals) > 1.5 * BLOB, 0.02, 0.5)
        is_same_side = (cloud.facing[has] * turn * normals.conj()).real > -0.1
        weights = is_same_side / (1 + misses / scale**2) ** 2
        pushes, grip = _without_slide(normals, weights)
        slopes = np.array([pushes.real, pushes.imag, (arms.conj() * normals).imag])
        weighted = slopes * (weights / _NOISE**2)
        information = weighted @ slopes.T
        strayed = (place.real - guess.x, place.imag - guess.y, heading - guess.heading)
        x, y, angle = np.linalg.solve(information + prior, weighted @ errors - prior @ strayed).tolist()
        place += complex(x, y)
        heading += angle
        if scale == _SCALES[-1] and math.hypot(x, y, 3 * angle) < _SETTLED:
            break
    agrees = np.zeros(len(has), bool)
    agrees[has] = is_same_side & (misses < _AGREES**2)
    own = np.array([[turn.real, turn.imag, 0], [-turn.imag, turn.real, 0], [0, 0, 1]])
    return Fit(Pose(place.real, place.imag, wrap(heading)), own @ information @ own.T, agrees, grip)


def _without_slide(normals: Array, weights: Array) -> tuple[Array, float]:
    """Noise tilts the normals of a corridor's walls, so that they seem to tell how far along it one is. Undo that."""
    loosest = 1j * cmath.rect(1, cmath.phase(weights @ normals**2) / 2)
    along = (normals * loosest.conjugate()).real
    grip = float(weights @ (along**2 * (np.abs(along) > 0.5 * np.abs(normals))))
    return normals - along * (loosest * (1 - min(max(grip - 0.5, 0), 1))), grip


def intruding(patch: Patch, cloud: Cloud, found: Fit) -> float:
    """Of the cloud's points that can be checked, return the share that lie in the patch's free space."""
    extra = patch.views.see_through(placed(found.pose, cloud.points[~found.agrees])).sum()
    return float(extra / (extra + found.agreed + _FEW))


def vanished(patch: Patch, cloud: Cloud, found: Fit) -> float:
    """Of the patch's points that can be checked, return the share that lie in the cloud's free space.

    A person can stand in free space, but cannot take a wall away. What was seen often counts for more.
    """
    votes = cloud.views.votes(placed(found.pose.inverse(), patch.points))
    weights = patch.sightings**1.5
    return float(weights[votes < 0].sum() / (weights[votes != 0].sum() + _FEW))
