"""The floor plan, drawn from whatever outputs have the types for it."""

import functools
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from peis.console import shapes
from peis.console.cameras import Cameras
from peis.console.knowledge import Knowledge
from peis.console.people import People
from peis.console.timeline import Timeline
from peis.console.widgets import STATIC, Drawing, Region, Tab, box, empty
from peis.ontology.functionality import Port, variable
from peis.runtime.member.subscription import Tuple

# Outputs of each type.
_MOST = {
    "Rooms": 20,
    "Grid": 8,
    "Path": 50,
    "Anchors": 5,
    "AffordanceMap": 4,
    "Position": 200,
    "CameraFrame": 6,
    "Image": 6,
}
_TRAIL = 150
_STALE = 5.0

Found = dict[str, list[tuple[str, Port, Tuple | None]]]


class _Plan(Drawing, component=STATIC / "plan.js"):
    pass


class FloorView:
    def __init__(self, tab: Tab) -> None:
        self._tab, self._overview = tab, tab.desk.overview
        self._outputs: dict[str, Port] = {}  # of components that are lost too, so that a broken camera keeps its card
        self._drawn: dict[tuple[str, str], tuple[Tuple, Any]] = {}
        self._trails: dict[str, deque[tuple[int, int]]] = {}
        self._bounds = np.empty((0, 2))
        self._people = People(tab)
        self._notice = Region(self._draw_notice)
        with box("columns"):
            self._plan = _Plan().on("pick", lambda event: tab.open_panel(event.args))
            with box("stack") as self._side:
                self._knowledge, self._cameras = Knowledge(tab), Cameras(tab)
        self._timeline = Timeline(tab, most=3)

    async def refresh(self) -> None:
        found, states, reports = await self._tab.look(self._read)
        earlier, self._drawn = self._drawn, {}

        def drawn(kind: str, update: Tuple | None, draw: Callable[[Any], Any]) -> Any:
            """Draw each value once. One of the wrong shape is left out."""
            if update is None:
                return None
            key = kind, update.address
            self._drawn[key] = earlier[key] if key in earlier and earlier[key][0] is update else (update, None)
            if self._drawn[key] is not earlier.get(key):
                with suppress(*shapes.MISSHAPEN):
                    self._drawn[key] = update, draw(update.value)
            return self._drawn[key][1]

        ontology = self._overview.ontology()
        rooms = [room for _, _, update in found["Rooms"] for room in drawn("rooms", update, _rooms) or ()]
        grids = [
            drawn("grid", update, functools.partial(shapes.grid, is_cleaning=ontology.is_a(port.type, "CleanedArea")))
            for _, port, update in found["Grid"]
        ]
        grids = list(filter(None, grids))
        paths = [
            drawn("path", t, lambda value: shapes.polyline(shapes.on_screen(value["points"])))
            for _, _, t in found["Path"]
        ]
        views = [each for _, _, t in found["CameraFrame"] if (each := drawn("view", t, shapes.footprint)) is not None]
        robots = self._robots(found["Position"], functools.partial(drawn, "robot", draw=shapes.robot))

        extents = [corners for _, corners in rooms] + [np.array([(each["x"], each["y"])]) for each in robots]
        extents += [
            np.array([(g["x"], g["y"]), (g["x"] + g["width"], g["y"] + g["height"])]) for g in grids if not rooms
        ]
        self._plan.set_visibility(bool(extents or views))
        self._plan.show(
            box=self._frame(extents or views, is_fixed=bool(rooms)),
            rooms=[{"name": n, "points": shapes.polyline(c), "x": c[:, 0].min(), "y": c[:, 1].min()} for n, c in rooms],
            grids=grids,
            cleans=any(ontology.is_a(port.type, "CleanedArea") for _, port, _ in found["Grid"]),
            paths=list(filter(None, paths)),
            views=list(map(shapes.polyline, views)),
            robots=robots,
            anchors=[each for _, _, t in found["Anchors"] for each in drawn("anchors", t, shapes.anchors) or ()],
            marks=[each for _, _, t in found["AffordanceMap"] for each in drawn("marks", t, shapes.marks) or ()],
        )
        cameras = found["CameraFrame"] + found["Image"]
        self._cameras.show({address: update for address, _, update in cameras}, states)
        self._notice.show(bool(extents or views or cameras))
        self._timeline.show(reports)
        await self._people.refresh()
        self._side.set_visibility(await self._knowledge.refresh() or bool(cameras))

    def _read(self) -> tuple[Found, dict[str, str], Any]:
        overview = self._overview
        states, ontology = {row.name: row.state for row in overview.components()}, overview.ontology()
        self._outputs = {
            a: port for a, port in (self._outputs | overview.outputs()).items() if a.partition("/")[0] in states
        }
        found: Found = {type: [] for type in _MOST}
        for address, port in sorted(self._outputs.items()):
            for type in ontology.lineage(port.type):
                if type in found and len(found[type]) < _MOST[type]:
                    found[type].append((address, port, overview.feed(address).latest.get(address)))
        return found, states, overview.reports()

    def _robots(
        self, poses: list[tuple[str, Port, Tuple | None]], draw: Callable[[Tuple], Any]
    ) -> list[dict[str, Any]]:
        """Of several sources for one robot, draw a fresh one, and for choice one that a task uses."""
        statuses, best = self._overview.statuses(), dict[str, tuple[tuple[bool, ...], dict[str, Any]]]()
        for _, port, update in poses:
            if update and (shape := draw(update)):
                assignment = statuses[update.owner].assignment if update.owner in statuses else None
                name = port.properties.get("of", update.owner)
                if unbound := variable(name):
                    name = (assignment.bound if assignment else {}).get(unbound, update.owner)
                rank = update.age > _STALE, not (assignment and assignment.tasks)
                if name not in best or rank < best[name][0]:
                    best[name] = rank, shape | {"name": name, "source": update.owner, "stale": rank[0]}
        self._trails = {name: self._trails.get(name) or deque(maxlen=_TRAIL) for name in best}
        for name, (_, robot) in best.items():
            if (place := (robot["x"], robot["y"])) not in list(self._trails[name])[-1:]:
                self._trails[name].append(place)
            robot["trail"] = shapes.polyline(np.array(self._trails[name]))
        return [robot for _, robot in best.values()]

    def _frame(self, extents: list[Any], is_fixed: bool) -> list[float]:
        """Without rooms to hold it still, the frame only grows, and by whole metres."""
        if not extents:
            return [0, 0, 100, 100]
        points = np.concatenate(extents if is_fixed else [self._bounds, *extents])
        self._bounds = low, high = np.array([points.min(axis=0), points.max(axis=0)])
        low, high = (low - 20, high + 20) if is_fixed else (low // 100 * 100 - 100, high // 100 * 100 + 200)
        return [*low.round().tolist(), *(high - low).round().tolist()]

    def _draw_notice(self, has_any: bool) -> None:
        if not has_any:
            empty(
                "Nothing has a place yet",
                "Outputs of the types Rooms, Pose, Path, Grid and CameraFrame are drawn here.",
            )


def _rooms(value: dict[str, Any]) -> list[tuple[str, Any]]:
    return [(str(room["name"]), shapes.on_screen(room["outline"])) for room in value["rooms"][:500]]
