"""The simulated table's pusher."""

import peis
from peis_sim.drivers.driver import Driver
from peis_sim.engine.table import SPEED


class Pusher(Driver):
    at: str = "table"
    speeds: dict[str, float] = {"push": SPEED, "nudge": 0.15}

    stroke = peis.Output("Stroke", at="<at>", event=True)
    uses = ["<at>-pusher"]
    on_demand = True

    @peis.action
    async def perform(self, action: str) -> dict[str, float]:
        """Make one stroke, and return the time at which it starts. `wave` has the helper take the thing away."""
        if action == "wave":
            await self.me.call(f"{self.world}/take_away")
            return {}
        if action not in self.speeds:
            raise peis.Refused(f"its actions are {', '.join(self.speeds)} and wave")
        time: float = await self.me.call(f"{self.world}/motor", self.speeds[action])
        await self.stroke.emit({"action": action, "time": time})
        return {"time": time}
