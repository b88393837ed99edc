"""The floor plan, drawn from whatever outputs have the types for it."""

from collections.abc import Container, Mapping
from contextlib import suppress

from peis.configurator.explain import narrate
from peis.console.cameras import Cameras
from peis.console.last_seen import LastSeen
from peis.console.panels.board import Board
from peis.console.scene import Reading, Scene
from peis.console.widgets import STATIC, Drawing, Region, Tab, box, empty
from peis.errors import Invalid
from peis.ontology.frames import frame_of, spatial_kind
from peis.ontology.functionality import Port
from peis.ontology.spelling import read_ports
from peis.operate.overview import LIVE
from peis.panels import FLOOR_PLAN
from peis.runtime.member.subscription import Tuple
from peis.runtime.reports import Report

# How many outputs of each type are drawn
_MOST = {"Rooms": 20, "Grid": 8, "Path": 50, "Position": 200, "LaserScan": 12, "Transform": 400}
_MOST |= {"CameraFrame": 6, "Image": 6, "Panels": 100}
_LASTING = ("Rooms", "Grid", "Position", "Transform", "Panels")
_JOBS = ("Cleaning", "Going", "Docking")  # which are a robot's even if they name none
_TASKS = 4


class _Plan(Drawing, component=STATIC / "plan.js"):
    pass


class _Areas(Drawing, component=STATIC / "areas.js"):
    """An element of its own, or its pictures would be sent again whenever a robot moves."""


class FloorView:
    def __init__(self, tab: Tab) -> None:
        self._tab, self._overview = tab, tab.desk.overview
        self._last_seen, self._scene = LastSeen(tab.desk), Scene()
        self._notice = Region(self._draw_notice)
        with box("columns floor"):
            with _Plan().on("pick", lambda event: tab.inspect(event.args)) as self._plan:
                self._areas = _Areas()
            with box("stack") as self._side:
                self._board = Board(tab, FLOOR_PLAN)
                self._cameras = Cameras(tab)

    async def refresh(self) -> None:
        from_panels = await self._board.refresh()
        drawn = {shape["source"] for shape in from_panels.areas + from_panels.boxes + from_panels.rings}
        readings, cameras, states = await self._tab.look(lambda: self._read(drawn))
        reports = await self._tab.look(self._overview.reports)
        scene = self._scene.draw(readings, from_panels, states)
        robots = {robot["name"] for robot in scene["robots"]}
        self._plan.set_visibility(bool(scene["box"] or scene["notes"]))
        self._areas.show(areas=scene.pop("areas"))
        self._plan.show(**scene, tasks=_tasks([report for report, _ in reports], robots))
        self._cameras.show(cameras, states)
        self._side.set_visibility(bool(from_panels.cards or cameras))
        self._notice.show(bool(scene["box"] or cameras or from_panels.cards))

    def _read(
        self, drawn_by_panels: Container[str]
    ) -> tuple[dict[str, list[Reading]], dict[str, Tuple | None], dict[str, str]]:
        states, outputs = self._last_seen.survey()
        ontology, statuses, left_to_panels = self._overview.ontology(), self._overview.statuses(), self._board.types
        found: dict[str, dict[str, Reading | None]] = {type: {} for type in _MOST}
        for address, port in sorted(outputs.items()):
            lineage = ontology.lineage(port.type)
            types = found.keys() & lineage
            if left_to_panels.intersection(lineage):
                types.discard("Grid")  # its cells need not mean obstacles
            if address in drawn_by_panels and spatial_kind(port.type, ontology):
                types.add("Panels")
            for type in (each for each in types if len(found[each]) < _MOST[each]):
                status = statuses.get(address.partition("/")[0])
                bound = port.bind(status.assignment.bound) if status else port
                is_used = bool(status and status.assignment.tasks)
                found[type][address] = self._reading(address, bound, type, states, is_used)

        readings = {type: list(filter(None, each.values())) for type, each in found.items()}
        for type in ("Rooms", "Grid"):  # an old map must not lie over the one that has taken its place
            readings[type] = [each for each in readings[type] if not each.is_gone] or readings[type]
        cameras = {a: each and each.update for a, each in (found["CameraFrame"] | found["Image"]).items()}
        return readings, {a: update for a, update in cameras.items() if a.partition("/")[0] in states}, states

    def _reading(self, address: str, port: Port, type: str, states: Mapping[str, str], is_used: bool) -> Reading | None:
        update = self._overview.feed(address).latest.get(address)
        is_live = states.get(address.partition("/")[0]) in LIVE
        is_gone, age = not update, update.age if update else 0
        if type in _LASTING and (seen := self._last_seen.look(address, port)):
            update, port = seen.update, seen.port or port
            age = max(update.age, self._overview.me.node.now() - seen.at) if is_gone else age
        if not update or (update.is_event and not is_live and type not in _LASTING):  # an event is never deleted
            return None
        kind = spatial_kind(port.type, self._overview.ontology())
        return Reading(update, port.properties, frame_of(kind, port.properties) if kind else "", age, is_gone, is_used)

    def _draw_notice(self, has_any: bool) -> None:
        if not has_any:
            empty(
                "Nothing has a place yet",
                "Outputs of the types Rooms, Pose, Path, Grid, LaserScan and CameraFrame are drawn here.",
            )


def _tasks(reports: list[Report], robots: Container[str]) -> list[dict[str, str]]:
    """Say where the robots' tasks stand, those that are under way first."""
    shown = [each for each in reports if each.state != "stopped" and not each.instances and _is_a_job(each, robots)]
    shown.sort(key=lambda report: report.state == "done")
    return [
        {"name": each.name, "state": each.state, "words": narrate.brief(each) or ", ".join(each.wants)}
        for each in shown[:_TASKS]
    ]


def _is_a_job(report: Report, robots: Container[str]) -> bool:
    with suppress(Invalid):
        wants = read_ports(", ".join(report.wants))
        return any(type in _JOBS or properties.get("of", "") in robots for type, properties in wants)
    return False
