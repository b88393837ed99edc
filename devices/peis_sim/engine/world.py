"""A scene with robots, as a daemon."""

import math
from collections import deque
from collections.abc import Collection
from typing import Any

import numpy as np

import peis
from peis_sim.engine import ranging
from peis_sim.engine.lockstep import LockStep
from peis_sim.engine.optics import Viewpoint, ceiling_lens
from peis_sim.engine.physics import Physics
from peis_sim.engine.scene import Array, Scene
from peis_sim.engine.sweep import Sweep

STEP = 0.2  # simulated seconds
_WATCHDOG = 1.5  # real seconds without a command after which a robot's motors cut out, as a real base's do
_NOSE_REACH = 1.0
_GOES_OFF = 1.0  # seconds
_IN_THE_DOORWAY = 0.6


def one_of(name: str, known: Collection[str], what: str) -> str:
    if name not in known:
        raise peis.Refused(f'there is no {what} "{name}" in this world, which has {", ".join(known) or "none"}')
    return name


class World(LockStep):
    """Its tuples and actions are the wires to the simulated hardware. `truth` and `tracks` are for a judge."""

    def lay_out(self, random: np.random.Generator) -> Scene:
        raise NotImplementedError

    def setup(self) -> None:
        super().setup()
        self.scene = self.lay_out(np.random.default_rng(self.seed))
        self.physics = Physics(self.scene)
        self.events: deque[dict[str, Any]] = deque(maxlen=200)
        self._commands: dict[str, tuple[float, float]] = {}  # of the robots whose motors are on
        self._story_time = 0.0
        self._bag = 0.0  # the share of it that is full
        self._tracks: dict[str, deque[list[float]]] = {name: deque(maxlen=5000) for name in self.scene.robots}
        self._sweeps = {name: Sweep(self.scene, robot) for name, robot in self.scene.robots.items()}
        self._viewpoints: dict[str, Viewpoint] = {}

    async def run(self) -> None:
        while True:
            # With nobody driving, time passes at its real pace.
            async with self.step(STEP, self._commands, _WATCHDOG if self._commands else STEP):
                self.signal()
            for robot in self.silent:
                del self._commands[robot]
            self._move()

    def _move(self) -> None:
        physics, before = self.physics, {name: self.physics.place(name) for name in self.scene.robots}
        for name in self.scene.robots:
            physics.drive(name, *self._commands.get(name, (0, 0)))
        physics.step(STEP)
        if self._story_time or self._commands:
            self._story_time += STEP
        for name in self._commands:
            place = physics.place(name)
            moved = math.dist(before[name], place)
            self._bag += moved / (self.scene.story.bag_holds or math.inf)
            self._tracks[name].append([self._story_time, *place, moved / STEP])
            self._sweeps[name].add(place)

    def signal(self) -> None:
        """Put what ideal sensors measure now."""
        for name in self.scene.robots:
            self.me.put(f"signals/{peis.escape(name)}", self._signals(name))
        self.me.put("house", self._house())

    def _signals(self, robot: str) -> dict[str, Any]:
        physics, pose, dock = self.physics, self.physics.pose(robot), self.scene.robots[robot].pose
        near = (name for name in physics.open if math.dist(pose[:2], physics.place(name)) < _NOSE_REACH)
        foods = [food for name in near for food in self.scene.things[name].foods]
        return {
            "time": self.time,
            "pose": pose,
            "wheels": physics.wheel_travel(robot),
            "docked": math.dist(pose[:2], dock[:2]) < 0.01 and abs(math.remainder(pose[2] - dock[2], math.tau)) < 0.02,
            "ranges": ranging.scan(physics, robot),
            "seen": ranging.things_in_sight(physics, robot),
            "view": ranging.view(physics, robot),
            "air": foods[0] if foods else None,
            "tags": sorted(foods),
        }

    def _house(self) -> dict[str, Any]:
        story = self.scene.story
        is_off = self.time > _GOES_OFF and any(thing.foods for thing in self.scene.things.values())
        return {
            "time": self.time,
            "robots": list(self.scene.robots),
            "hour": 12.0 if story.quiet_at is None else 22 + (self._story_time - story.quiet_at) / 3600,
            "sofa": story.sits_at is not None and self._story_time > story.sits_at,
            "door": "door" in self.physics.open,
            "bag": min(100.0, 100 * self._bag),
            "gas": 220.0 if is_off else 20.0,
        }

    @peis.action
    async def motors(self, robot: str, velocity: tuple[float, float] | None, time: float | None = None) -> None:
        """Set a robot's velocity in answer to the signals of `time`, or with None switch its motors off."""
        one_of(robot, self.scene.robots, "robot")
        if velocity is None:
            self._commands.pop(robot, None)
        elif all(map(math.isfinite, velocity)):
            self._commands[robot] = velocity
        else:
            raise peis.Refused(f"{velocity} is no velocity")
        if velocity is None or time is None or time >= self.time:
            self.answer(robot)

    @peis.action
    async def photograph(self, room: str) -> dict[str, Any]:
        """Return what a camera on a room's ceiling sees."""
        if one_of(room, self.scene.rooms, "room") not in self._viewpoints:
            self._viewpoints[room] = Viewpoint(self.physics, ceiling_lens(self.scene.rooms[room]))
        return {**self._viewpoints[room].photograph(), "time": self.time}

    @peis.action
    async def cloud(self, robot: str) -> dict[str, Any]:
        """Return what a robot's lidar sees."""
        return {"points": ranging.cloud(self.physics, one_of(robot, self.scene.robots, "robot")), "time": self.time}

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
            "powered": sorted(self._commands),
            "touched": {name: sorted(each) for name, each in physics.touched.items()},
            "bumps": {name: physics.bumps[name] for name in scene.robots},
            "cleaned": {name: sweep.share for name, sweep in self._sweeps.items()},
            "open": sorted(physics.open),
            "events": list(self.events),
        }

    @peis.action
    async def tracks(self) -> dict[str, Array]:
        """Return for each robot a row for each step that it was driven: the story's time, x, y and its speed."""
        return {name: np.reshape(rows, (-1, 4)) for name, rows in self._tracks.items()}

    @peis.action
    async def layout(self) -> Scene:
        """Return the scene as it was at the start. Only a judge or a test may ask."""
        return self.scene
