import peis


class Lamp(peis.Component):
    """Stands in for a real lamp."""

    room: str
    light = peis.Output("Light", room="<room>", writable=True)

    @light.accept
    async def switch(self, on: bool) -> None:
        self.light.put(on)
