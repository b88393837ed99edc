"""A simulated person who walks, and the tracker that follows them."""

import asyncio
import math
from typing import Annotated

import numpy as np
from msgspec import Meta

import peis
from peis_sim.drivers.driver import Driver
from peis_sim.engine.scene import Array, Point

_SWAY = 0.03  # metres from side to side
_STRIDE = 1.1  # seconds
_PATIENCE = 3.0  # seconds that they wait for a robot, before they squeeze past it


class Walker(Driver):
    """No robot sees them or bumps into them. They live by the world's clock.

    They wait before a step that would bring a robot's edge within `elbow_room` of their middle.
    """

    person: str
    at: tuple[float, float]
    speed: Annotated[float, Meta(gt=0, le=3)] = 1.0
    noise: Annotated[float, Meta(ge=0, le=1)] = 0.05
    dropped: Annotated[float, Meta(ge=0, le=0.5)] = 0.1
    elbow_room: Annotated[float, Meta(ge=0, le=1)] = 0

    position = peis.Output("Position", of="<person>")

    def setup(self) -> None:
        self._place = np.array(self.at, float)
        self._route: list[tuple[float, float]] = []
        self._time: float | None = None
        self._stands = asyncio.Event()
        self._waited = 0.0  # on the last walk
        self._nearest: float | None = None  # that a robot's edge came on it

    async def run(self) -> None:
        async for house in self.follow("house"):
            time = house["time"]
            self._step(max(0, time - (time if self._time is None else self._time)), house["bodies"])
            self._time = time
            sway = _SWAY * math.sin(math.tau * time / _STRIDE) if self._route else 0
            x, y = self.random.normal(self._place + sway, self.noise).tolist()
            if self.random.random() >= self.dropped:
                self.position.put({"x": x, "y": y, "time": time})

    def _step(self, seconds: float, robots: list[tuple[float, float, float]]) -> None:
        place, route = _advanced(self._place, self._route, self.speed * seconds)
        if self._route and robots:
            room = min(math.dist(place, (x, y)) - radius for x, y, radius in robots)
            if max(room, 0) < self.elbow_room and self._waited < _PATIENCE:
                self._waited += seconds
                return
            self._nearest = room if self._nearest is None else min(room, self._nearest)
        self._place, self._route = place, route
        if not route:
            self._stands.set()

    @peis.action
    async def walk(self, route: list[tuple[float, float]]) -> None:
        """Walk from point to point, in place of any walk that is under way, and return at the last."""
        if not np.isfinite(route).all():
            raise peis.Refused("a route is a list of points, each [x, y]")
        self._route = list(route)
        self._waited, self._nearest = 0, None
        self._stands.clear()
        await self._stands.wait()

    @peis.action
    async def truth(self) -> dict[str, object]:
        """Return where they truly are. Only a judge or a test may ask."""
        walk = {"is_walking": bool(self._route), "waited": self._waited, "nearest": self._nearest}
        return {"time": self._time, "place": self._place.tolist(), **walk}


def _advanced(place: Array, route: list[Point], metres: float) -> tuple[Array, list[Point]]:
    """Return the place some metres on, and what is left of the route."""
    while route and (left := math.dist(place, route[0])) <= metres:
        place, route = np.array(route[0], float), route[1:]
        metres -= left
    return (place + (route[0] - place) * metres / left if route else place), route
