"""Actions that move a robot. A goal needs the wheels, and is not sent while there is a rule that it might break."""

import asyncio
from typing import Any

import peis
from peis_devices.ros2.calls import Action

# Those of Nav2 and of iRobot's bases. Their packages differ from release to release.
_TURNS = {"Spin", "RotateAngle"}
_DOCKINGS = {"DockRobot", "Dock", "DockServo"}
_JOURNEYS = {
    *("NavigateToPose", "NavigateThroughPoses", "NavigateToPosition", "NavigateCompleteCoverage"),
    *("FollowPath", "FollowWaypoints", "FollowGPSWaypoints", "FollowObject", "WallFollow"),
    *("BackUp", "DriveOnHeading", "DriveDistance", "DriveArc", "AssistedTeleop", "UndockRobot", "Undock"),
}
_LOOK = 0.25  # seconds


def moves(interface: str) -> bool:
    return interface.rpartition("/")[2] in _TURNS | _DOCKINGS | _JOURNEYS


class Motion(peis.Component):
    on_demand = True
    obeys = ["speed", "to"]

    def __init__(self, action: Action, robot: str) -> None:
        super().__init__()
        self._action, self._robot = action, robot
        self.uses = [f"{robot}-wheels"]

    async def watch_server(self) -> None:
        while True:
            self.outage = "" if self._action.is_served else f"nobody serves {self._action.name}"
            await asyncio.sleep(_LOOK)

    @peis.action
    async def send(self, /, **goal: Any) -> Any:
        """Send a goal as it is, with the lease on the wheels. A rule that comes into force cancels it."""
        if objection := await self._objection():
            raise peis.Refused(f"{objection}. Use a task that wants Going, or exempt {self.name} from the rule.")

        async def check() -> None:
            if objection := await self._objection():
                raise peis.Error(f"the goal was cancelled: {objection}")

        return await self._action.run(goal, check=check)

    async def _objection(self) -> str | None:
        rules, kind = await self.me.rules.current(), self._action.interface.rpartition("/")[2]
        works = ("Going", "Docking") if kind in _DOCKINGS else ("Going",)
        for name, rule in rules.in_force.items():
            bans = [
                port.properties.keys() - {"of"}
                for port in rule.forbid
                if port.properties.get("of", self._robot) == self._robot
                and any(rules.ontology.is_a(work, port.type) for work in works)
            ]
            # A turn on the spot enters no place and has no speed, so only a ban on all going binds it.
            if (not all(bans)) if kind in _TURNS else (bans or "speed" in rule.limit):
                return f'the rule "{name}" binds {self._robot}, and a goal for {self._action.name} is not held to it'
        return None
