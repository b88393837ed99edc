"""Lays a graph out from sources to sinks, by what could be linked rather than what is: a repair moves nothing."""

import itertools
import statistics
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from peis.ontology.functionality import Functionality, Port, variable
from peis.ontology.types import Ontology

WIDTH, HEIGHT = 164, 52
_LANE = 6  # the breadth of a link that passes a layer
_CANDIDATES = 6  # providers of one input that bear on the layout
_MARGIN = 36

Point = tuple[float, float]
Item = tuple[str, int]  # a component in its layer, or its links' lane through a later one


@dataclass
class Layout:
    upright: bool  # from the top down, for a phone
    size: Point = (0, 0)
    layers: dict[str, int] = field(default_factory=dict)
    centres: dict[Item, Point] = field(default_factory=dict)

    def centre(self, name: str) -> Point:
        return self.centres[name, self.layers[name]]

    def route(self, source: str, consumer: str) -> tuple[str, Point]:
        """Return a link's SVG path, and where its label goes."""
        half, breadth = (HEIGHT / 2, WIDTH / 2) if self.upright else (WIDTH / 2, HEIGHT / 2)
        (along, across), (end, end_across) = (self._turn(self.centre(name)) for name in (source, consumer))
        if self.layers[source] >= self.layers[consumer]:  # feedback goes round the side
            start, stop, bulge = across + breadth, end_across + breadth + 2, max(across, end_across) + breadth + 34
            swing = 30 if along == end else 0
            bend = [(along, start), (along + swing, bulge), (end, bulge), (end, stop)]
            return self._path(bend), self._turn(((along + end) / 2, (start + stop + 6 * bulge) / 8))
        passed = [(source, layer) for layer in range(self.layers[source] + 1, self.layers[consumer])]
        lanes = [self._turn(self.centres[item]) for item in passed if item in self.centres]
        stops = [(along + half, across), *((a + side, b) for a, b in lanes for side in (-half, half))]
        stops.append((end - half - 2, end_across + max(-12, min(12, (stops[-1][1] - end_across) / 6))))
        points = stops[:1]
        for (a, b), (c, d) in itertools.pairwise(stops):
            points += [((a + c) / 2, b), ((a + c) / 2, d), (c, d)]
        return self._path(points), self._turn(((stops[-2][0] + stops[-1][0]) / 2, (stops[-2][1] + stops[-1][1]) / 2))

    def _turn(self, point: Point) -> Point:
        return (point[1], point[0]) if self.upright else point

    def _path(self, points: list[Point]) -> str:
        first, *rest = (f"{x:.0f},{y:.0f}" for x, y in map(self._turn, points))
        return f"M{first}C{' '.join(rest)}"


def possible_sources(
    parts: Mapping[str, Functionality], pinned: Mapping[str, Mapping[str, str]], ontology: Ontology
) -> dict[str, list[str]]:
    providers: dict[tuple[str, ...], list[tuple[str, Port]]] = {}
    for name, part in sorted(parts.items()):
        for port in part.outputs:
            for type in ontology.lineage(port.type):
                tags = [(), *((key, "" if variable(value) else value) for key, value in port.properties.items())]
                for tag in tags:
                    providers.setdefault((type, *tag), []).append((name, port))

    def candidates(need: Port) -> Iterable[str]:
        fixed = [(key, value) for key, value in need.properties.items() if not variable(value)]
        tags = [fixed[0], (fixed[0][0], "")] if fixed else [()]
        found = itertools.chain.from_iterable(providers.get((need.type, *tag), ()) for tag in tags)
        return (name for name, _ in itertools.islice(found, _CANDIDATES))

    sources = {}
    for name, part in parts.items():
        by_hand = pinned.get(name, {})
        found = [source.partition("/")[0] for source in by_hand.values()]
        found += [each for p in part.inputs if not (p.feedback or p.key in by_hand) for each in candidates(p)]
        sources[name] = [each for each in dict.fromkeys(found) if each != name and each in parts]
    return sources


def lay_out(sources: Mapping[str, list[str]], room: float, upright: bool) -> Layout:
    """Each connected group is laid out by itself, and the groups fill the room in rows."""
    layout = Layout(upright, layers=_layers(sources))
    groups = [_place(layout, group, sources) for group in _groups(sources)]
    room = max(room, *(size[0] for _, size in groups), 0)
    left = top = bottom = widest = 0.0
    for centres, (width, height) in groups:
        if left + width > room:
            left, top = 0, bottom
        layout.centres |= {item: (left + x, top + y) for item, (x, y) in centres.items()}
        left, bottom = left + width, max(bottom, top + height)
        widest = max(widest, left)
    layout.size = widest, bottom
    return layout


def _layers(sources: Mapping[str, list[str]]) -> dict[str, int]:
    """Find the longest path to each, depth first. A link that would close a cycle does not count."""
    layers: dict[str, int] = {}
    stack, entered = sorted(sources, reverse=True), set[str]()
    while stack:
        name = stack[-1]
        if name not in entered:
            entered.add(name)
            stack += [each for each in sources[name] if each not in entered]
        else:
            layers.setdefault(stack.pop(), 1 + max((layers[e] for e in sources[name] if e in layers), default=-1))
    return layers


def _groups(sources: Mapping[str, list[str]]) -> list[list[str]]:
    neighbours = {name: list(each) for name, each in sources.items()}
    for name, each in sorted(sources.items()):
        for source in each:
            neighbours[source].append(name)
    groups, seen = [], set[str]()
    for name in (name for name in sorted(sources) if name not in seen):
        seen.add(name)
        group = [name]
        groups.append(group)
        for member in group:  # grows as it goes
            new = [each for each in dict.fromkeys(neighbours[member]) if each not in seen]
            group += new
            seen.update(new)
    return sorted(groups, key=len, reverse=True)


def _place(layout: Layout, group: list[str], sources: Mapping[str, list[str]]) -> tuple[dict[Item, Point], Point]:
    """Sugiyama's method: order and space each layer by the mean position of its neighbours, back and forth."""
    layers = layout.layers
    neighbours: dict[Item, set[Item]] = {(name, layers[name]): set() for name in group}
    for name in group:
        for source in sources[name]:
            way = [*((source, layer) for layer in range(layers[source], layers[name])), (name, layers[name])]
            for one, other in itertools.pairwise(way):
                neighbours.setdefault(one, set()).add(other)
                neighbours.setdefault(other, set()).add(one)
    breadth, gap, pitch = (WIDTH, 10, HEIGHT + 46) if layout.upright else (HEIGHT, 20, WIDTH + 68)
    sizes = {item: (breadth if layers[item[0]] == item[1] else _LANE) + gap for item in neighbours}
    rows: dict[int, list[Item]] = {}
    for item in neighbours:
        rows.setdefault(item[1], []).append(item)
    across = {item: float(index) for row in rows.values() for index, item in enumerate(row)}
    for side in (-1, 1, -1, 1, -1):
        for layer in sorted(rows, reverse=side > 0):
            near = {item: [across[e] for e in neighbours[item] if e[1] == layer + side] for item in rows[layer]}
            across |= _spaced({item: statistics.fmean(each or [across[item]]) for item, each in near.items()}, sizes)

    low = min(across[item] - sizes[item] / 2 for item in across)
    high = max(across[item] + sizes[item] / 2 for item in across)
    first, length = min(rows), HEIGHT if layout.upright else WIDTH
    margin = _MARGIN if len(group) > 1 else gap
    centres = {i: layout._turn(((i[1] - first) * pitch + (length + margin) / 2, at - low)) for i, at in across.items()}
    return centres, layout._turn(((max(rows) - first) * pitch + length + margin, high - low + margin - gap))


def _spaced(wishes: Mapping[Item, float], sizes: Mapping[Item, float]) -> dict[Item, float]:
    """Put items as near their wishes as they can be without overlapping: those that would, move as one block."""
    blocks: list[tuple[list[Item], float, float]] = []  # each with its start and its size
    for item in sorted(wishes, key=lambda each: (wishes[each], each)):
        items, start, size = [item], wishes[item] - sizes[item] / 2, sizes[item]
        while blocks and blocks[-1][1] + blocks[-1][2] > start:
            before, its_start, its_size = blocks.pop()
            start = (its_start * len(before) + (start - its_size) * len(items)) / (len(before) + len(items))
            before += items
            items, size = before, size + its_size
        blocks.append((items, start, size))
    placed = {}
    for items, start, _ in blocks:
        for item in items:
            placed[item], start = start + sizes[item] / 2, start + sizes[item]
    return placed
