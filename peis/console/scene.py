"""Turns the outputs that have a place into what the floor plan draws."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np

from peis.console import placing, room_names, shapes
from peis.console.panels.sheet import Facts, Sheet
from peis.console.placing import IDENTITY, Frames, Track
from peis.ontology.frames import BASE, FRAME, MAP, ODOM, Edge
from peis.reasons import duration
from peis.runtime.frames.geometry import Matrix, converted
from peis.runtime.member.subscription import Tuple

T = TypeVar("T")

_TRAIL = 150
_STALE = 5.0  # seconds
_ROOMS = 500  # of one output
_CORNERS = 2000  # of one room


class Reading(NamedTuple):
    """The value that an output has, or the last that it had."""

    update: Tuple
    properties: Mapping[str, str]
    frame: str  # the port's, unless the value names its own
    age: float
    is_gone: bool = False
    is_used: bool = False  # by a task

    @property
    def is_stale(self) -> bool:
        return self.is_gone or self.age > _STALE


class _Pose(NamedTuple):
    x: float
    y: float
    heading: float | None


Readings = Mapping[str, list[Reading]]  # by type


class Scene:
    """One for a page. It remembers trails, and works each value out once."""

    def __init__(self) -> None:
        self._done: dict[tuple[object, ...], tuple[Tuple, Any, str]] = {}  # what came of a value, or why nothing
        self._trails: dict[str, tuple[str, deque[tuple[int, int]]]] = {}  # each with its frame
        self._tracks: dict[str, Track] = {}
        self._last_scans: dict[str, Reading] = {}  # by address
        self._bounds = np.empty((0, 2))

    def draw(self, readings: Readings, from_panels: Sheet, states: Mapping[str, str]) -> Facts:
        """`readings["Panels"]` are the spatial outputs that panels have drawn."""
        self._earlier, self._done = self._done, {}
        self._sheet, self._notes = Sheet(), dict[str, None]()
        self._take_transforms(readings["Transform"])
        self._frames: dict[str, Frames] = {}
        self._nameless = {each.update.owner for each in readings["Position"] if "of" not in each.properties}
        robots = self._robots(readings["Position"], states)
        rooms = self._rooms(readings["Rooms"])
        scans = self._scans(readings["LaserScan"], {robot["name"]: robot["faded"] for robot in robots})
        views = self._lines(readings, "CameraFrame", shapes.footprint, "camera view", "view")
        paths = self._lines(readings, "Path", _route, "route", "path")
        areas = self._grids(readings["Grid"]) + self._panels(from_panels, readings["Panels"])
        sheet = self._sheet

        extents = [np.array([(each["x"], each["y"])]) for each in robots + sheet.boxes + sheet.rings]
        extents += [corners for _, corners in rooms] or [corners for _, corners in areas + scans] + paths
        extents = [each for each in extents if len(each)] or views
        return {
            "box": self._box(extents, is_fixed=bool(rooms)) if extents else None,
            "rooms": [room for room, _ in rooms],
            "areas": [area for area, _ in areas],
            "scans": [scan for scan, _ in scans],
            "views": list(map(shapes.polyline, views)),
            "paths": list(map(shapes.polyline, paths)),
            "robots": robots,
            "boxes": sheet.boxes,
            "rings": sheet.rings,
            "legend": list(sheet.legend.values()),
            "notes": list(self._notes),
        }

    def _once(self, draw: Callable[[Any], T], reading: Reading, kind: str = "", where: Matrix = IDENTITY) -> T | None:
        """Bring a value of some kind onto the plan, and draw it. If that cannot be done, note why."""
        update = reading.update
        key = draw, update.address, where.tobytes()
        if key not in self._done:
            is_known = key in self._earlier and self._earlier[key][0] is update
            self._done[key] = self._earlier[key] if is_known else (update, *_drawn(draw, update.value, kind, where))
        drawn: T | None = self._done[key][1]
        if drawn is None:
            self._notes[f"{update.address} is left out: {self._done[key][2]}."] = None
        return drawn

    # Frames

    def _take_transforms(self, readings: list[Reading]) -> None:
        self._transforms: dict[Edge, Matrix] = {}
        self._givers: dict[Edge, Reading] = {}
        for reading in sorted(readings, key=lambda each: each.is_gone):
            edge = Edge(*(reading.properties.get(name, "") for name in Edge._fields))
            if edge not in self._givers and (matrix := self._once(placing.of_transform, reading)) is not None:
                self._transforms[edge], self._givers[edge] = matrix, reading

    def _whose(self, reading: Reading) -> str:
        """What names no robot belongs to its owner or, if only one robot has no name, to that one."""
        unnamed = next(iter(self._nameless)) if len(self._nameless) == 1 else reading.update.owner
        return reading.properties.get("of", unnamed)

    def _frames_of(self, reading: Reading) -> Frames:
        if (robot := self._whose(reading)) not in self._frames:
            self._frames[robot] = Frames(reading.properties.get("of", ""), self._transforms)
        return self._frames[robot]

    def _placing(self, reading: Reading) -> Matrix | None:
        frames, frame = self._frames_of(reading), _frame(reading)
        has_pose = self._whose(reading) in self._trails
        if not (has_pose or frames.place(frame) or frames.place(BASE)):
            frames.pin_base_without_a_pose()
        if not (frames.is_in_map or frames.place(frame)):
            base = frames.place(BASE) if "ranges" in _fields(reading) else None  # a laser is somewhere on its robot
            frames.pin(frame, base.matrix if base else IDENTITY)
        if not (place := frames.place(frame)):
            self._notes[f"{reading.update.address} is left out: nothing says where its frame {frame} is."] = None
            return None
        if frame != MAP and not (frames.is_in_map or has_pose):
            self._notes[f"{self._whose(reading)} has no pose in {MAP}, so it is drawn from the origin."] = None
        return place.matrix

    def _weakest(self, reading: Reading) -> Reading:
        """A pose is no better than a transform that places it, and is gone."""
        place = self._frames_of(reading).place(_frame(reading))
        gone = [self._givers[edge] for edge in (place.chain if place else ()) if self._givers[edge].is_gone]
        return max([reading, *gone], key=lambda each: (each.is_stale, each.age))

    def _placed(self, readings: list[Reading]) -> Iterator[tuple[Reading, Matrix]]:
        return ((each, where) for each in readings if (where := self._placing(each)) is not None)

    # Shapes

    def _robots(self, readings: list[Reading], states: Mapping[str, str]) -> list[Facts]:
        """Of a robot's poses, draw one that is in the map; then a fresh one, and for choice one that a task uses."""

        def rank(reading: Reading) -> tuple[float, ...]:
            is_unplaced, weakest = not self._frames_of(reading).place(_frame(reading)), self._weakest(reading)
            return is_unplaced, weakest.is_stale, weakest.age if weakest.is_stale else not reading.is_used

        robots: dict[str, Facts] = {}
        for reading in sorted(readings, key=rank):
            name = self._whose(reading)
            if name not in robots and (pose := self._placed_pose(name, reading)):
                robots[name] = self._robot(name, reading, pose, states)
        self._trails = {name: trail for name, trail in self._trails.items() if name in robots}
        self._tracks = {name: track for name, track in self._tracks.items() if name in robots}
        return [robots[name] for name in sorted(robots)]

    def _placed_pose(self, name: str, reading: Reading) -> _Pose | None:
        frames, frame = self._frames_of(reading), _frame(reading)
        place = frames.place(frame)
        pose = self._once(_pose, reading, "Position", place.matrix if place else IDENTITY)
        if pose and not place:
            frames.assume(frame)
            self._notes[f"{name} has no pose in {MAP}, so it is drawn in its own frame {frame}."] = None
        return pose

    def _robot(self, name: str, reading: Reading, pose: _Pose, states: Mapping[str, str]) -> Facts:
        frames, source, weakest = self._frames_of(reading), reading.update.owner, self._weakest(reading)
        (x, y, heading), shown_in = pose, MAP if frames.is_in_map else _frame(reading)
        if heading is not None:
            frames.pin(BASE, placing.of_pose(x, y, heading))
            self._tracks.setdefault(name, Track()).add(x, y, heading, _fields(reading).get("time"))

        place = round(100 * x), round(-100 * y)
        if name not in self._trails or self._trails[name][0] != shown_in:
            self._trails[name] = shown_in, deque([place], _TRAIL)
        trail = self._trails[name][1]
        if trail[-1] != place:
            trail.append(place)
        if weakest.is_stale:
            self._sheet.explain("robot, as last seen", "faded-robot", "", source)
        else:
            self._sheet.explain("robot", "robot-key", "", source)
        if len(trail) > 1:
            self._sheet.explain("trail", "trail", "", source)

        details = [("Place", f"{x:.2f}, {y:.2f} m in {shown_in}")]
        if heading is not None:
            details.append(("Heading", f"{math.degrees(heading):.0f}°"))
        last_seen = f"last seen {duration(weakest.age)} ago"
        if weakest.is_stale:
            silent = weakest.update.owner
            details.append(("Pose", f"{last_seen}; {silent} is {states.get(silent, 'lost')}"))
        return {
            "name": name,
            "label": f"{name} · {last_seen if weakest.is_stale else source}",
            "x": place[0],
            "y": place[1],
            "turn": None if heading is None else shapes.turn(heading),
            "trail": shapes.polyline(np.array(trail)),
            "faded": weakest.is_stale,
            "title": name,
            "details": details,
            "owner": source,
            "opens": source,
        }

    def _rooms(self, readings: list[Reading]) -> list[tuple[Facts, Any]]:
        found: dict[tuple[str, str], tuple[Facts, Any]] = {}
        for reading, where in self._placed(readings):
            for room, corners in self._once(_rooms, reading, "Rooms", where) or ():
                found[room["title"], room["points"]] = room | {"owner": reading.update.owner}, corners
        return list(found.values())

    def _scans(self, readings: list[Reading], is_faded: Mapping[str, bool]) -> list[tuple[Facts, Any]]:
        scans = []
        for newest, at_the_latest_pose in self._placed(readings):
            reading, where = self._as_taken(newest, at_the_latest_pose)
            if (points := self._once(shapes.rays, reading, "LaserScan", where)) is not None:
                (x, y), *hits = points.round().astype(int).tolist()
                robot, dots = self._whose(reading), "".join(f"M{x} {y}h0" for x, y in hits)
                faded = reading.is_stale or is_faded.get(robot, False)
                scan = {"dots": dots, "faded": faded, "origin": None if robot in is_faded else {"x": x, "y": y}}
                scans.append((scan, points))
                self._sheet.explain("laser scan", "scan", "", reading.update.owner)
        self._last_scans = {each.update.address: each for each in readings}
        return scans

    def _as_taken(self, scan: Reading, where: Matrix) -> tuple[Reading, Matrix]:
        """Place a scan by the pose of its own time. If the poses have not reached that, take the scan before."""
        track, earlier = self._tracks.get(self._whose(scan)), self._last_scans.get(scan.update.address, scan)
        if not track or _frame(scan) in (MAP, ODOM):
            return scan, where
        for each in (scan, earlier):
            if _frame(each) == _frame(scan) and (move := track.back_to(_fields(each).get("time"))) is not None:
                return each, move @ where
        return scan, where

    def _lines(self, readings: Readings, kind: str, draw: Callable[[Any], Any], meaning: str, shape: str) -> list[Any]:
        lines = []
        for reading, where in self._placed(readings[kind]):
            if (points := self._once(draw, reading, kind, where)) is not None and len(points):
                lines.append(points)
                self._sheet.explain(meaning, shape, "", reading.update.owner)
        return lines

    def _grids(self, readings: list[Reading]) -> list[tuple[Facts, Any]]:
        areas = []
        for reading, where in self._placed(readings):
            if self._is_level(reading, where) and (picture := self._once(shapes.occupancy, reading)):
                areas.append(_area(picture, where))
                for meaning, colour in (("occupied", shapes.OCCUPIED), ("free", shapes.FREE), ("unknown", (0,) * 4)):
                    self._sheet.explain(meaning, "area", "#" + bytes(colour).hex(), reading.update.owner)
        return areas

    def _panels(self, drawn: Sheet, readings: list[Reading]) -> list[tuple[Facts, Any]]:
        """A panel draws in the frame of its output."""
        placings: dict[str, Matrix | None] = {each.update.address: None for each in readings}
        placings |= {each.update.address: at for each, at in self._placed(readings) if self._is_level(each, at)}
        areas = []
        for shape in drawn.areas:
            if (where := placings.get(shape["source"], IDENTITY)) is not None:
                areas.append(_area(shape["picture"], where))
        for ours, theirs in ((self._sheet.boxes, drawn.boxes), (self._sheet.rings, drawn.rings)):
            for shape in theirs:
                if (where := placings.get(shape["source"], IDENTITY)) is not None:
                    ours.append(shape if where is IDENTITY else _moved(shape, where))
        self._sheet.add(Sheet(legend=drawn.legend))
        return areas

    def _is_level(self, reading: Reading, where: Matrix) -> bool:
        """Pictures and panels' shapes are moved whole, which is right only in a plane that is level."""
        try:
            converted("Position", {"x": 0, "y": 0}, [where])
        except ValueError as error:
            self._notes[f"{reading.update.address} is left out: {error}."] = None
            return False
        return True

    def _box(self, extents: list[Any], is_fixed: bool) -> list[float]:
        """Without rooms to hold it still, the plan only grows, and by whole metres."""
        points = np.concatenate(extents if is_fixed else [self._bounds, *extents])
        low, high = points.min(axis=0), points.max(axis=0)
        self._bounds = np.array([low, high])
        low, high = (low - 1, high + 1) if is_fixed else ((low - 50) // 100 * 100, (high + 150) // 100 * 100)
        return [*low.round().tolist(), *(high - low).round().tolist()]


def _fields(reading: Reading) -> Mapping[str, Any]:
    return reading.update.value if isinstance(reading.update.value, dict) else {}


def _frame(reading: Reading) -> str:
    return str(_fields(reading).get(FRAME) or reading.frame)[:200]


def _drawn(draw: Callable[[Any], T], value: Any, kind: str, where: Matrix) -> tuple[T | None, str]:
    try:
        placed = value if where is IDENTITY else converted(kind, value, [where])
    except ValueError as error:
        return None, str(error)
    try:
        return draw(placed), ""
    except shapes.MISSHAPEN:
        return None, "its value is not what its type describes"


def _pose(value: Mapping[str, Any]) -> _Pose:
    shapes.place((value["x"], value["y"]))  # refuses what is no place
    heading = value.get("heading")
    is_known = heading is not None and math.isfinite(heading)
    return _Pose(float(value["x"]), float(value["y"]), math.remainder(value["heading"], math.tau) if is_known else None)


def _route(path: Mapping[str, Any]) -> Any:
    return shapes.on_screen(path["points"]) if len(path["points"]) else ()


def _area(picture: Facts, where: Matrix) -> tuple[Facts, Any]:
    """The browser moves the picture, so a large one is not made anew whenever its frame moves."""
    corners = converted("Path", {"points": shapes.corners(picture)}, [where])["points"]
    return picture | {"transform": shapes.svg_transform(where)}, corners * (100, -100)


def _moved(shape: Facts, where: Matrix) -> Facts:
    pose = {"x": shape["x"] / 100, "y": -shape["y"] / 100, "heading": -math.radians(shape.get("turn", 0))}
    x, y, heading = _Pose(**converted("Position", pose, [where]))
    details = [("Place", f"{x:.2f}, {y:.2f} m"), *shape["details"][1:]]
    return shape | {"x": round(100 * x), "y": round(-100 * y), "turn": shapes.turn(heading or 0), "details": details}


def _rooms(value: Mapping[str, Any]) -> list[tuple[Facts, Any]]:
    rooms = []
    for room in value["rooms"][:_ROOMS]:
        name, corners = str(room["name"])[:200], shapes.on_screen(room["outline"]).round()
        corners = corners[:: len(corners) // _CORNERS + 1]
        x, y = corners.T / 100
        facts = {
            "title": name,
            "points": shapes.polyline(corners),
            "plates": [each._asdict() for each in room_names.plates(corners, aspect=max(1, len(name) / 2.2))],
            "details": [("Floor", f"{abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2:.1f} m²")],
        }
        rooms.append((facts, corners))
    return rooms
