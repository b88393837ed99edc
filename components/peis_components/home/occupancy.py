"""Which room is occupied, from one presence sensor a room."""

import peis


class Occupancy(peis.Component):
    """For one resident: they are where a sensor last saw someone, since sitting still turns sensors off."""

    rooms: list[str]
    room = peis.Output("OccupiedRoom")

    def setup(self) -> None:
        self._rooms: dict[peis.Input, str] = {}
        for name in self.rooms:
            sensor = self.add(peis.escape(name), peis.Input("Presence", room=name))
            self._rooms[sensor] = name

    async def run(self) -> None:
        occupied = None
        async for sensor, t in self.updates():
            if t.value and self._rooms[sensor] != occupied:
                occupied = self._rooms[sensor]
                self.room.put(occupied, cause=t)
                self.log.info("someone is in %s", occupied)
