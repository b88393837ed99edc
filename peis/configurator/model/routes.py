"""The ways in which the transforms on offer can bring an output into another frame."""

from collections.abc import Iterable
from typing import NamedTuple

from peis.ontology.frames import Edge, chains, gap
from peis.ontology.functionality import Port


class Route(NamedTuple):
    address: str
    start: str  # the output's frame
    goal: str
    edges: tuple[Edge, ...]
    is_whole: bool = True  # if not, its one edge is the one that nobody offers


class Router:
    def __init__(self, transforms: Iterable[tuple[str, Port]]) -> None:
        self.edges: dict[Edge, list[str]] = {}  # with their addresses
        for address, port in transforms:
            if edge := Edge.given_by(port):
                self.edges.setdefault(edge, []).append(address)
        self._serving: dict[str, list[Edge]] = {}

    def routes(self, address: str, robot: str, start: str, goal: str) -> list[Route]:
        """With no way, return a route that can never be taken, so that a waiting task can say what it lacks."""
        if robot not in self._serving:
            self._serving[robot] = [edge for edge in self.edges if edge.serves(robot)]
        edges = self._serving[robot]
        found = [Route(address, start, goal, chain) for chain in chains(edges, start, goal)]
        return found or [Route(address, start, goal, (gap(edges, start, goal, robot),), is_whole=False)]

    def others(self, edge: Edge) -> tuple[str, ...]:
        """Return the robots' transforms that have every property of one that is fixed in the home."""
        alike = () if edge.of else (each for each in self.edges if each.of and each[:2] == edge[:2])
        return tuple(address for each in alike for address in self.edges[each])
