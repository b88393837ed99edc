"""Recognises places: one that is passed again, one at the end of a long loop, and one anywhere in the map."""

import math
from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from peis_components.localisation.mapping.atlas import SURE, Atlas
from peis_components.localisation.mapping.graph import covariance_of
from peis_components.localisation.mapping.matching import Cloud, Fit, fit, intruding, vanished
from peis_components.localisation.mapping.scans import Array
from peis_components.localisation.mapping.search import Match, judged, peaks, undisputed
from peis_components.localisation.pose import Pose

_WIDEST = 12.0  # metres to each side that a loop's end is searched for
_TILE = 8.0  # metres; the whole map is searched one square of this side at a time
_SEARCH_EVERY = 3  # keyframes
_PATIENCE = 8  # keyframes for which a loop may go without support
_GRIP = 5  # points that must hold a found pose in every direction
_CONFLICT = 0.12  # that a found pose may have
_GUESS = np.diag([25.0, 25.0, 100.0])  # the information of a pose that is sure: 0.2 m and 0.1 rad


class Tie(NamedTuple):
    """Where a place was recognised, from the old keyframe that is most like it."""

    anchor: int
    step: Pose
    covariance: Array

    def pose(self, atlas: Atlas) -> Pose:
        return atlas.graph.pose(self.anchor).then(self.step)

    def miss(self, atlas: Atlas, node: int) -> float:
        return math.dist(self.pose(atlas)[:2], atlas.graph.pose(node)[:2])

    def fasten(self, atlas: Atlas, node: int) -> None:
        atlas.graph.link(self.anchor, node, self.step, self.covariance)


def _tie(atlas: Atlas, nodes: Array, found: Fit) -> Tie | None:
    near = atlas.around(nodes, found.pose)
    if not len(near):
        return None
    anchor = int(near[0])
    return Tie(anchor, atlas.graph.pose(anchor).inverse().then(found.pose), covariance_of(found.information))


def recognise(atlas: Atlas, nodes: Array, cloud: Cloud, guess: Pose) -> tuple[Tie | None, bool]:
    """Match a scan with those of some nodes that are near a good guess. Also tell whether they contradict it."""
    near = atlas.around(nodes, guess)
    if not len(near):
        return None, False
    patch = atlas.patch(near)
    found = fit(patch, cloud, guess, _GUESS)
    extra, gone = intruding(patch, cloud, found), vanished(patch, cloud, found)
    is_alike = found.share > 0.4 and extra < 0.3 and gone < 0.3
    if is_alike and math.dist(found.pose[:2], guess[:2]) < SURE:
        return _tie(atlas, near, found), False
    return None, extra + gone > 0.8


class Closer:
    """Closes long loops. One wrong loop ruins a map, so the next keyframes must bear each out first."""

    def __init__(self, atlas: Atlas) -> None:
        self._atlas = atlas
        self._ties: dict[int, Tie] = {}  # of the loop that seems to close
        self._needed = 0
        self._wait = 0  # keyframes until the next search, or until the loop is given up

    def closes(self, node: int, doubts: Array, scan: Cloud, surroundings: Cloud) -> bool:
        """Take the newest keyframe, and the doubts of the older ones from it. Tell whether the graph has new edges."""
        atlas, guess = self._atlas, self._atlas.graph.pose(node)
        self._wait -= 1
        if self._ties:
            return self._confirm(node, doubts, scan, surroundings)
        if self._wait > 0:
            return False
        self._wait = _SEARCH_EVERY
        nodes = np.flatnonzero(np.isfinite(doubts) & (doubts >= SURE))
        matches = _matches_in_doubt(atlas, nodes, doubts, surroundings, guess)
        if tie := _loop(atlas, nodes, doubts, matches, guess):
            self._ties, self._wait = {node: tie}, _PATIENCE
            self._needed = min(2 + int(tie.miss(atlas, node) / 0.3), 8)
        elif rail := _rail(atlas, nodes, matches, guess):
            rail.fasten(atlas, node)
            return True
        return False

    def _confirm(self, node: int, doubts: Array, scan: Cloud, surroundings: Cloud) -> bool:
        atlas, guess = self._atlas, self._atlas.graph.pose(node)
        nodes = np.flatnonzero(np.isfinite(doubts) & (doubts >= SURE / 2))
        last, last_tie = next(reversed(self._ties.items()))
        expected = last_tie.pose(atlas).then(atlas.graph.between(last, node))
        tie, is_contradicted = recognise(atlas, nodes, scan, expected)
        if tie:
            self._ties[node] = tie
            self._wait += len(self._ties) <= self._needed
        is_closed = len(self._ties) >= self._needed and not is_contradicted
        if is_closed and self._needed > 2:
            # A scan fits as well one door further on. Only a second search shows whether it does so here.
            again = _loop(atlas, nodes, doubts, _matches_in_doubt(atlas, nodes, doubts, surroundings, guess), guess)
            is_closed = again is not None and math.dist(again.pose(atlas)[:2], expected[:2]) < SURE
        if is_closed:
            for end, each in self._ties.items():
                each.fasten(atlas, end)
        if is_closed or is_contradicted or self._wait <= 0:
            self._ties, self._wait = {}, 0
        return is_closed


def _matches_in_doubt(atlas: Atlas, nodes: Array, doubts: Array, cloud: Cloud, guess: Pose) -> list[Match]:
    """Search as far around a guess as drift may have moved it from the nodes near it."""
    reaches = np.minimum(doubts[nodes], _WIDEST)
    is_candidate = atlas.distances(nodes, guess) < reaches + 2
    if not is_candidate.any():
        return []
    reach = reaches[is_candidate].max()
    return _matches(atlas, nodes, cloud, guess, reach + SURE, min(0.15 + 0.1 * reach, 0.7))


def _loop(atlas: Atlas, nodes: Array, doubts: Array, matches: list[Match], guess: Pose) -> Tie | None:
    best = undisputed(matches)
    if not best or best.fit.share < 0.25 or best.conflict > _CONFLICT:
        return None
    miss, tie = math.dist(best.fit.pose[:2], guess[:2]), _tie(atlas, nodes, best.fit)
    is_firm = best.fit.grip >= _GRIP + min(2 * miss, 7)
    return tie if tie and is_firm and miss < 1.5 * doubts[tie.anchor] + SURE else None


def _rail(atlas: Atlas, nodes: Array, matches: list[Match], guess: Pose) -> Tie | None:
    """Tie a pose to the walls of a corridor that was driven before, and leave open how far along it is."""
    found = max(matches, key=lambda each: each.score, default=None)
    if not found or found.fit.share < 0.6 or found.conflict > _CONFLICT:
        return None
    information, miss = found.fit.information, found.fit.pose.inverse().then(guess)
    strengths, directions = np.linalg.eigh(information[:2, :2])
    along, across = directions.T
    if strengths[0] > 0.1 * strengths[1] or abs(across @ miss[:2]) > 0.8 or abs(miss.heading) > 0.15:
        return None
    sliding = np.eye(3) - np.outer([*along, 0], [*along, 0])
    x, y = (along * (along @ miss[:2])).tolist()
    abreast = found.fit.pose.then(Pose(x, y, 0))
    return _tie(atlas, nodes, found.fit._replace(pose=abreast, information=sliding @ information @ sliding))


def search_map(atlas: Atlas, cloud: Cloud) -> Generator[None, None, Tie | None]:
    """Look for the surroundings everywhere. It yields after each tile, to keep no scan waiting."""
    nodes, matches = atlas.joined(0), []
    for x, y in _tiles(atlas.graph.poses[nodes, :2]).tolist():
        matches += _matches(atlas, nodes, cloud, Pose(x, y, 0), _TILE / 2, math.pi)
        yield
    return _found(atlas, nodes, matches)


def search_near(atlas: Atlas, cloud: Cloud, hint: Pose) -> Tie | None:
    nodes = atlas.joined(0)
    return _found(atlas, nodes, _matches(atlas, nodes, cloud, hint, 1.0, 0.6))


def _found(atlas: Atlas, nodes: Array, matches: list[Match]) -> Tie | None:
    best = undisputed(matches)
    if not best or best.fit.share < 0.6 or best.fit.agreed < 50 or best.conflict > _CONFLICT or best.fit.grip < _GRIP:
        return None
    return _tie(atlas, nodes, best.fit)


def _tiles(places: Array) -> Array:
    """Return the middles of the squares that cover everywhere within 2 m of some places."""
    corner = places.min(axis=0) - 2
    squares = [(places + np.array([x, y]) - corner) // _TILE for x in (-2, 2) for y in (-2, 2)]
    return np.asarray(corner + (np.unique(np.concatenate(squares), axis=0) + 0.5) * _TILE)


def _matches(atlas: Atlas, nodes: Array, cloud: Cloud, centre: Pose, reach: float, turn: float) -> list[Match]:
    wide = nodes[atlas.distances(nodes, centre) < math.sqrt(2) * reach + 5]
    if not len(wide):
        return []
    patch = atlas.overview(wide)
    return [judged(patch, cloud, each) for each in peaks(patch, cloud.points, centre, reach, turn)]
