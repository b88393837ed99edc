"""A component of one's own. It would work the same with a real sensor and a real door."""

import peis


class Doorman(peis.Component):
    """Opens a door once someone moves in a room."""

    room: str
    door: str

    motion = peis.Input("Motion", room="<room>")
    opened = peis.Output("Opening", thing="<door>")

    async def run(self) -> None:
        async for t in self.motion:
            if t.value:
                await self.me.call(f"{self.door}/open")
                self.opened.put(True)
                return
