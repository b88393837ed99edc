"""A scene with robots, as a daemon."""

import asyncio
import math
from collections import deque
from collections.abc import Callable, Collection
from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta
from peis_components.localisation.pose import Pose, wrap

import peis
from peis_sim.engine import ranging
from peis_sim.engine.chassis import Chassis
from peis_sim.engine.lockstep import LockStep
from peis_sim.engine.mast import from_mast
from peis_sim.engine.optics import Viewpoint, as_believed, ceiling_lens, from_head
from peis_sim.engine.past import KEPT, Past
from peis_sim.engine.physics import Physics
from peis_sim.engine.scene import Array, Scene
from peis_sim.engine.sweep import Sweep
from peis_sim.engine.timing import Sensor, Timetable, timings

STEP = 0.2  # simulated seconds
_WATCHDOG = 1.5  # real seconds without a command after which a robot's motors cut out, as a real base's do
_GLANCES = 4  # in each step, at which the world's state is noted for the sensors
_ON_BOARD: tuple[Sensor, ...] = "encoders", "laser", "detector", "lidar"
_WHEELS_DIFFER = 0.01, 0.02
_DOCK_ERROR = 0.01, 0.01, 0.004  # by which a dock was measured wrongly
_NOSE_REACH = 1.0
_GOES_OFF = 1.0  # seconds
_IN_THE_DOORWAY = 0.6


def one_of(name: str, known: Collection[str], what: str) -> str:
    if name not in known:
        raise peis.Refused(f'there is no {what} "{name}" in this world, which has {", ".join(known) or "none"}')
    return name


class _Command(NamedTuple):
    velocity: tuple[float, float]
    stamp: float | None  # of the reading that it answers
    given_at: float  # in real time


class World(LockStep):
    """Its tuples and actions are the wires to the simulated hardware. `truth` and `tracks` are for a judge."""

    timing: dict[Sensor, dict[str, float]] = {}
    wheels_differ: Annotated[float, Meta(ge=0, le=0.1)] | None = None

    def lay_out(self, random: np.random.Generator) -> Scene:
        raise NotImplementedError

    def setup(self) -> None:
        super().setup()
        self.scene = self.lay_out(np.random.default_rng(self.seed))
        self.physics = Physics(self.scene)
        self.events: deque[dict[str, Any]] = deque(maxlen=200)
        self._commands: dict[str, _Command] = {}  # of the robots whose motors are on
        self._story_time = 0.0
        self._bag = 0.0  # the share of it that is full
        self._tracks: dict[str, deque[list[float]]] = {name: deque(maxlen=5000) for name in self.scene.robots}
        self._sweeps = {name: Sweep(self.scene, robot) for name, robot in self.scene.robots.items()}
        self._viewpoints: dict[str, Viewpoint] = {}
        self._fit_hardware(np.random.default_rng([self.seed, 1]))
        self._past = Past(self.physics)
        self._note(self.time)

    def _fit_hardware(self, random: np.random.Generator) -> None:
        timing = timings(self.timing)
        self._chassis: dict[str, Chassis] = {}
        self._sensors: dict[str, dict[Sensor, Timetable]] = {}
        self._memories: dict[str, dict[str, Any]] = {}
        self._detecting: set[str] = set()
        self.errors: dict[str, Pose] = {}  # for each robot, the true frame in the one that it believes in
        for name, robot in self.scene.robots.items():
            difference = random.uniform(*_WHEELS_DIFFER) if self.wheels_differ is None else self.wheels_differ
            self._chassis[name] = Chassis(self.physics, name, difference, random.spawn(1)[0])
            self._sensors[name] = {
                each: Timetable(timing[each], random.spawn(1)[0], sweeps=each == "laser") for each in _ON_BOARD
            }
            dock = random.normal(robot.pose, _DOCK_ERROR).tolist()
            self._memories[name] = {"pose": dock, "counts": (0, 0), "track": robot.track}
        self._cameras = {room: Timetable(timing["camera"], random.spawn(1)[0]) for room in self.scene.rooms}

    async def run(self) -> None:
        now = asyncio.get_running_loop().time
        while True:
            # With nobody driving, or no stamp to tell which reading a command answers, time passes at its real pace.
            stamped = [robot for robot, command in self._commands.items() if command.stamp is not None]
            async with self.step(STEP, self._commands, _WATCHDOG if stamped else STEP):
                self.signal()
                for robot in filter(self._is_up_to_date, stamped):
                    self.answer(robot)
            for robot in self.silent:
                if now() - self._commands[robot].given_at >= _WATCHDOG or robot in stamped:
                    del self._commands[robot]
            self._move()

    def _is_up_to_date(self, robot: str) -> bool:
        """Tell whether its command answers the newest reading of the sensor that it goes by."""
        stamp = self._commands[robot].stamp
        newest = [each.newest for each in (*self._sensors[robot].values(), *self._cameras.values())]
        return stamp is None or stamp == self.time or stamp in newest

    def _note(self, time: float) -> None:
        self._past.note(time)
        for chassis in self._chassis.values():
            chassis.note(time)

    def _move(self) -> None:
        physics, before = self.physics, {name: self.physics.place(name) for name in self.scene.robots}
        for name, chassis in self._chassis.items():
            chassis.drive(*self._commands[name].velocity if name in self._commands else (0, 0))
        self._past.note(self.time - STEP)  # what has been carried off was never on its way there
        for left in reversed(range(_GLANCES)):
            physics.step(STEP / _GLANCES)
            self._note(self.time - left * STEP / _GLANCES)
        if self._story_time or self._commands:
            self._story_time += STEP
        for name in self._commands:
            place = physics.place(name)
            moved = math.dist(before[name], place)
            self._bag += moved / (self.scene.story.bag_holds or math.inf)
            self._tracks[name].append([self._story_time, *place, moved / STEP])
            self._sweeps[name].add(place)

    def signal(self) -> None:
        """Put the readings that have arrived during the last step, with no noise yet."""
        for camera in self._cameras.values():
            camera.advance(self.time)
        for name, sensors in self._sensors.items():
            for sensor in sensors.values():
                sensor.advance(self.time)
            self.me.put(f"signals/{peis.escape(name)}", self._signals(name))
        self.me.put("house", self._house())

    def _count(self, robot: str, time: float) -> dict[str, Any]:
        chassis, dock = self._chassis[robot], self.scene.robots[robot].pose
        x, y, heading = chassis.pose(time)
        is_docked = math.dist((x, y), dock[:2]) < 0.01 and abs(wrap(heading - dock[2])) < 0.02
        return {"time": time, "counts": chassis.counts(time), "docked": is_docked}

    def _scan(self, robot: str, time: float) -> dict[str, Any]:
        increment = self._sensors[robot]["laser"].duration / ranging.BEAMS
        moments = time + increment * np.arange(ranging.BEAMS)
        ranges = ranging.scan(self._past.at(moments.mean()), robot, self._chassis[robot].pose(moments))
        return {"time": time, "time_increment": increment, "ranges": ranges}

    def _look(self, robot: str, time: float) -> dict[str, Any]:
        then = self._past.at(time)
        return {"time": time, "seen": ranging.things_in_sight(then, robot), "view": ranging.view(then, robot)}

    def _signals(self, robot: str) -> dict[str, Any]:
        physics, sensors = self.physics, self._sensors[robot]
        near = (name for name in physics.open if math.dist(physics.place(robot), physics.place(name)) < _NOSE_REACH)
        foods = [food for name in near for food in self.scene.things[name].foods]
        return {
            "time": self.time,
            "encoders": [self._count(robot, time) for time in sensors["encoders"].arrived],
            "laser": [self._scan(robot, time) for time in sensors["laser"].arrived],
            "detector": [self._look(robot, time) for time in sensors["detector"].arrived if robot in self._detecting],
            "lidar": sensors["lidar"].newest,
            "air": foods[0] if foods else None,
            "tags": sorted(foods),
        }

    def _house(self) -> dict[str, Any]:
        story = self.scene.story
        is_off = self.time > _GOES_OFF and any(thing.foods for thing in self.scene.things.values())
        return {
            "time": self.time,
            "robots": list(self.scene.robots),
            "bodies": [(*self.physics.place(name), robot.radius) for name, robot in self.scene.robots.items()],
            "exposures": {room: camera.newest for room, camera in self._cameras.items()},
            "hour": 12.0 if story.quiet_at is None else 22 + (self._story_time - story.quiet_at) / 3600,
            "sofa": story.sits_at is not None and self._story_time > story.sits_at,
            "door": "door" in self.physics.open,
            "bag": min(100.0, 100 * self._bag),
            "gas": 220.0 if is_off else 20.0,
        }

    @peis.action
    async def motors(self, robot: str, velocity: tuple[float, float] | None, time: float | None = None) -> None:
        """Set a robot's velocity in answer to the reading of `time`, or with None switch its motors off."""
        one_of(robot, self.scene.robots, "robot")
        if velocity is None:
            self._commands.pop(robot, None)
        elif all(map(math.isfinite, velocity)):
            stamp = time if time is not None and time <= self.time else None  # else it is of another clock
            self._commands[robot] = _Command(velocity, stamp, asyncio.get_running_loop().time())
        else:
            raise peis.Refused(f"{velocity} is no velocity")
        if velocity is None or self._is_up_to_date(robot):
            self.answer(robot)

    @peis.action
    async def photograph(self, room: str) -> dict[str, Any]:
        """Return the newest picture from the camera on a room's ceiling."""
        time = self._cameras[one_of(room, self.scene.rooms, "room")].newest or 0
        then = self._past.at(time)
        if room not in self._viewpoints:
            self._viewpoints[room] = Viewpoint(then, ceiling_lens(self.scene.rooms[room]))
        return {**self._viewpoints[room].photograph(), "time": time}

    @peis.action
    async def look_from_mast(self, robot: str, side: Annotated[int, Meta(ge=1, le=640)]) -> dict[str, Any]:
        """Return the newest picture from a robot's mast. Its projection is as wrong as the robot is about its pose."""
        return self._picture(from_mast, robot, side)

    @peis.action
    async def look_ahead(self, robot: str, side: Annotated[int, Meta(ge=4, le=640)]) -> dict[str, Any]:
        """Return the newest picture from a robot's head, with a projection as for its mast."""
        return self._picture(from_head, robot, side)

    def _picture(
        self, camera: Callable[[Physics, str, int], dict[str, Array]], robot: str, side: int
    ) -> dict[str, Any]:
        time = self._sensors[one_of(robot, self.scene.robots, "robot")]["detector"].newest or 0
        frame = camera(self._past.at(time), robot, side)
        return frame | {"projection": as_believed(frame["projection"], self.errors.get(robot)), "time": time}

    @peis.action
    async def detect(self, robot: str) -> None:
        """Put the things that a robot has in sight among its signals from now on."""
        self._detecting.add(one_of(robot, self.scene.robots, "robot"))

    @peis.action
    async def cloud(self, robot: str) -> dict[str, Any]:
        """Return the newest points from a robot's lidar."""
        time = self._sensors[one_of(robot, self.scene.robots, "robot")]["lidar"].newest or 0
        return {"points": ranging.cloud(self._past.at(time), robot), "time": time}

    @peis.action
    async def remember(
        self, robot: str, pose: tuple[float, float, float], counts: tuple[float, float], time: float
    ) -> None:
        """Keep in a robot's memory where it took itself to be at a time, and what its encoders had counted."""
        self._memories[one_of(robot, self.scene.robots, "robot")] |= {"pose": pose, "counts": counts}
        self.errors[robot] = Pose(*pose).then(Pose(*self._chassis[robot].pose(time)).inverse())

    @peis.action
    async def recall(self, robot: str) -> dict[str, Any]:
        """Return a robot's memory. At first that holds where its dock was measured to be."""
        return self._memories[one_of(robot, self.scene.robots, "robot")]

    @peis.action
    async def label(self, thing: str) -> dict[str, Any]:
        """Return what the maker of a thing stored in it."""
        described = self.scene.things[one_of(thing, self.scene.things, "thing")]
        label: dict[str, Any] = {"physical": described.looks}
        if described.says_where:
            label["physical"]["place"] = described.place
        if described.weight:
            label["weight"] = round(described.weight, 1)
        return label

    @peis.action
    async def state(self, thing: str) -> bool:
        """Tell whether a thing is open, or on."""
        return one_of(thing, self.scene.things, "thing") in self.physics.open

    @peis.action
    async def actuate(self, thing: str, state: bool) -> None:
        """Open or close a thing, or switch it on or off."""
        self.physics.set_open(one_of(thing, self.scene.things, "thing"), state)
        robots = {name: self.physics.place(name) for name in self.scene.robots}
        self.events.append({"what": "open" if state else "close", "thing": thing, "robots": robots})

    @peis.action
    async def chore(self, act: str) -> None:
        """The resident empties the bag, or carries off whatever stands in a doorway."""
        if act == "Emptying":
            self.events.append({"what": "empty", "level": self._bag})
            self._bag = 0
        elif act == "Pushing":
            for name in filter(self._blocks_a_doorway, self.scene.things):
                self.physics.carry(name, self.scene.aside)
                self.events.append({"what": "carry", "thing": name})

    def _blocks_a_doorway(self, thing: str) -> bool:
        distances = (math.dist(self.physics.place(thing), doorway) for doorway in self.scene.doorways)
        return bool(self.scene.things[thing].weight) and min(distances, default=math.inf) < _IN_THE_DOORWAY

    @peis.action
    async def truth(self) -> dict[str, Any]:
        """Return the true state. Only a judge or a test may ask."""
        physics, scene = self.physics, self.scene
        return {
            "time": self.time,
            "poses": {name: physics.pose(name) for name in (*scene.robots, *scene.things)},
            "rooms": {name: scene.room_at(*physics.place(name)) for name in (*scene.robots, *scene.things)},
            "speeds": {name: physics.speed(name) for name in scene.robots},
            "astray": {name: self._astray(name) for name in self.errors},
            "powered": sorted(self._commands),
            "touched": {name: sorted(each) for name, each in physics.touched.items()},
            "bumps": {name: physics.bumps[name] for name in scene.robots},
            "cleaned": {name: sweep.share for name, sweep in self._sweeps.items()},
            "open": sorted(physics.open),
            "events": list(self.events),
        }

    def _astray(self, robot: str) -> float:
        place = np.array(self.physics.place(robot))
        return math.dist(self.errors[robot].placed(place), place)

    @peis.action
    async def whereabouts(self, robot: str, time: float) -> list[float] | None:
        """Return a robot's true x and y at a time in the last few seconds. Only a judge or a test may ask."""
        x, y, _ = self._chassis[one_of(robot, self.scene.robots, "robot")].pose(time)
        return [float(x), float(y)] if self.time - KEPT + STEP <= time <= self.time else None

    @peis.action
    async def tracks(self) -> dict[str, Array]:
        """Return for each robot a row for each step that it was driven: the story's time, x, y and its speed."""
        return {name: np.reshape(rows, (-1, 4)) for name, rows in self._tracks.items()}

    @peis.action
    async def layout(self) -> Scene:
        """Return the scene as it was at the start. Only a judge or a test may ask."""
        return self.scene
