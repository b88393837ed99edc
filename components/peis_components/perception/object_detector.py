"""The component that tells anchoring what a depth camera sees."""

import asyncio
from typing import Annotated

from msgspec import Meta

import peis
from peis_components.perception.description import describe


class ObjectDetector(peis.Component):
    """Finds the things on a table or a floor, with a depth camera and a colour camera beside it."""

    period: Annotated[float, Meta(ge=0)] = 0.5
    range: Annotated[float, Meta(gt=0, le=20)] = 3

    depth = peis.Input("DepthFrame", max_age=3)
    colour = peis.Input("CameraFrame", max_age=3)
    percepts = peis.Output("Percepts")

    async def run(self) -> None:
        # Cameras are faster than a look, so only the newest frames are kept.
        newest: dict[object, peis.Tuple] = {}
        has_pair = asyncio.Event()
        async with asyncio.TaskGroup() as group:
            group.create_task(self._look(newest, has_pair))
            async for port, t in self.updates():
                newest[port] = t
                if len(newest) == 2:
                    has_pair.set()

    async def _look(self, newest: dict[object, peis.Tuple], has_pair: asyncio.Event) -> None:
        while await has_pair.wait():
            has_pair.clear()
            source, colour = newest.pop(self.depth), newest.pop(self.colour).value
            try:
                depth = source.value
                frames = depth["depth"], depth["projection"], colour["pixels"], colour["projection"]
                percepts = await self.blocking(describe, *frames, self.range)
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                self.waiting_for = f"frames that it can use: {error}"
            else:
                self.waiting_for = ""
                self.percepts.put(percepts | {"time": depth.get("time")}, cause=source)
            await asyncio.sleep(self.period)
