"""Two rooms, a door that a weight on a switch holds open, and cans of which only some lift."""

import asyncio
import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from peis_components.localisation.pose import Pose

import peis
from peis_sim.engine.optics import Viewpoint, as_believed, close_lens
from peis_sim.engine.physics import Physics
from peis_sim.engine.scene import AWAY, Array, Point, Robot, Scene, Thing, door, wall
from peis_sim.engine.world import World

_SWITCH, _DOORWAY = (2.6, 1.3), (3.45, 2.2)
_ROOMS = {"yard": (0, 0, 3.4, 4.4), "store": (3.5, 0, 5.4, 4.4)}
_WALLS = [
    *(wall(-0.1, y, 5.5, y + 0.1) for y in (-0.1, 4.4)),
    *(wall(x, 0, x + 0.1, 4.4) for x in (-0.1, 5.4)),
    *(wall(3.4, y, 3.5, y + 1.7) for y in (0, 2.7)),
]
_SLOTS = [(0.25, 0.7 + 0.5 * n) for n in range(7)] + [(0.8 + 0.5 * n, y) for n in range(5) for y in (0.25, 4.15)]
_REACH = 0.85  # of the crane, from the robot's middle
_AIM = 0.04  # metres by which the magnet may miss a can's middle
_STROKE = 2.0  # simulated seconds


@dataclass(frozen=True)
class Can(Thing):
    mass: float = 0.3
    lifts: bool = False


def can(random: np.random.Generator, lifts: bool, cue: str, is_new: bool, place: Point) -> Can:
    """Whether it lifts shows in its top, or in its red. New ones are greener, wider and taller than any old one."""
    by_chance = random.random() < 0.5
    is_flat, is_red = (by_chance, lifts) if cue == "colour" else (lifts, by_chance)
    red, green, blue = random.integers((30, 30, 30), (100, 110, 230)).tolist()
    colour = red + (130 if is_red else 0), green + (120 if is_new else 0), blue
    width, height = random.uniform((0.1, 0.155), (0.12, 0.18)) if is_new else random.uniform((0.07, 0.11), (0.09, 0.13))
    dome = 0 if is_flat else random.uniform(0.25, 0.35) * width
    mass = random.uniform(0.25, 0.5)
    return Can((width, width, height), colour, place, form="can", dome=dome, mass=mass, lifts=lifts)


def arena(random: np.random.Generator, robot: str, cue: str, lifting: int) -> Scene:
    """It has 16 old cans, of which half lift, and six new ones, of which `lifting` do."""
    things = {"door": door(_DOORWAY, says_where=False)}
    for age, count, good in (("old", 16, 8), ("new", 6, lifting)):
        places = random.permutation(_SLOTS) + random.uniform(-0.03, 0.03, (len(_SLOTS), 2))
        for number, (x, y) in enumerate(places[:count].tolist()):
            things[f"{age} {number}"] = can(random, number < good, cue, age == "new", (x, y))
    x, y, heading = random.uniform((1.2, 1.5, -3), (2.2, 3.0, 3))
    robots = {robot: Robot((x, y, heading), height=0.26)}
    return Scene(dict(_ROOMS), _WALLS, [_DOORWAY], things, robots, floor=(150, 140, 125))


def from_above(physics: Physics, place: Point, carrier: str | None = None) -> dict[str, Array]:
    """Return what the camera beside the crane's hook sees."""
    return Viewpoint(physics, close_lens(*place, behind=0.01), carrier).photograph(with_depth=True)


class ArenaWorld(World):
    """The magnet's grip is a rule, and no simulated field. On odd seeds, the first new can that should lift won't."""

    robot: str
    cans: Literal["shape", "colour", "bare", "familiar"] = "shape"
    restocked: bool = False

    def lay_out(self, random: np.random.Generator) -> Scene:
        return arena(random, self.robot, self.cans, 0 if self.cans == "bare" else 3)

    def setup(self) -> None:
        super().setup()
        self._cans = {name: thing for name, thing in self.scene.things.items() if isinstance(thing, Can)}
        self._stock(self.restocked)

    def _stock(self, is_new: bool) -> None:
        shown = "new" if is_new and self.cans != "familiar" else "old"
        for name, each in self._cans.items():
            self._carry(name, each.place if name.startswith(shown) else AWAY)
        self._held: str | None = None
        self._decoy: str | None = None
        self._has_decoy = is_new and self.seed % 2 == 1
        self.events.append({"what": "stock"})

    def _carry(self, name: str, to: Point) -> None:
        self.physics.carry(name, to)
        self.physics.set_open("door", self._can_at(_SWITCH, within=0.15) is not None)

    def _can_at(self, place: Point, within: float) -> str | None:
        return next((name for name in self._cans if math.dist(self.physics.place(name), place) < within), None)

    async def _reach(self, aim: Point, seconds: float) -> Point:
        """Return where the hook gets to. The crane is on the robot, so it is as wrong as that is about its pose."""
        x, y = self._error.inverse().placed(np.array(aim)).tolist()
        place = x, y
        if (away := math.dist(self.physics.place(self.robot), place)) > _REACH:
            raise peis.Refused(f"that is {away:.2f} m away, and the crane reaches {_REACH} m")
        await asyncio.sleep(seconds / self.speed)
        return place

    @property
    def _error(self) -> Pose:
        return self.errors.get(self.robot, Pose(0, 0, 0))

    @peis.action
    async def restock(self) -> None:
        """Take the cans away, and bring new ones."""
        self._stock(True)

    @peis.action
    async def look_down(self, place: Point) -> dict[str, Any]:
        frame = from_above(self.physics, await self._reach(place, _STROKE / 2), self.robot)
        return frame | {"projection": as_believed(frame["projection"], self._error)}

    @peis.action
    async def hoist(self, place: Point) -> dict[str, float]:
        """Lower the magnet, switch it on and raise it. Return the height at which it stopped, and what it holds."""
        name = self._can_at(await self._reach(place, _STROKE), _AIM)
        should_lift = name is not None and self._cans[name].lifts
        if should_lift and self._has_decoy and not self._decoy:
            self._decoy = name
        holds = should_lift and name != self._decoy
        self.events.append({"what": "lift", "thing": name, "should_lift": should_lift, "holds": holds})
        if name is None:
            return {"height": 0, "mass": 0}
        if holds:
            self._held = name
            self._carry(name, AWAY)  # it hangs above every sensor
        return {"height": self._cans[name].size[2], "mass": self._cans[name].mass if holds else 0}

    @peis.action
    async def lower(self, place: Point) -> None:
        if self._held:
            self._carry(self._held, await self._reach(place, _STROKE / 2))
            self._held = None

    @peis.action
    async def truth(self) -> dict[str, Any]:
        return await super().truth() | {"cans": self.cans}
