"""A scenario's home as a daemon. It steps on simulated time, and waits for each driven robot's answer to each step."""

import asyncio
import math
from collections import deque
from contextlib import suppress
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

import peis
from peis_sim.engine.physics import Home
from peis_sim.scenarios.home import LAYOUTS, Layout

STEP = 0.2  # simulated seconds
_WATCHDOG = 1.5  # real seconds without a command after which a robot's motors cut out
_NOSE_REACH = 1.0
_GOES_OFF = 1.0  # seconds
_OUT_OF_THE_WAY = (0.5, 2.2)


class World(peis.Component):
    """Its tuples and actions are the wires to the simulated hardware and resident. `truth` is for the judge."""

    scenario: Literal["parcel", "odour", "evening", "aisles"] = "parcel"
    seed: Annotated[int, Meta(ge=0)] = 0
    speed: Annotated[float, Meta(gt=0)] = 1.0

    def setup(self) -> None:
        self._layout = self._lay_out(np.random.default_rng(self.seed))
        self._home = Home(self._layout)
        self._time = 0.0
        self._story = 0.0  # the time since a robot first moved, by which the resident and the clock go
        self._bag = 0.0
        self._commands: dict[str, tuple[float, float]] = {}
        self._awaited: set[str] = set()
        self._answered = asyncio.Event()
        self._tracks: dict[str, deque[list[float]]] = {name: deque(maxlen=5000) for name in self._layout.robots}
        self._events: deque[dict[str, Any]] = deque(maxlen=100)

    def _lay_out(self, random: np.random.Generator) -> Layout:
        return LAYOUTS[self.scenario](random, self.seed)

    async def run(self) -> None:
        home, now = self._home, asyncio.get_running_loop().time
        while True:
            began, self._awaited = now(), set(self._commands)
            self._answered.clear()
            self._signal()
            # A slow machine only makes the run take longer. With nobody driving, time passes at its real pace.
            with suppress(TimeoutError):
                await asyncio.wait_for(self._answered.wait(), _WATCHDOG if self._commands else STEP)
            self._commands = {name: each for name, each in self._commands.items() if name not in self._awaited}
            await asyncio.sleep(began + STEP / self.speed - now())
            before = {name: home.pose(name) for name in self._commands}
            home.step(STEP, self._commands)
            self._time = round(self._time + STEP, 6)
            self._story += STEP * bool(self._story or self._commands)
            for name, pose in before.items():
                moved = math.dist(pose[:2], home.pose(name)[:2])
                self._bag += moved / self._layout.bag_holds
                self._tracks[name].append([self._story, *home.pose(name)[:2], moved / STEP])

    def _signal(self) -> None:
        home, layout = self._home, self._layout
        for name in layout.robots:
            signals = {"time": self._time, "pose": home.pose(name), "ranges": home.scan(name), "seen": home.seen(name)}
            is_at_fridge = (
                "fridge" in home.open and math.dist(home.pose(name)[:2], home.place("fridge")[:2]) < _NOSE_REACH
            )
            signals |= {"air": layout.foods[0] if is_at_fridge else None, "tags": layout.foods if is_at_fridge else []}
            self.me.put(f"signals/{name}", signals | ({"cloud": home.cloud(name)} if self.scenario == "aisles" else {}))
        house = {
            "hour": (22 + (self._story - layout.quiet_at) / 3600) if layout.quiet_at < 1e9 else 12.0,
            "sofa": layout.sits_at is not None and self._story > layout.sits_at,
            "door": "door" in home.open,
            "bag": min(100.0, 100 * self._bag),
            "gas": 20.0 + 200 * bool(layout.foods and self._time > _GOES_OFF),
        }
        self.me.put("house", house)

    def _thing(self, name: str) -> Any:
        if name not in self._layout.things:
            raise peis.Refused(f'there is no thing "{name}" here')
        return self._layout.things[name]

    @peis.action
    async def motors(self, robot: str, velocity: tuple[float, float] | None, time: float | None = None) -> None:
        """Set a robot's velocity in answer to the signals of `time`, or with None switch its motors off."""
        self._commands.pop(robot, None)
        if velocity:
            self._commands[robot] = velocity
        if velocity is None or time is None or time >= self._time:
            self._awaited.discard(robot)
            if not self._awaited:
                self._answered.set()

    @peis.action
    async def label(self, thing: str) -> dict[str, Any]:
        """Return what the maker of a thing stored in it."""
        each = self._thing(thing)
        physical = {"shape": each.shape, "colour": each.colour, "size": each.size}
        return {"physical": physical | ({"place": each.place} if each.says_where else {})} | (
            {"weight": round(each.weight, 1)} if each.weight else {}
        )

    @peis.action
    async def actuate(self, thing: str, state: bool) -> None:
        self._thing(thing)
        self._home.set_open(thing, state)
        robots = {name: self._home.pose(name)[:2] for name in self._layout.robots}
        self._events.append({"what": "open" if state else "close", "thing": thing, "robots": robots})

    @peis.action
    async def chore(self, act: str) -> None:
        """The resident empties the bag, or carries off whatever stands in the kitchen's doorway."""
        if act == "Emptying":
            self._events.append({"what": "empty", "level": self._bag})
            self._bag = 0
        for name, thing in self._layout.things.items():
            if act == "Pushing" and thing.weight and math.dist(self._home.place(name)[:2], (3.45, 1.1)) < 0.6:
                self._home.carry(name, _OUT_OF_THE_WAY)
                self._events.append({"what": "carry", "thing": name})

    @peis.action
    async def truth(self) -> dict[str, Any]:
        home, layout = self._home, self._layout
        return {
            "poses": {name: home.pose(name) for name in layout.robots},
            "tracks": {name: np.array(each).reshape(-1, 4) for name, each in self._tracks.items()},
            "touched": {name: sorted(each) for name, each in home.touched.items()},
            "weights": {name: each.weight for name, each in layout.things.items()},
            "overhangs": [[box.x0, box.y0, box.x1, box.y1] for box, bottom in layout.furniture if bottom],
            "events": list(self._events),
            "open": sorted(home.open),
            "foods": layout.foods,
            "sits_at": layout.sits_at,
            "quiet_at": layout.quiet_at,
            "powered": sorted(self._commands),
        }
