"""Frames of reference: which types have one, and the chains of transforms that lead from one frame to another."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple
from urllib.parse import unquote

from peis.ontology.functionality import Port
from peis.ontology.types import Ontology
from peis.space.address import escape

FRAME = "frame"  # a property of a port, and a field of a value
TRANSFORM = "Transform"
MAP, ODOM, BASE = "map", "odom", "base_link"
PATIENCE = 2.0  # seconds that a measurement waits for its transforms, and the widest gap in them that is bridged

_DEFAULTS = {
    **dict.fromkeys(("Position", "Path", "Grid", "Rooms", "CameraFrame", "DepthFrame"), MAP),
    **dict.fromkeys(("LaserScan", "PointCloud"), BASE),
}
TRUNK = (MAP, ODOM, BASE)  # each is the parent of the next, as in ROS
_MOST_CHAINS = 8  # between two frames. A tree has one, but their number can grow exponentially with loops.


def spatial_kind(type: str, ontology: Ontology) -> str | None:
    """Return the ancestor that says what a type's coordinates are, if it has any."""
    return next((each for each in ontology.lineage(type) if each in _DEFAULTS), None)


def frame_of(kind: str, properties: Mapping[str, str]) -> str:
    """Return the frame that a port of a spatial kind gives, or asks for."""
    return properties.get(FRAME, _DEFAULTS[kind])


class Edge(NamedTuple):
    """What one `Transform` is about."""

    parent: str
    child: str
    of: str = ""

    @classmethod
    def given_by(cls, port: Port) -> "Edge | None":
        edge = cls(*(port.properties.get(name, "") for name in cls._fields))
        return edge if edge.parent and edge.child else None

    @property
    def port(self) -> Port:
        whose = {"of": self.of} if self.of else {}
        return Port("", TRANSFORM, whose | {"parent": self.parent, "child": self.child})

    def serves(self, robot: str) -> bool:
        """A transform that names no robot is fixed in the home, so it says nothing of any robot's own frames."""
        return self.of == robot or not (self.of or {self.parent, self.child} & {ODOM, BASE})

    def link_key(self, link: str) -> str:
        """A transform is linked under the key of the link whose values it places."""
        return f"{link}/via/{escape(self.parent)}/{escape(self.child)}"


def read_via(key: str) -> tuple[str, Edge] | None:
    """Undo `Edge.link_key`, if the key is such a one."""
    if "/via/" not in key:
        return None
    parts = key.rsplit("/", 3)
    return (parts[0], Edge(unquote(parts[2]), unquote(parts[3]))) if parts[1:-2] == ["via"] else None


def by_link(links: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """Group each link with those of its transforms."""
    groups: dict[str, dict[str, str]] = {}
    for key, source in links.items():
        via = read_via(key)
        groups.setdefault(via[0] if via else key, {})[key] = source
    return groups


def chains(edges: Iterable[Edge], start: str, goal: str) -> list[tuple[Edge, ...]]:
    """Return the shortest ways from one frame to another. An edge can be taken in either direction."""
    neighbours: dict[str, list[tuple[str, Edge]]] = {}
    for edge in edges:
        neighbours.setdefault(edge.child, []).append((edge.parent, edge))
        neighbours.setdefault(edge.parent, []).append((edge.child, edge))
    found, visits = [], {start: 1}
    queue: list[tuple[tuple[str, ...], tuple[Edge, ...]]] = [((start,), ())]
    for frames, chain in queue:  # grows as it goes
        if frames[-1] == goal:
            found.append(chain)
            continue
        for frame, edge in neighbours.get(frames[-1], ()):
            if frame not in frames and visits.get(frame, 0) < _MOST_CHAINS:
                visits[frame] = visits.get(frame, 0) + 1
                queue.append(((*frames, frame), (*chain, edge)))
    return found


def gap(edges: Collection[Edge], start: str, goal: str, robot: str = "") -> Edge:
    """Name the transform that would join two frames with no chain between them, where tf's conventions have it."""

    def tree(frame: str) -> set[str]:
        found = {frame}
        while more := {each for edge in edges if not found.isdisjoint(edge[:2]) for each in edge[:2]} - found:
            found |= more
        return found

    def height(frame: str) -> int:
        return min(TRUNK.index(each) if each in TRUNK else len(TRUNK) for each in tree(frame))

    upper, lower = sorted((goal, start), key=height)
    parent = next((each for each in reversed(TRUNK[: height(lower)]) if each in tree(upper)), upper)
    roots = tree(lower) - {edge.child for edge in edges}
    return Edge(parent, lower if lower in roots else min(roots, default=lower), robot)
