"""A flat that a user has described in a file."""

import itertools
import math
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

import peis
from peis_sim.engine.physics import Physics
from peis_sim.engine.scene import Corners, Fixture, Point, Robot, Scene, Thing, door, wall
from peis_sim.engine.world import World
from peis_sim.scenarios.flat_file import DoorEntry, FlatFile, Rectangle, SensorEntry

_HALF = 0.05  # of a wall's thickness
_ON_THE_WALL = 0.25  # metres by which a door may miss it
_WIDEST = 60.0
_OVERLAP = 0.005
_MOVING = 0.02  # metres a second
_TAKEN = ("world", "wall")  # by the simulator
_OWN_KEYS = ("house", "plan", "signals")


def scene_of(file: FlatFile) -> Scene:
    """Build the walls, cut the doorways, and put all else in. Raise every mistake that shows on the way."""
    _check_names(file)
    rooms = _rooms(file)
    file.raise_problems()
    scene = _with_doors(file, Scene(rooms, _walls(file, rooms)))
    scene = replace(scene, fixtures=scene.fixtures + _furniture(file, scene), robots=_robots(file, scene))
    scene = replace(scene, things=scene.things | _things(file, scene))
    _check_sensors(file, scene)
    file.raise_problems()
    _check_overlaps(file, scene)
    file.raise_problems()
    return scene


def _check_names(file: FlatFile) -> None:
    owners: dict[str, str] = {}
    for section in ("walls", "doors", "furniture", "things", "robots"):
        for name in getattr(file.sections, section):
            with file.at(section, name):
                if name in _TAKEN:
                    raise peis.Invalid("the simulator uses that name itself")
                if owners.setdefault(name, section) != section:
                    raise peis.Invalid(f"that name is taken under {owners[name]}")


def _corners(rectangle: Rectangle) -> Corners:
    (x0, x1), (y0, y1) = (sorted(each) for each in zip(*rectangle, strict=True))
    return x0, y0, x1, y1


def _rooms(file: FlatFile) -> dict[str, Corners]:
    rooms: dict[str, Corners] = {}
    for name, rectangle in file.sections.rooms.items():
        with file.at("rooms", name):
            x0, y0, x1, y1 = corners = _corners(rectangle)
            if min(x1 - x0, y1 - y0) < 0.5:
                raise peis.Invalid(f"it is {x1 - x0:g} by {y1 - y0:g} m, and a room is at least 0.5 m each way")
            if (across := np.ptp(np.reshape([*rooms.values(), corners], (-1, 2)), axis=0).max()) > _WIDEST:
                raise peis.Invalid(f"the flat is {across:g} m across, of at most {_WIDEST:g}. Lengths are in metres.")
            for other, (left, near, right, far) in rooms.items():
                if min(x1, right) > max(x0, left) and min(y1, far) > max(y0, near):
                    raise peis.Invalid(f"it overlaps {other}")
            rooms[name] = corners
    return rooms


def _walls(file: FlatFile, rooms: dict[str, Corners]) -> list[Fixture]:
    """Each is centred on its line, so that two rooms which share an edge share a wall."""
    lines: list[Corners] = []
    for x0, y0, x1, y1 in rooms.values():
        lines += [(x0, y0, x1, y0), (x0, y1, x1, y1), (x0, y0, x0, y1), (x1, y0, x1, y1)]
    for name, ends in file.sections.walls.items():
        with file.at("walls", name):
            x0, y0, x1, y1 = _corners(ends)
            if (x0 == x1) == (y0 == y1):
                raise peis.Invalid("a wall runs along x or along y, so its two ends differ in just one number")
            lines.append((x0, y0, x1, y1))
    return [wall(x0 - _HALF, y0 - _HALF, x1 + _HALF, y1 + _HALF) for x0, y0, x1, y1 in dict.fromkeys(lines)]


def _with_doors(file: FlatFile, scene: Scene) -> Scene:
    walls, leaves = scene.fixtures, {}
    for name, entry in file.sections.doors.items():
        with file.at("doors", name):
            walls, leaf = _cut(walls, entry)
            if entry.shut:
                leaves[name] = leaf
    return replace(scene, fixtures=walls, things=leaves, doorways=[each.at for each in file.sections.doors.values()])


def _cut(walls: list[Fixture], entry: DoorEntry) -> tuple[list[Fixture], Thing]:
    """Return the walls with a doorway through the nearest and any just behind it, and a door to shut it."""
    x, y = entry.at
    distances = {each: float(each.distance(np.array(x), np.array(y))) for each in walls}
    nearest = min(walls, key=distances.__getitem__)
    if distances[nearest] > _ON_THE_WALL:
        raise peis.Invalid(f"it is in no wall: the nearest is {distances[nearest]:.2f} m away")
    leaf_width = entry.width - 0.02
    if _runs_along_x(nearest):
        return _with_gap(walls, nearest, x, entry.width), door((x, nearest.y0 + _HALF), math.pi / 2, leaf_width)
    mirrored = _with_gap([_mirrored(each) for each in walls], _mirrored(nearest), y, entry.width)
    return [_mirrored(each) for each in mirrored], door((nearest.x0 + _HALF, y), 0, leaf_width)


def _runs_along_x(fixture: Fixture) -> bool:
    return fixture.x1 - fixture.x0 > fixture.y1 - fixture.y0


def _mirrored(fixture: Fixture) -> Fixture:
    return replace(fixture, x0=fixture.y0, y0=fixture.x0, x1=fixture.y1, y1=fixture.x1)


def _with_gap(walls: list[Fixture], through: Fixture, x: float, width: float) -> list[Fixture]:
    """The wall to go through runs along x."""
    start, end = x - width / 2, x + width / 2
    if start < through.x0 or end > through.x1:
        raise peis.Invalid(f"it is {width:g} m wide, and reaches past the end of its wall")
    pieces: list[Fixture] = []
    for each in walls:
        if _runs_along_x(each) and abs(each.y0 - through.y0) < 2 * _ON_THE_WALL:
            pieces += [replace(each, x1=min(each.x1, start)), replace(each, x0=max(each.x0, end))]
        else:
            pieces.append(each)
    return [each for each in pieces if each.x1 - each.x0 > _OVERLAP]


def _check_inside(scene: Scene, place: Point) -> None:
    if not scene.room_at(*place) and all(math.dist(place, each) > _ON_THE_WALL for each in scene.doorways):
        raise peis.Invalid("it is at {:g}, {:g}, which is in no room".format(*place))


def _furniture(file: FlatFile, scene: Scene) -> list[Fixture]:
    pieces = []
    for name, entry in file.sections.furniture.items():
        with file.at("furniture", name):
            x0, y0, x1, y1 = _corners(entry.corners)
            if x0 == x1 or y0 == y1:
                raise peis.Invalid("it has no breadth. Give two opposite corners.")
            if entry.underside >= entry.height:
                raise peis.Invalid(f"its `underside` is not below its `height` of {entry.height:g} m")
            _check_inside(scene, ((x0 + x1) / 2, (y0 + y1) / 2))
            pieces.append(Fixture(x0, y0, x1, y1, entry.height, entry.colour, entry.underside, name))
    return pieces


def _things(file: FlatFile, scene: Scene) -> dict[str, Thing]:
    things = {}
    for name, entry in file.sections.things.items():
        with file.at("things", name):
            _check_inside(scene, entry.at)
            if entry.shape == "cylinder" and entry.size[0] != entry.size[1]:
                raise peis.Invalid("a cylinder stands upright, so its length and breadth are the same")
            things[name] = Thing(
                entry.size,
                entry.colour,
                entry.at,
                math.radians(entry.heading),
                form="can" if entry.shape == "cylinder" else "box",
                weight=entry.weight,
                says_where=entry.weight is None,
            )
    return things


def _robots(file: FlatFile, scene: Scene) -> dict[str, Robot]:
    robots = {}
    for name, entry in file.sections.robots.items():
        with file.at("robots", name):
            _check_inside(scene, entry.at)
            pose = (*entry.at, math.radians(entry.heading))
            robots[name] = Robot(pose, entry.radius, entry.height, entry.force, entry.markers)
    return robots


def _check_among(name: str, known: Collection[str], what: str) -> None:
    if name not in known:
        raise peis.Invalid(f'there is no {what} "{name}". The flat has: {", ".join(known) or "none"}.')


def _check_sensors(file: FlatFile, scene: Scene) -> None:
    sections = file.sections
    can_open = [*(name for name, each in sections.doors.items() if each.shut), *sections.things]
    for name, sensor in sections.sensors.items():
        with file.at("sensors", name):
            if name in _OWN_KEYS:
                raise peis.Invalid("the simulator uses that name itself")
            if sensor.motion is not None and sensor.contact is None:
                _check_among(sensor.motion, scene.rooms, "room")
            elif sensor.contact is not None and sensor.motion is None:
                _check_among(sensor.contact, can_open, "shut door or thing")
            else:
                raise peis.Invalid("give either `motion: ROOM` or `contact: DOOR`")
    for name, stay in sections.resident.items():
        with file.at("resident", name):
            if stay.room is not None:
                _check_among(stay.room, scene.rooms, "room")


def _check_overlaps(file: FlatFile, scene: Scene) -> None:
    """What can move would be thrown out of whatever it starts inside."""
    overlaps = sorted(Physics(scene).contacts(deeper_than=_OVERLAP))
    loose = [name for name, thing in scene.things.items() if thing.weight]
    for section, names in (("robots", list(scene.robots)), ("things", loose)):
        for name in names:
            with file.at(section, name):
                if others := [other for one, other in overlaps if one == name]:
                    raise peis.Invalid(f"it starts inside {'a wall' if others[0] == 'wall' else others[0]}")


class OwnFlatWorld(World):
    """Besides the wires to the robots, it has an output for each of the file's sensors, and the floor plan."""

    file: Path
    plan = peis.Output("Rooms")

    def lay_out(self, random: np.random.Generator) -> Scene:
        file = FlatFile(self.file)
        self._sections = file.sections
        return scene_of(file)

    def setup(self) -> None:
        super().setup()
        self._outputs = {name: self._add_sensor(name, sensor) for name, sensor in self._sections.sensors.items()}
        self._moved_at: dict[str | None, float] = {}  # when something last did, in each room
        self._readings: dict[str, bool] = {}

    def _add_sensor(self, name: str, sensor: SensorEntry) -> peis.Output:
        if sensor.motion is not None:
            return self.add(peis.escape(name), peis.Output("Motion", room=sensor.motion))
        return self.add(peis.escape(name), peis.Output("Open", of=str(sensor.contact)))

    async def run(self) -> None:
        self._readings.clear()
        outlines = {name: [(a, b), (c, b), (c, d), (a, d)] for name, (a, b, c, d) in self.scene.rooms.items()}
        self.plan.put({"rooms": [{"name": name, "outline": outline} for name, outline in outlines.items()]})
        await super().run()

    def signal(self) -> None:
        super().signal()
        self._moved_at[self._resident_room()] = self.time
        for robot in self.scene.robots:
            if self.physics.speed(robot) > _MOVING:
                self._moved_at[self.scene.room_at(*self.physics.place(robot))] = self.time
        for name, sensor in self._sections.sensors.items():
            reading = self._read(sensor)
            if reading != self._readings.get(name):
                self._readings[name] = reading
                self._outputs[name].put(reading)

    def _read(self, sensor: SensorEntry) -> bool:
        if sensor.motion is not None:
            return self.time - self._moved_at.get(sensor.motion, -math.inf) < sensor.hold
        return sensor.contact in self.physics.open

    def _resident_room(self) -> str | None:
        """They go through their stays in order, and then begin again."""
        stays = list(self._sections.resident.values())
        ends = list(itertools.accumulate(each.seconds for each in stays))
        return next((stay.room for stay, end in zip(stays, ends, strict=True) if self.time % ends[-1] < end), None)
