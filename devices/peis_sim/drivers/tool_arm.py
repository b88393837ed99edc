"""The simulated workbench's arm."""

from typing import Literal

import peis
from peis_sim.drivers.driver import START_UP, Driver
from peis_sim.engine.scene import Point
from peis_sim.engine.workbench import REACH


class ToolArm(Driver):
    at: str = "table"

    arm = peis.Output("ToolArm", at="<at>")

    async def run(self) -> None:
        least, most = REACH
        async for rack in self.follow("rack"):
            self.arm.put({"reach": {"least": least, "most": most}, "tools": rack})

    @peis.action
    async def perform(
        self,
        action: Literal["grasp", "position", "slide"],
        tool: str | None = None,
        place: Point | None = None,
        by: Point | None = None,
    ) -> dict[str, float]:
        """Grasp a `tool`, position the wrist at a `place`, or slide it `by` so much. Return when that has ended."""
        given = {name: each for name, each in {"tool": tool, "place": place, "by": by}.items() if each is not None}
        return dict(await self.me.call(f"{self.world}/{action}", given, timeout=START_UP))
