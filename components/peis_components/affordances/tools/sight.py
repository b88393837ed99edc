"""Finds the puck, the wrist and the goal in a fixed camera's frame, by their colours. Of a tool it sees only that."""

from collections.abc import Iterator, Mapping
from itertools import compress
from typing import Annotated, Any

import cv2
import numpy as np
from msgspec import Meta, Struct
from numpy.typing import ArrayLike, NDArray

from peis_components.affordances.tools.palette import Colour, Palette

Point = tuple[float, float]

_ERROR = 0.003  # metres by which a place may be seen wrongly
_SHIFTED = 0.015  # and from which the goal counts as moved
_FEWEST = 8  # pixels of a thing that counts as seen
_NARROWEST, _WIDEST = 0.6, 1.5  # of what is seen of a thing, as a share of its width
_PATCHES = 20  # of one colour that are looked at, the largest first


class Paint(Struct, frozen=True, forbid_unknown_fields=True):
    colour: Colour  # as the camera sees it
    width: Annotated[float, Meta(gt=0, le=1)]  # in metres, which tells it from other things of its colour
    height: float = 0  # of the painted face above the table


class Goal(Struct, frozen=True):
    """A rectangle on the table, along its axes."""

    centre: Point
    size: Point

    def depth(self, places: ArrayLike) -> NDArray[Any]:
        """Return how far each place is surely inside, along x and along y."""
        return np.asarray(np.divide(self.size, 2) - _ERROR - np.abs(np.subtract(places, self.centre)))

    def holds(self, puck: Point) -> bool:
        return bool((self.depth(puck) >= 0).all())


class ToolScene(Struct, frozen=True):
    """Places are in metres on the table. What the camera does not see is None."""

    time: float
    puck: Point | None = None
    wrist: Point | None = None
    goal: Goal | None = None
    tool: str | None = None


class Sight:
    def __init__(self, puck: Paint, wrist: Paint, goal: Paint, tools: Mapping[str, Colour]) -> None:
        self._paints, self._tools = (puck, wrist, goal), list(tools)
        self._goal: Goal | None = None
        things = [("the puck", puck.colour), ("the wrist", wrist.colour), ("the goal", goal.colour)]
        self._palette = Palette([*things, *tools.items()])

    def look(self, frame: Mapping[str, Any]) -> ToolScene:
        labels = self._palette.label(frame["pixels"])
        # A speck of noise has no neighbours of its own colour.
        inner = labels[1:-1, 1:-1]
        is_tall = (inner == labels[:-2, 1:-1]) | (inner == labels[2:, 1:-1])
        is_wide = (inner == labels[1:-1, :-2]) | (inner == labels[1:-1, 2:])
        labels = np.pad(inner * (is_tall & is_wide), 1)
        puck, wrist, goal = (
            _find(labels == number, frame["projection"], paint) for number, paint in enumerate(self._paints, 1)
        )
        areas = {tool: np.count_nonzero(labels == number) for number, tool in enumerate(self._tools, 4)}
        middle = None if puck is None else _middle(puck)
        return ToolScene(
            time=frame["time"],
            puck=middle,
            wrist=None if wrist is None else _point(wrist.mean(axis=0)),
            goal=self._outline(goal, middle),
            tool=max((tool for tool in areas if areas[tool] >= _FEWEST), key=areas.__getitem__, default=None),
        )

    def _outline(self, places: NDArray[Any] | None, puck: Point | None) -> Goal | None:
        """The puck and the tool cover parts of the goal, so it stays as it was until it is seen somewhere else."""
        if places is None:
            is_covered = self._goal and puck and self._goal.depth(puck).min() > -_SHIFTED
            return self._goal if is_covered else None
        if self._goal is None or self._goal.depth(places).min() < -_SHIFTED:
            self._goal = Goal(_point((places.min(axis=0) + places.max(axis=0)) / 2), _point(np.ptp(places, axis=0)))
        return self._goal


def _find(mask: NDArray[Any], projection: NDArray[Any], paint: Paint) -> NDArray[Any] | None:
    """Return the places of a thing's pixels. A tool that lies over it may have cut it into several patches."""
    patches = [_on_table(each, projection, paint.height) for each in _patches(mask)]
    patches = [each for each in patches if _width(each) <= _WIDEST * paint.width]
    middles = np.array([each.mean(axis=0) for each in patches])
    groups = (
        np.vstack(list(compress(patches, np.linalg.norm(middles - middle, axis=1) <= paint.width)))
        for middle in middles
    )
    fitting = (each for each in groups if len(each) >= _FEWEST and _width(each) >= _NARROWEST * paint.width)
    return max(fitting, key=len, default=None)


def _patches(mask: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """Yield the pixels of each, as columns (u, v, 1)."""
    _, numbers, boxes, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    for number in 1 + np.argsort(-boxes[1:, cv2.CC_STAT_AREA])[:_PATCHES]:
        left, top, width, height, _ = boxes[number]
        rows, columns = np.nonzero(numbers[top : top + height, left : left + width] == number)
        yield np.stack([left + columns, top + rows, np.ones(len(rows))])


def _width(places: NDArray[Any]) -> float:
    return float(np.ptp(places, axis=0).max())


def _on_table(places: NDArray[Any], projection: NDArray[Any], height: float) -> NDArray[Any]:
    plane = np.column_stack([projection[:, :2], projection[:, 2] * height + projection[:, 3]])
    x, y, scale = np.linalg.solve(plane, places)
    return np.column_stack([x / scale, y / scale])


def _middle(disc: NDArray[Any]) -> Point:
    """The mean of its pixels is the finer measure, unless the tool covers some of them."""
    mean = disc.mean(axis=0)
    centre = np.divide(cv2.minEnclosingCircle(1000 * disc.astype(np.float32))[0], 1000)
    return _point(mean if np.linalg.norm(mean - centre) <= _ERROR else centre)


def _point(values: NDArray[Any]) -> Point:
    return float(values[0]), float(values[1])
