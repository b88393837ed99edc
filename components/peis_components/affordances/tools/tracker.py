"""The component that follows the puck, the wrist and the goal in a camera's frames."""

from typing import Annotated

from msgspec import Meta

import peis
from peis_components.affordances.tools.palette import Colour
from peis_components.affordances.tools.sight import Paint, Sight, ToolScene


class ToolTracker(peis.Component):
    puck: Paint
    wrist: Paint
    goal: Paint
    tools: Annotated[dict[str, Colour], Meta(min_length=1, max_length=20)]
    at: str = "table"

    frames = peis.Input("CameraFrame", at="<at>")
    scene = peis.Output(ToolScene, at="<at>")

    def setup(self) -> None:
        try:
            self._sight = Sight(self.puck, self.wrist, self.goal, self.tools)
        except ValueError as error:
            raise peis.Invalid(str(error)) from None

    async def run(self) -> None:
        trouble = ""
        async for t in self.frames:
            try:
                self.scene.put(await self.blocking(self._sight.look, t.value), cause=t)
                trouble = ""
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                if trouble != repr(error):
                    self.log.warning("skipping the frames of %s: %r", t.address, error)
                trouble = repr(error)
