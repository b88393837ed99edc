"""Typed values as shapes on the floor, in centimetres with y downwards. A value of the wrong shape raises."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peis.console.pictures import picture
from peis.runtime.frames.geometry import Matrix

MISSHAPEN = (TypeError, ValueError, LookupError, AttributeError, ArithmeticError, np.linalg.LinAlgError)

_FARTHEST = 1e6  # metres
_PIXELS = 1000  # along a grid's picture
_RAYS = 1000  # of a scan

FREE, OCCUPIED = (90, 150, 255, 40), (112, 120, 134, 255)


def on_screen(points: Any) -> NDArray[np.float64]:
    array = np.array(points, np.float64)[:, :2]
    if array.shape[1] < 2 or not (len(array) and (np.abs(array) < _FARTHEST).all()):
        raise ValueError("not a place")
    return np.asarray(array * (100, -100))


def polyline(points: NDArray[np.float64]) -> str:
    return " ".join(f"{x:z.0f},{y:z.0f}" for x, y in points[:: len(points) // 2000 + 1])


def place(point: Any) -> dict[str, int]:
    x, y = on_screen([point])[0]
    return {"x": round(x), "y": round(y)}


def turn(heading: float) -> int:
    return round(-math.degrees(heading % math.tau))


def svg_transform(placing: Matrix) -> str:
    (a, b, _, x), (c, d, _, y) = placing[:2]
    return f"matrix({a:.5f} {-c:.5f} {-b:.5f} {d:.5f} {100 * x:.1f} {-100 * y:.1f})"


def area(grid: Mapping[str, Any], colour: tuple[int, int, int, int]) -> dict[str, Any]:
    """Return a picture of the cells that are true."""
    return _picture(grid, (grid["cells"] > 0).astype(np.uint8), np.array([(0, 0, 0, 0), colour]))


def occupancy(grid: Mapping[str, Any]) -> dict[str, Any]:
    """Return a picture of a grid as ROS means it: from 0 to 100 is a probability, and all else is unknown."""
    cells = grid["cells"]
    cells = cells * np.uint8(100) if cells.dtype == bool else cells
    levels = np.where((cells >= 0) & (cells <= 100), cells + 1, 0).astype(np.uint8)
    return _picture(grid, levels, np.vstack([(0, 0, 0, 0), np.linspace(FREE, OCCUPIED, 101)]))


def _picture(grid: Mapping[str, Any], levels: NDArray[np.uint8], palette: NDArray[Any]) -> dict[str, Any]:
    """Leave out the blank margin. Where cells must share a pixel the highest level wins, so that no wall is lost."""
    rows, columns = (np.flatnonzero(levels.any(axis=axis)) for axis in (1, 0))
    if not len(rows):
        return {}
    levels = levels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    step = -(-max(levels.shape) // _PIXELS)
    for axis in (0, 1) if step > 1 else ():
        levels = np.maximum.reduceat(levels, np.arange(0, levels.shape[axis], step), axis)
    low = np.array([grid["x"], grid["y"]]) + np.array([columns[0], rows[0]]) * grid["resolution"]
    high = low + np.array(levels.shape[::-1]) * step * grid["resolution"]
    (left, bottom), (right, top) = on_screen([low, high]).round(1).tolist()
    if not right > left:
        raise ValueError("the resolution must be positive")
    href = picture(palette.round().astype(np.uint8)[levels[::-1]], _PIXELS)
    return {"href": href, "x": left, "y": top, "width": round(right - left, 1), "height": round(bottom - top, 1)}


def corners(area: Mapping[str, Any]) -> NDArray[np.float64]:
    """Return them in metres."""
    xs, ys = (area["x"], area["x"] + area["width"]), (area["y"], area["y"] + area["height"])
    return np.array([(x / 100, -y / 100) for x, y in itertools.product(xs, ys)])


def rays(scan: Mapping[str, Any]) -> NDArray[np.float64]:
    """Return where the laser is, and then where its rays met something."""
    x, y, heading = (0, 0, 0) if scan.get("origin") is None else scan["origin"]
    ranges = np.asarray(scan["ranges"], np.float64)
    angles = heading + scan["angle_min"] + scan["angle_increment"] * np.arange(len(ranges))
    hits = np.flatnonzero((ranges > scan.get("range_min", 0)) & (ranges < scan["range_max"]))
    hits = hits[:: len(hits) // _RAYS + 1]
    ends = ranges[hits, None] * np.column_stack([np.cos(angles[hits]), np.sin(angles[hits])])
    return on_screen(np.vstack([(0, 0), ends]) + np.array([x, y]))


def footprint(frame: Mapping[str, Any]) -> NDArray[np.float64]:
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
