"""Finds the puck, the wrist and the goal in a fixed camera's frame, by their colours. Of a tool it sees only that."""

from collections.abc import Mapping
from typing import Annotated, Any

import cv2
import numpy as np
from msgspec import Meta, Struct
from numpy.typing import ArrayLike, NDArray

Point = tuple[float, float]
_Level = Annotated[int, Meta(ge=0, le=255)]
Colour = tuple[_Level, _Level, _Level]

_TOLERANCE = 45  # of each colour channel
_ERROR = 0.003  # metres by which a place may be seen wrongly
_SHIFTED = 0.015  # and from which the goal counts as moved
_FEWEST = 8  # pixels of a thing that counts as seen


class Paint(Struct, frozen=True, forbid_unknown_fields=True):
    colour: Colour  # as the camera sees it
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
        colours = np.array([puck.colour, wrist.colour, goal.colour, *tools.values()])
        names = ["the puck", "the wrist", "the goal", *tools]
        for one, other in np.argwhere(np.abs(colours[:, None] - colours).max(axis=2) < 2 * _TOLERANCE):
            if one < other:
                raise ValueError(
                    f"the colours of {names[one]} and {names[other]} are too alike: "
                    f"red, green or blue must differ by {2 * _TOLERANCE}"
                )
        # For each channel and level, a bit for each colour that it fits. A frame then takes three look-ups.
        fits = np.abs(np.arange(256)[:, None] - colours.T[:, None]) < _TOLERANCE
        self._bits = fits @ (1 << np.arange(len(colours)))

    def look(self, frame: Mapping[str, Any]) -> ToolScene:
        pixels, projection = frame["pixels"], frame["projection"]
        if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,):
            raise ValueError("it needs colour frames, with a byte each for red, green and blue")
        red, green, blue = (bits.take(pixels[..., channel]) for channel, bits in enumerate(self._bits))
        labels = red & green & blue
        # A speck of noise has no neighbours of its own colour.
        labels = labels[1:-1, 1:-1] & (labels[:-2, 1:-1] | labels[2:, 1:-1]) & (labels[1:-1, :-2] | labels[1:-1, 2:])
        rows, columns = np.nonzero(labels)
        found = labels[rows, columns]
        places = np.stack([columns + 1, rows + 1, np.ones(len(rows))])
        puck, wrist, goal = (
            _on_table(places[:, found == 1 << bit], projection, paint.height) for bit, paint in enumerate(self._paints)
        )
        areas = {tool: np.count_nonzero(found == 1 << bit) for bit, tool in enumerate(self._tools, 3)}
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


def _on_table(places: NDArray[Any], projection: NDArray[Any], height: float) -> NDArray[Any] | None:
    if places.shape[1] < _FEWEST:
        return None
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
