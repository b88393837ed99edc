"""Where the laser is on a robot that has no tf, such as one that runs on a microcontroller."""

import asyncio
import time
from collections.abc import Collection

from peis_components.frames import BASE

import peis
from peis_devices.ros2.node import DISCOVERY
from peis_devices.ros2.session import Session
from peis_devices.ros_messages.geometry import IDENTITY
from peis_devices.ros_messages.topics import Topic

_LOOK = 0.25  # seconds


class AssumedMounting(peis.Component):
    cost = 100  # so that a transform from the ecology file beats it

    def __init__(self, robot: str, frame: str) -> None:
        super().__init__()
        self._transform = self.add("transform", peis.Output("Transform", of=robot, parent=BASE, child=frame))

    async def run(self) -> None:
        self._transform.put(IDENTITY, steady=True)
        await super().run()


async def assume_mounting(session: Session, laser: Topic, trees: Collection[Topic]) -> None:
    """Take it to face ahead from the robot's centre, until there is any sign of tf."""
    due: float | None = None
    guest: asyncio.Task[None] | None = None
    while not any(session.node.offers(each.name) for each in trees):
        frame = session.outputs.frame(laser)
        if frame and frame != BASE and not guest:
            due = due or time.monotonic() + DISCOVERY
            if time.monotonic() > due:
                text = f"there is no tf, so unless the file places {frame}, it is taken to face ahead from {BASE}"
                session.outputs.complain(laser, text)
                guest = session.host(laser.key, AssumedMounting(laser.properties["of"], frame))
        await asyncio.sleep(_LOOK)
    if guest:
        guest.cancel()
