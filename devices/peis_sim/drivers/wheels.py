"""A simulated robot's motors."""

from contextlib import suppress

import peis
from peis_sim.drivers.driver import RobotDriver


class Wheels(RobotDriver):
    command = peis.Input("VelocityCommand", of="<robot>", max_age=0.5)
    velocity = peis.Output("Velocity", of="<robot>")
    uses = ["<robot>-wheels"]

    async def run(self) -> None:
        motors = f"{self.world}/motors"
        try:
            async for t in self.command:
                velocity = t.value["linear"], t.value["angular"]
                await self.me.call(motors, {"robot": self.robot, "velocity": velocity, "time": t.value.get("time")})
                self.velocity.put(t.value)
        finally:
            with suppress(peis.Error):  # with the world gone, there is nothing to stop
                await self.me.call(motors, {"robot": self.robot, "velocity": None}, timeout=1)
