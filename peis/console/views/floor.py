"""The floor plan, drawn from whatever outputs have the types for it."""

import functools
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from peis.console import shapes
from peis.console.cameras import Cameras
from peis.console.panels.board import Board
from peis.console.panels.sheet import Sheet, sheet_of
from peis.console.timeline import Timeline
from peis.console.widgets import STATIC, Drawing, Region, Tab, box, empty
from peis.ontology.functionality import Port, variable
from peis.panels import FLOOR_PLAN, Area
from peis.runtime.member.subscription import Tuple

_MOST = {"Rooms": 20, "Grid": 8, "Path": 50, "Position": 200, "CameraFrame": 6, "Image": 6}  # outputs of each type
_TRAIL = 150
_STALE = 5.0

Found = dict[str, list[tuple[str, Port, Tuple | None]]]


class _Plan(Drawing, component=STATIC / "plan.js"):
    pass


class FloorView:
    def __init__(self, tab: Tab) -> None:
        self._tab, self._overview = tab, tab.desk.overview
        self._outputs: dict[str, Port] = {}  # of components that are lost too, so that a broken camera keeps its card
        self._drawn: dict[tuple[object, str], tuple[Tuple, Any]] = {}
        self._trails: dict[str, deque[tuple[int, int]]] = {}
        self._bounds = np.empty((0, 2))
        self._notice = Region(self._draw_notice)
        with box("columns"):
            self._plan = _Plan().on("pick", lambda event: tab.inspect(event.args))
            with box("stack") as self._side:
                self._board = Board(tab, FLOOR_PLAN)
                self._cameras = Cameras(tab)
        self._timeline = Timeline(tab, most=3)

    async def refresh(self) -> None:
        found, states, reports = await self._tab.look(self._read)
        from_panels = await self._board.refresh()
        earlier, self._drawn = self._drawn, {}

        def drawn(draw: Callable[[Any], Any], update: Tuple | None) -> Any:
            """Draw each value once. One of the wrong shape is left out."""
            if update is None:
                return None
            key = draw, update.address
            if key in earlier and earlier[key][0] is update:
                self._drawn[key] = earlier[key]
            else:
                try:
                    self._drawn[key] = update, draw(update.value)
                except shapes.MISSHAPEN:
                    self._drawn[key] = update, None
            return self._drawn[key][1]

        def all_drawn(type: str, draw: Callable[[Any], Any]) -> list[Any]:
            return [shape for _, _, update in found[type] if (shape := drawn(draw, update)) is not None]

        rooms = [room for each in all_drawn("Rooms", _rooms) for room in each]
        views = all_drawn("CameraFrame", shapes.footprint)
        robots = self._robots(found["Position"], functools.partial(drawn, shapes.robot))
        sheet = Sheet()
        for each in (from_panels, *all_drawn("Grid", _obstacles)):
            sheet.add(each)

        extents = [corners for _, corners in rooms] + [np.array([(each["x"], each["y"])]) for each in robots]
        if not rooms:
            extents += [np.array([(a["x"], a["y"]), (a["x"] + a["width"], a["y"] + a["height"])]) for a in sheet.areas]
            extents += [np.array([(each["x"], each["y"])]) for each in sheet.boxes + sheet.rings]
        self._plan.set_visibility(bool(extents or views))
        self._plan.show(
            box=self._frame(extents or views, is_fixed=bool(rooms)),
            rooms=[{"name": n, "points": shapes.polyline(c), "x": c[:, 0].min(), "y": c[:, 1].min()} for n, c in rooms],
            paths=all_drawn("Path", _route),
            views=list(map(shapes.polyline, views)),
            robots=robots,
            areas=sheet.areas,
            boxes=sheet.boxes,
            rings=sheet.rings,
            legend=list(sheet.legend.items()),
        )
        cameras = found["CameraFrame"] + found["Image"]
        self._cameras.show({address: update for address, _, update in cameras}, states)
        self._side.set_visibility(bool(sheet.cards or cameras))
        self._notice.show(bool(extents or views or cameras or sheet.cards))
        self._timeline.show(reports)

    def _read(self) -> tuple[Found, dict[str, str], Any]:
        overview = self._overview
        states, ontology = {row.name: row.state for row in overview.components()}, overview.ontology()
        self._outputs = {
            a: port for a, port in (self._outputs | overview.outputs()).items() if a.partition("/")[0] in states
        }
        found: Found = {type: [] for type in _MOST}
        left_to_panels = self._board.types
        for address, port in sorted(self._outputs.items()):
            for type in ontology.lineage(port.type):
                if type == "Grid" and left_to_panels.intersection(ontology.lineage(port.type)):
                    continue  # its cells need not mean obstacles
                if type in found and len(found[type]) < _MOST[type]:
                    found[type].append((address, port, overview.feed(address).latest.get(address)))
        return found, states, overview.reports()

    def _robots(
        self, poses: list[tuple[str, Port, Tuple | None]], draw: Callable[[Tuple], Any]
    ) -> list[dict[str, Any]]:
        """Of several sources for one robot, draw a fresh one, and for choice one that a task uses."""
        statuses = self._overview.statuses()
        best: dict[str, tuple[tuple[bool, ...], dict[str, Any]]] = {}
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
        low, high = points.min(axis=0), points.max(axis=0)
        self._bounds = np.array([low, high])
        low, high = (low - 20, high + 20) if is_fixed else (low // 100 * 100 - 100, high // 100 * 100 + 200)
        return [*low.round().tolist(), *(high - low).round().tolist()]

    def _draw_notice(self, has_any: bool) -> None:
        if not has_any:
            empty(
                "Nothing has a place yet",
                "Outputs of the types Rooms, Pose, Path, Grid and CameraFrame are drawn here.",
            )


def _obstacles(grid: dict[str, Any]) -> Sheet:
    return sheet_of("", [Area(grid | {"cells": grid["cells"] > 50}, meaning="obstacle")])


def _route(path: dict[str, Any]) -> str:
    return shapes.polyline(shapes.on_screen(path["points"]))


def _rooms(value: dict[str, Any]) -> list[tuple[str, Any]]:
    return [(str(room["name"]), shapes.on_screen(room["outline"])) for room in value["rooms"][:500]]
