"""A driver for the simulated magnet crane, which has a depth camera beside its hook."""

from typing import Any

import numpy as np

import peis
from peis_sim.drivers.noise import noisy

_TRAVEL = 0.25  # metres that the hook rises


class Crane(peis.Component):
    robot: str
    world: str = "world"
    seed: int = 0

    holding = peis.Output("Holding", of="<robot>")

    def setup(self) -> None:
        self._random = np.random.default_rng(self.seed)
        self._is_holding = False

    async def run(self) -> None:
        self.holding.put(self._is_holding)
        await super().run()

    def _hold(self, is_holding: bool) -> None:
        self._is_holding = is_holding
        self.holding.put(is_holding)

    @peis.action
    async def look(self, place: tuple[float, float]) -> dict[str, Any]:
        """Return a DepthFrame from above a place."""
        return noisy(await self.me.call(f"{self.world}/photograph", {"place": place}), self._random)

    @peis.action
    async def perform(self, action: str, place: tuple[float, float]) -> dict[str, Any]:
        """Return the effect, and what it sensed before each stage."""
        if action != "lift" or self._is_holding:
            raise peis.Refused("it holds something already" if action == "lift" else "its only action is lift")
        truly, noise = await self.me.call(f"{self.world}/hoist", {"place": place}), self._random.normal
        holds = truly["mass"] > 0
        effect = {
            "rise": noise(_TRAVEL * holds, 0.005),
            "load": noise(9.81 * truly["mass"], 0.1),
            "sway": abs(noise(0, 0.02)),
            "seconds": noise(2, 0.1),
        }
        self._hold(effect["rise"] > _TRAVEL / 2)
        stages = [
            {"action": "lower", "seen": {}},
            {"action": "magnetise", "seen": {"hook": noise(truly["height"], 0.002)}},
            {"action": "raise", "seen": {"flux": noise(0.2 + 0.6 * holds, 0.05)}},
        ]
        return {"effect": effect, "stages": stages}

    @peis.action
    async def release(self, place: tuple[float, float]) -> None:
        """Put down what it holds, if anything."""
        await self.me.call(f"{self.world}/lower", {"place": place})
        self._hold(False)
