"""What all simulated hardware shares."""

from collections.abc import AsyncIterator
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

import peis
from peis_sim.engine.world import one_of

START_UP = 60.0  # seconds that a driver waits for its world


class Driver(peis.Component):
    world: str = "world"
    seed: Annotated[int, Meta(ge=0)] = 0

    def chances(self, *occasion: int) -> np.random.Generator:
        """Return the same noise for the same occasion. Two drivers with one seed have different noise."""
        return np.random.default_rng([self.seed, *self.name.encode(), *occasion])

    @cached_property
    def random(self) -> np.random.Generator:
        return self.chances()

    async def follow(self, key: str, lossy: bool = False) -> AsyncIterator[Any]:
        """Yield one of the world's signals at each step."""
        async with self.me.subscribe(f"{self.world}/{key}", lossy=lossy) as steps:
            async for step in steps:
                if step.is_state or step.is_event:
                    yield step.value


class RobotDriver(Driver):
    robot: str

    async def signals(self, lossy: bool = False) -> AsyncIterator[dict[str, Any]]:
        house = await self.me.get(f"{self.world}/house", timeout=START_UP)
        one_of(self.robot, house.value["robots"], "robot")
        async for signals in self.follow(f"signals/{peis.escape(self.robot)}", lossy):
            yield signals
