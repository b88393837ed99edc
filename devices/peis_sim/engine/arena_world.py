"""The arena as a daemon. The magnet's grip is a rule of this world, and no simulated field."""

import asyncio
import math
from typing import Any, Literal

import numpy as np

import peis
from peis_sim.engine.world import World
from peis_sim.scenarios import arena as cans
from peis_sim.scenarios.arena import ELSEWHERE, SWITCH, Can
from peis_sim.scenarios.home import Layout

_REACH = 0.85  # of the crane, from the robot's middle
_AIM = 0.04  # metres by which the magnet may miss a can's middle
_STROKE = 2.0  # simulated seconds


class Arena(World):
    """On odd seeds, the first new can that should lift is aluminium."""

    robot: str
    cans: Literal["shape", "colour", "bare", "familiar"] = "shape"
    restocked: bool = False

    def _lay_out(self, random: np.random.Generator) -> Layout:
        return cans.arena(random, self.robot, self.cans, 0 if self.cans == "bare" else 3)

    def setup(self) -> None:
        super().setup()
        self._cans = {name: each for name, each in self._layout.things.items() if isinstance(each, Can)}
        self._stock(self.restocked)

    def _stock(self, is_new: bool) -> None:
        shown = "new" if is_new and self.cans != "familiar" else "old"
        for name, each in self._cans.items():
            self._home.carry(name, each.place if name.startswith(shown) else ELSEWHERE)
        self._held: str | None = None
        self._has_decoy = is_new and bool(self.seed % 2)
        self._events.append({"what": "stock"})

    async def _reach(self, place: tuple[float, float], seconds: float) -> None:
        if (away := math.dist(self._home.pose(self.robot)[:2], place)) > _REACH:
            raise peis.Refused(f"that is {away:.2f} m away, and the crane reaches {_REACH} m")
        await asyncio.sleep(seconds / self.speed)

    @peis.action
    async def restock(self) -> None:
        """Take the cans away, and bring new ones."""
        self._stock(True)

    @peis.action
    async def photograph(self, place: tuple[float, float]) -> dict[str, Any]:
        await self._reach(place, _STROKE / 2)
        return cans.photograph(self._home, self.robot, place)

    @peis.action
    async def hoist(self, place: tuple[float, float]) -> dict[str, float]:
        """Lower the magnet, switch it on and raise it. Return the height at which it stopped, and what it holds."""
        await self._reach(place, _STROKE)
        for name, each in self._cans.items():
            if math.dist(self._home.place(name)[:2], place) < _AIM:
                if is_decoy := each.lifts and self._has_decoy:
                    each.lifts = self._has_decoy = False
                self._events.append({"what": "lift", "thing": name, "lifts": each.lifts, "is_decoy": is_decoy})
                if each.lifts:
                    self._held = name
                    self._move(name, ELSEWHERE)  # it hangs above every sensor
                return {"height": each.size[2], "mass": each.mass * each.lifts}
        return {"height": 0, "mass": 0}

    @peis.action
    async def lower(self, place: tuple[float, float]) -> None:
        if self._held:
            await self._reach(place, _STROKE / 2)
            self._move(self._held, place)
            self._held = None

    def _move(self, name: str, to: tuple[float, float]) -> None:
        self._home.carry(name, to)
        self._home.set_open("door", any(math.dist(self._home.place(each)[:2], SWITCH) < 0.15 for each in self._cans))

    @peis.action
    async def truth(self) -> dict[str, Any]:
        return await super().truth() | {"cans": self.cans}
