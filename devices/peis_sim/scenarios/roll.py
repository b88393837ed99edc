"""The arena's two rooms, with a door that opens when something rolls against a bar on the yard's far wall."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

import peis
from peis_sim.engine.scene import Point, Scene
from peis_sim.engine.table import FRAME, SPEED, WATCHED, Tabletop
from peis_sim.scenarios.arena import ArenaWorld
from peis_sim.scenarios.push import NOVEL

_ROW = 0.55  # the x at which the things lie
_LANES = 1.45, 1.95, 2.45, 2.95
_BAR = 0.15  # the x at which a thing's middle is when it presses the bar
_AIM = 0.06  # metres by which the pusher may miss a thing's middle
_ROLLERS = "jar", "crisp tube"
_BOXES = "lunch box", "phone box"


class RollWorld(ArenaWorld):
    """Its things are none of those on the table. The boxes lie nearest, so taking the first thing fails.

    A push is worked out on a tabletop of its own, and the thing then moves as far in the yard.
    """

    def lay_out(self, random: np.random.Generator) -> Scene:
        scene = super().lay_out(random)
        rollers, boxes = random.permutation(_ROLLERS).tolist(), random.permutation(_BOXES).tolist()
        things = {
            name: replace(NOVEL[name], place=(_ROW, y), weight=None, label=None)
            for name, y in zip([rollers[0], *boxes, rollers[1]], _LANES, strict=True)
        }
        x, y, heading = random.uniform((1.3, 2.1, -3), (1.6, 2.3, 3))
        robots = {self.robot: replace(scene.robots[self.robot], pose=(x, y, heading))}
        return replace(scene, things={"door": scene.things["door"], **things}, robots=robots)

    @peis.action
    async def shove(self, place: Point) -> dict[str, Any]:
        """Push what lies at a place towards the bar. Return a film of that, and a picture of the bare floor."""
        aim = await self._reach(place, WATCHED)
        near = (name for name in (*_ROLLERS, *_BOXES) if math.dist(self.physics.place(name), aim) < _AIM)
        if not (name := next(near, None)):
            raise peis.Refused("there is nothing to push there")
        film, table = await self.blocking(_filmed, name, np.random.default_rng([self.seed, len(self.events)]))
        x, y = self.physics.place(name)
        self.physics.carry(name, (max(_BAR, x - table.travel), y))
        if x - table.travel <= _BAR:
            self.physics.set_open("door", True)
        self.events.append({"what": "push", "thing": name, "behaviour": table.behaviour})
        return film


def _filmed(name: str, random: np.random.Generator) -> tuple[dict[str, Any], Tabletop]:
    table, frames = Tabletop(NOVEL[name], random), []
    table.push(SPEED)
    for number in range(round(WATCHED / FRAME)):
        frames.append(table.photograph("colour") | {"time": number * FRAME})
        table.step()
    return {"frames": frames, "background": Tabletop(None, random).photograph("colour")}, table
