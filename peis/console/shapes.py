"""Typed values as shapes on the floor, in centimetres with y downwards. A value of the wrong shape raises."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peis.console.pictures import picture

MISSHAPEN = (TypeError, ValueError, LookupError, AttributeError, OverflowError, np.linalg.LinAlgError)

_FARTHEST = 1e6  # metres


def on_screen(points: Any) -> NDArray[np.float64]:
    array = np.array(points, np.float64)[:, :2]
    if array.shape[1] < 2 or not (len(array) and (np.abs(array) < _FARTHEST).all()):
        raise ValueError("not a place")
    return np.asarray(array * (100, -100))


def polyline(points: NDArray[np.float64]) -> str:
    return " ".join(f"{x:.0f},{y:.0f}" for x, y in points[:: len(points) // 2000 + 1])


def place(point: Any) -> dict[str, int]:
    x, y = on_screen([point])[0]
    return {"x": round(x), "y": round(y)}


def turn(heading: float) -> int:
    return round(-math.degrees(heading % math.tau))


def robot(value: dict[str, Any]) -> dict[str, Any]:
    heading = value.get("heading")
    return {**place((value["x"], value["y"])), "turn": None if heading is None else turn(heading)}


def area(grid: Mapping[str, Any], colour: tuple[int, int, int, int]) -> dict[str, Any]:
    """Return a picture of the cells that are true."""
    rows, columns = grid["cells"].shape
    step = max(rows, columns) // 1000 + 1
    cells = grid["cells"][::step, ::step][::-1]
    pixels = np.zeros((*cells.shape, 4), np.uint8)
    pixels[cells > 0] = colour
    size = grid["resolution"]
    corners = [(grid["x"], grid["y"] + rows * size), (grid["x"] + columns * size, grid["y"])]
    (left, top), (right, bottom) = on_screen(corners).round(1).tolist()
    return {"href": picture(pixels, 1000), "x": left, "y": top, "width": right - left, "height": bottom - top}


def footprint(frame: dict[str, Any]) -> NDArray[np.float64]:
    """Return the floor that a camera sees. Of a view that reaches the horizon, the near part."""
    height, width = frame["pixels"].shape[:2]
    to_floor = np.linalg.inv(np.asarray(frame["projection"], np.float64)[:, [0, 1, 3]])
    shares = np.linspace(0, 1, 8, endpoint=False)
    corners = np.array([(0, 0), (width, 0), (width, height), (0, height), (0, 0)])
    border = np.concatenate([a + shares[:, None] * (b - a) for a, b in itertools.pairwise(corners)])
    x, y, scale = to_floor @ np.vstack([border.T, np.ones(len(border))])
    nearest = scale[np.abs(scale).argmax()]
    ahead = scale / nearest > 0.1
    return on_screen(np.column_stack([x[ahead] / scale[ahead], y[ahead] / scale[ahead]]))
