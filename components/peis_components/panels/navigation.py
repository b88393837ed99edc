"""A robot's maps on the floor plan."""

from collections.abc import Iterator

from peis.panels import FLOOR_PLAN, Area, Item, Panel, Source

_TOO_NEAR = 99  # the cell's value where the robot would touch an obstacle


def _navigability(source: Source) -> Iterator[Item]:
    grid = source.value
    is_margin = grid["cells"] == _TOO_NEAR
    yield Area(grid | {"cells": is_margin}, meaning="too near an obstacle", opacity=0.4)
    yield Area(grid | {"cells": (grid["cells"] > 50) & ~is_margin}, meaning="obstacle")


def _cleaned(source: Source) -> Iterator[Item]:
    yield Area(source.value, (46, 184, 125), "cleaned", opacity=0.38)


PANELS = [Panel("CleanedArea", _cleaned, [FLOOR_PLAN], lasts=True), Panel("Navigability", _navigability, [FLOOR_PLAN])]
