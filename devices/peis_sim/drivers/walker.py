"""A simulated person who walks, and the tracker that follows them."""

import asyncio
import math
from typing import Annotated

import numpy as np
from msgspec import Meta

import peis
from peis_sim.drivers.driver import Driver

_SWAY = 0.03  # metres from side to side
_STRIDE = 1.1  # seconds


class Walker(Driver):
    """They have no body, so no robot sees them or bumps into them. They live by the world's clock."""

    person: str
    at: tuple[float, float]
    speed: Annotated[float, Meta(gt=0, le=3)] = 1.0
    noise: Annotated[float, Meta(ge=0, le=1)] = 0.05
    dropped: Annotated[float, Meta(ge=0, le=0.5)] = 0.1

    position = peis.Output("Position", of="<person>")

    def setup(self) -> None:
        self._place = np.array(self.at, float)
        self._route: list[tuple[float, float]] = []
        self._time: float | None = None
        self._stands = asyncio.Event()

    async def run(self) -> None:
        async for house in self.follow("house"):
            time = house["time"]
            self._advance(self.speed * max(0, time - (time if self._time is None else self._time)))
            self._time = time
            sway = _SWAY * math.sin(math.tau * time / _STRIDE) if self._route else 0
            x, y = self.random.normal(self._place + sway, self.noise).tolist()
            if self.random.random() >= self.dropped:
                self.position.put({"x": x, "y": y, "time": time})

    def _advance(self, metres: float) -> None:
        while self._route and (left := math.dist(self._place, self._route[0])) <= metres:
            self._place = np.array(self._route.pop(0), float)
            metres -= left
        if self._route:
            self._place += (self._route[0] - self._place) * metres / left
        else:
            self._stands.set()

    @peis.action
    async def walk(self, route: list[tuple[float, float]]) -> None:
        """Walk from point to point, in place of any walk that is under way, and return at the last."""
        if not np.isfinite(route).all():
            raise peis.Refused("a route is a list of points, each [x, y]")
        self._route = list(route)
        self._stands.clear()
        await self._stands.wait()

    @peis.action
    async def truth(self) -> dict[str, object]:
        """Return where they truly are. Only a judge or a test may ask."""
        return {"time": self._time, "place": self._place.tolist(), "is_walking": bool(self._route)}
