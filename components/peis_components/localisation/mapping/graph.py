"""A pose graph: poses, and measurements of where each is from another. SciPy's sparse LU solves it."""

import math

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import splu

from peis_components.localisation.mapping.scans import Array
from peis_components.localisation.pose import Pose

# A step is the second end's pose from the first, and its covariance is in that pose's frame.
EDGE = np.dtype([("ends", np.int32, 2), ("step", float, 3), ("covariance", float, (3, 3))])

_FLOOR = np.diag([0.01, 0.01, 0.003]) ** 2  # no match is better than this, however many points it has
_LOOSEST = 10.0  # metres, for a direction of which a match says nothing
_HUBER = 2.0  # standard deviations, beyond which an edge pulls no harder
_DRIFT = 0.015  # metres that matching may be off for each metre of the way


def covariance_of(information: Array) -> Array:
    return np.asarray(np.linalg.inv(information + np.eye(3) / _LOOSEST**2) + _FLOOR)


class PoseGraph:
    """Node 0 stays where it is. The numbers of removed nodes are used again."""

    def __init__(self) -> None:
        self.poses = np.empty((0, 3))
        self.edges = np.empty(0, EDGE)
        self._spare: list[int] = []

    def pose(self, node: int) -> Pose:
        return Pose(*self.poses[node].tolist())

    def between(self, start: int, end: int) -> Pose:
        return self.pose(start).inverse().then(self.pose(end))

    def add(self, pose: Pose) -> int:
        if self._spare:
            node = self._spare.pop()
            self.poses[node] = pose
            return node
        self.poses = np.vstack([self.poses, pose])
        return len(self.poses) - 1

    def link(self, start: int, end: int, step: Pose, covariance: Array) -> None:
        """Two nodes have one edge at most, so a way that is driven again and again adds nothing."""
        if start > end:
            start, end, step, covariance = end, start, step.inverse(), _carried(covariance, step.inverse())
        ends = self.edges["ends"]
        same = np.flatnonzero((ends[:, 0] == start) & (ends[:, 1] == end))
        if not len(same):
            self.edges = np.concatenate([self.edges, np.array([((start, end), step, covariance)], EDGE)])
            return
        edge = self.edges[same[0]]
        old = Pose(*edge["step"])
        gain = edge["covariance"] @ np.linalg.inv(edge["covariance"] + covariance)
        edge["step"] = old.then(Pose(*gain @ old.inverse().then(step)))
        fused = gain @ covariance
        edge["covariance"] = (fused + fused.T) / 2 + _FLOOR / 4  # the same scans err in the same way each time

    def remove(self, nodes: Array) -> None:
        self.edges = self.edges[~np.isin(self.edges["ends"], nodes).any(axis=1)]
        self._spare += nodes.tolist()

    def neighbours(self, node: int) -> dict[int, tuple[Pose, Array]]:
        """Return the node's pose from each of its neighbours, with its covariance."""
        found = {}
        for (start, end), numbers, covariance in self.edges[(self.edges["ends"] == node).any(axis=1)]:
            step = Pose(*numbers.tolist())
            if end == node:
                found[int(start)] = step, covariance
            else:
                found[int(end)] = step.inverse(), _carried(covariance, step.inverse())
        return found

    def fold(self, node: int, heir: int) -> None:
        """Remove a node, and pass what its edges say on to one of its neighbours."""
        others = self.neighbours(node)
        from_heir, heir_covariance = others.pop(heir)
        self.remove(np.array([node]))
        back = from_heir.inverse()
        for other, (step, covariance) in others.items():
            self.link(other, heir, step.then(back), _carried(covariance + heir_covariance, back))

    def doubts(self, node: int) -> Array:
        """Return how many metres each node may be off, seen from one. It is infinite where no edges lead."""
        steps, spreads = self.edges["step"], self.edges["covariance"]
        looseness = np.sqrt(spreads[:, 0, 0] + spreads[:, 1, 1] + 4 * spreads[:, 2, 2])
        lengths = _DRIFT * np.hypot(steps[:, 0], steps[:, 1]) + np.maximum(looseness - 0.025, 0.003)
        ways = sparse.csr_array((lengths, tuple(self.edges["ends"].T)), shape=(len(self.poses),) * 2)
        return np.asarray(dijkstra(ways, directed=False, indices=node))

    def settle(self, node: int) -> None:
        """Move one node to where its edges want it, and leave the rest."""
        here, total, pull = self.pose(node), np.zeros((3, 3)), np.zeros(3)
        for other, (step, covariance) in self.neighbours(node).items():
            information = np.linalg.inv(covariance)
            total += information
            pull += information @ here.inverse().then(self.pose(other).then(step))
        self.poses[node] = here.then(Pose(*np.linalg.solve(total, pull)))

    def move(self, nodes: Array, by: Pose) -> None:
        for node in nodes:
            self.poses[node] = by.then(self.pose(node))

    def improve(self) -> float:
        """Make one Gauss-Newton step with Huber's weights, and return the metres that the farthest node moved."""
        if not len(self.edges):
            return 0
        errors, slopes = self._linearised()
        information = np.linalg.inv(self.edges["covariance"])
        deviations = np.sqrt(np.einsum("ei,eij,ej->e", errors, information, errors))
        information *= (_HUBER / np.maximum(deviations, _HUBER))[:, None, None]
        weighted = slopes.transpose(0, 2, 1) @ information
        unknowns = (3 * self.edges["ends"][:, :, None] + np.arange(3)).reshape(-1, 6)
        size = self.poses.size
        places = np.repeat(unknowns, 6, axis=1).ravel(), np.tile(unknowns, 6).ravel()
        hessian = sparse.csc_array(((weighted @ slopes).ravel(), places), shape=(size, size))
        held = np.full(size, 1e-6)  # keeps spare nodes, and a part that is not joined to node 0, where they are
        held[:3] = 1e12
        gradient = np.bincount(unknowns.ravel(), (weighted @ errors[:, :, None]).ravel(), size)
        factors = splu(
            hessian + sparse.diags_array(held, format="csc"),
            permc_spec="MMD_AT_PLUS_A",
            diag_pivot_thresh=0,
            options={"SymmetricMode": True},
        )
        moves = factors.solve(-gradient).reshape(-1, 3)
        moves[0] = 0
        self.poses += moves
        return float(np.hypot(moves[:, 0], moves[:, 1]).max())

    def _linearised(self) -> tuple[Array, Array]:
        """Return each edge's error, and its derivatives by the poses of both ends."""
        start, end = self.poses[self.edges["ends"].T]
        steps = self.edges["step"]
        back = np.exp(-1j * (start[:, 2] + steps[:, 2]))
        way = (end[:, 0] - start[:, 0] + 1j * (end[:, 1] - start[:, 1])) * back
        miss = way - (steps[:, 0] + 1j * steps[:, 1]) * np.exp(-1j * steps[:, 2])
        twist = (end[:, 2] - start[:, 2] - steps[:, 2] + math.pi) % math.tau - math.pi
        shifts = np.column_stack([-back, -1j * back, -1j * way, back, 1j * back, 0 * back])
        turns = np.broadcast_to([0, 0, -1, 0, 0, 1], shifts.shape)
        return np.column_stack([miss.real, miss.imag, twist]), np.stack([shifts.real, shifts.imag, turns], axis=1)


def _carried(covariance: Array, step: Pose) -> Array:
    """Return the covariance of a pose that is a fixed step from an uncertain one, each in its own frame."""
    back = step.inverse()
    cos, sin = math.cos(back.heading), math.sin(back.heading)
    adjoint = np.array([[cos, -sin, back.y], [sin, cos, -back.x], [0, 0, 1]])
    return np.asarray(adjoint @ covariance @ adjoint.T)
