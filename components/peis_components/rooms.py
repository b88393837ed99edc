"""The outlines of a home's rooms, for the console's floor plan."""

from typing import Annotated

from msgspec import Meta

import peis


class Rooms(peis.Component):
    outlines: dict[str, Annotated[list[tuple[float, float]], Meta(min_length=2)]]
    plan = peis.Output("Rooms")

    async def run(self) -> None:
        self.plan.put({"rooms": [{"name": name, "outline": _outline(each)} for name, each in self.outlines.items()]})
        await super().run()


def _outline(corners: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """Two corners stand for a rectangle."""
    if len(corners) > 2:
        return corners
    (left, bottom), (right, top) = corners
    return [(left, bottom), (right, bottom), (right, top), (left, top)]
