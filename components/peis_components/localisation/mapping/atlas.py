"""The map itself: keyframes at the nodes of a pose graph, and only as many as the area needs."""

import math
from array import array
from collections import defaultdict

import numpy as np

from peis_components.localisation.mapping.graph import PoseGraph
from peis_components.localisation.mapping.patches import Keyframe, Patch, Views
from peis_components.localisation.mapping.scans import Array, evenly, placed
from peis_components.localisation.pose import Pose

SURE = 0.4  # metres of doubt within which ICP finds its way with no search

_NEAR = 4.0  # metres from which a keyframe is taken to see the same things
_PATCH = 14  # keyframes
_OVERVIEW = 60
_TWIN_STEP, _TWIN_TURN = 0.5, 0.6  # metres and radians within which a second keyframe shows nothing new
_CROWD = 3  # twins at which a keyframe goes, even if it is not sure that they are of the same place
_CHANGED = 0.1  # the share of its points by which a keyframe may be out of date


class Atlas:
    def __init__(self) -> None:
        self.graph = PoseGraph()
        self.keyframes: dict[int, Keyframe] = {}
        # For each node, the scans that hang on it: each one's number, and its x, y and heading from the node.
        self.tracks: dict[int, array[float]] = defaultdict(lambda: array("d"))
        self.revision = 0  # changes when the map has learned something, and not when known ground is driven again

    def add(self, keyframe: Keyframe, pose: Pose) -> int:
        node = self.graph.add(pose)
        self.keyframes[node] = keyframe
        return node

    def joined(self, node: int) -> Array:
        """Return the nodes to which edges lead from one, with itself."""
        return np.flatnonzero(np.isfinite(self.graph.doubts(node)))

    def distances(self, nodes: Array, pose: Pose) -> Array:
        return np.asarray(np.hypot(*(self.graph.poses[nodes, :2] - pose[:2]).T))

    def around(self, nodes: Array, pose: Pose) -> Array:
        """Return those of some nodes whose view is most like that from a pose, the likest first."""
        nodes = nodes[self.distances(nodes, pose) < _NEAR]
        unlikeness = self.distances(nodes, pose) + 0.5 * (1 - np.cos(self.graph.poses[nodes, 2] - pose.heading))
        return np.asarray(nodes[np.argsort(unlikeness)[:_PATCH]])

    def twins(self, nodes: Array, pose: Pose) -> Array:
        is_aligned = np.cos(self.graph.poses[nodes, 2] - pose.heading) > math.cos(_TWIN_TURN)
        return np.asarray(nodes[is_aligned & (self.distances(nodes, pose) < _TWIN_STEP)])

    def laid_out(self, nodes: Array) -> tuple[list[Keyframe], Array]:
        """Return some nodes' keyframes, and the poses that they were taken from."""
        keyframes, poses = [self.keyframes[each] for each in nodes.tolist()], self.graph.poses[nodes]
        offsets = np.array([each.offset for each in keyframes])
        shifts = (offsets[:, 0] + 1j * offsets[:, 1]) * np.exp(1j * poses[:, 2])
        return keyframes, poses + np.column_stack([shifts.real, shifts.imag, offsets[:, 2]])

    def patch(self, nodes: Array) -> Patch:
        return Patch(*self.laid_out(nodes))

    def overview(self, nodes: Array) -> Patch:
        """Return a patch of a wide area, from keyframes that are spread over it."""
        squares = np.floor(self.graph.poses[nodes, :2] / 2)
        order = np.lexsort((self.graph.poses[nodes, 2] % math.tau, *squares.T))
        return Patch(*self.laid_out(evenly(nodes[order], _OVERVIEW)), witnesses=_OVERVIEW // 2)

    def prune(self, nodes: list[int], later: list[int]) -> None:
        """Drop each of some keyframes if the map has another from its pose. `later` ones are not judged yet."""
        for index, node in enumerate(nodes, 1):
            self._prune(node, nodes[index:] + later)

    def _prune(self, node: int, later: list[int]) -> None:
        doubts = self.graph.doubts(node)
        doubts[[node, *later]] = np.inf
        twins = self.twins(np.flatnonzero(np.isfinite(doubts)), self.graph.pose(node))
        sure = twins[doubts[twins] < SURE]
        if node == 0 or not (len(sure) or len(twins) >= _CROWD):
            return
        spreads = {other: np.trace(covariance) for other, (_, covariance) in self.graph.neighbours(node).items()}
        # Its other edges become as loose as the one to its heir, and one to a corridor's walls is loose along them.
        firm = [other for other, spread in spreads.items() if spread < SURE**2] or spreads
        heir = min(firm, key=lambda other: (other not in sure, other in later, spreads[other]))
        if heir in sure and len(later) >= 4:
            self._renew(heir, node, np.array(later[:4]))
        self._hand_over(node, heir)
        self.graph.fold(node, heir)

    def discard(self, nodes: Array, heir: int) -> None:
        """Remove keyframes that may be wrong, with all that their edges say."""
        for node in nodes.tolist():
            self._hand_over(node, heir)
        self.graph.remove(nodes)

    def _renew(self, old: int, new: int, witnesses: Array) -> None:
        """Where the furniture has moved, the new view replaces the old. Later ones tell that from a passer-by."""
        (before, after), poses = self.laid_out(np.array([old, new]))
        later, later_poses = self.laid_out(witnesses)
        now = Views([each.free for each in later], later_poses)
        points = placed(Pose(*poses[1]), after.points)
        come = Views([before.free], poses[:1]).see_through(points) & now.confirm(points)
        gone = now.see_through(placed(Pose(*poses[0]), before.points))
        if come.sum() + gone.sum() > _CHANGED * len(points) or not len(before.points):
            self.keyframes[old] = after._replace(offset=self.graph.between(old, new).then(after.offset))
            self.revision += 1

    def _hand_over(self, node: int, heir: int) -> None:
        del self.keyframes[node]
        if track := self.tracks.pop(node, None):
            self.tracks[heir].frombytes(moved(self.graph.between(heir, node), track).tobytes())


def moved(by: Pose, numbers: "array[float]") -> Array:
    """Take a track from a pose's own frame to the one that it is in, and return a row for each scan."""
    track = np.array(numbers).reshape(-1, 4)
    places = placed(by, track[:, 1] + 1j * track[:, 2])
    headings = (track[:, 3] + by.heading + math.pi) % math.tau - math.pi
    return np.column_stack([track[:, 0], places.real, places.imag, headings])
