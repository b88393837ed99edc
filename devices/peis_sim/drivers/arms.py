"""A simulated rover's arms, a magnet crane and a pusher. Each has a depth camera at its end."""

from typing import Any

from peis_components.perception import EFFECT_FEATURES, effect_features

import peis
from peis_sim.drivers.driver import START_UP, RobotDriver
from peis_sim.drivers.noise import noisy

_TRAVEL = 0.25  # metres that the hook rises


class _Arm(RobotDriver):
    @peis.action
    async def look(self, place: tuple[float, float]) -> dict[str, Any]:
        """Return a DepthFrame from above a place."""
        return noisy(await self.me.call(f"{self.world}/look_down", {"place": place}), self.random)


class RoverPusher(_Arm):
    """It has the table's pusher and colour camera, and measures an effect as `effect-features` does."""

    arm = peis.Output("Manipulator", of="<robot>")

    async def run(self) -> None:
        self.arm.put({"actions": ["push"]})
        await super().run()

    @peis.action
    async def perform(self, action: str, place: tuple[float, float]) -> dict[str, Any]:
        """Return the effect."""
        if action != "push":
            raise peis.Refused("its only action is push")
        film = await self.me.call(f"{self.world}/shove", {"place": place}, timeout=START_UP)
        background, *frames = (noisy(each, self.random)["pixels"] for each in (film["background"], *film["frames"]))
        effect = await self.blocking(effect_features, frames, [each["time"] for each in film["frames"]], background)
        return {"effect": dict(zip(EFFECT_FEATURES, effect.tolist(), strict=True))}


class Crane(_Arm):
    holding = peis.Output("Holding", of="<robot>")

    def setup(self) -> None:
        self._is_holding = False

    async def run(self) -> None:
        self.holding.put(self._is_holding)
        await super().run()

    def _hold(self, is_holding: bool) -> None:
        self._is_holding = is_holding
        self.holding.put(is_holding)

    @peis.action
    async def perform(self, action: str, place: tuple[float, float]) -> dict[str, Any]:
        """Return the effect, and what it sensed before each stage."""
        if action != "lift":
            raise peis.Refused("its only action is lift")
        if self._is_holding:
            raise peis.Refused("it holds something already")
        true = await self.me.call(f"{self.world}/hoist", {"place": place})
        holds, noise = true["mass"] > 0, self.random.normal
        effect = {
            "rise": noise(_TRAVEL if holds else 0, 0.005),
            "load": noise(9.81 * true["mass"], 0.1),
            "sway": abs(noise(0, 0.02)),
            "seconds": noise(2, 0.1),
        }
        self._hold(effect["rise"] > _TRAVEL / 2)
        stages = [
            {"action": "lower", "seen": {}},
            {"action": "magnetise", "seen": {"hook": noise(true["height"], 0.002)}},
            {"action": "raise", "seen": {"flux": noise(0.8 if holds else 0.2, 0.05)}},
        ]
        return {"effect": effect, "stages": stages}

    @peis.action
    async def release(self, place: tuple[float, float]) -> None:
        """Put down what it holds, if anything."""
        await self.me.call(f"{self.world}/lower", {"place": place})
        self._hold(False)
