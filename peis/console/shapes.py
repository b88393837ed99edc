"""Typed values as shapes on the floor, in centimetres with y downwards. A value of the wrong shape raises."""

import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peis.console.pictures import picture

MISSHAPEN = (TypeError, ValueError, LookupError, AttributeError, OverflowError, np.linalg.LinAlgError)

_WALL, _CLEAN = (120, 128, 140, 255), (46, 184, 125, 96)
_TOO_NEAR = 120, 128, 140, 36  # on a map of navigability
_FARTHEST = 1e6  # metres


def on_screen(points: Any) -> NDArray[np.float64]:
    array = np.array(points, np.float64)[:, :2]
    if array.shape[1] < 2 or not (len(array) and (np.abs(array) < _FARTHEST).all()):
        raise ValueError("not a place")
    return np.asarray(array * (100, -100))


def polyline(points: NDArray[np.float64]) -> str:
    return " ".join(f"{x:.0f},{y:.0f}" for x, y in points[:: len(points) // 2000 + 1])


def robot(value: dict[str, Any]) -> dict[str, Any]:
    (x, y), heading = on_screen([(value["x"], value["y"])])[0], value.get("heading")
    return {"x": round(x), "y": round(y), "turn": None if heading is None else round(-math.degrees(heading % math.tau))}


def anchors(value: dict[str, Any]) -> list[dict[str, Any]]:
    shapes = []
    for each in value["anchors"][:200]:
        (x, y), (width, height) = on_screen([each["place"]])[0], np.abs(on_screen([each["size"]])[0])
        place = {"x": round(x), "y": round(y), "turn": round(-math.degrees(each["heading"] % math.tau))}
        colour = "#{:02x}{:02x}{:02x}".format(*(min(255, max(0, int(level))) for level in each["colour"]))
        looks = {
            "width": round(width),
            "height": round(height),
            "colour": colour,
            "name": str(each["thing"] or each["state"]) * (each["state"] != "unknown" or bool(max(width, height) > 25)),
        }
        shapes.append(place | looks | {"thing": each["thing"] and str(each["thing"]), "stale": each["unseen_for"] > 5})
    return shapes


def marks(map: dict[str, Any]) -> list[dict[str, Any]]:
    """Return a ring for each thing that affords something, or that was expected to."""
    shapes = []
    for thing in map["things"][:200]:
        (x, y), states = on_screen([thing["place"]])[0], {each["state"] for each in thing["acts"].values()}
        for state in (each for each in ("affords", "failed", "unsure", "unseen") if each in states):
            shapes.append({"x": round(x), "y": round(y), "state": state})
            break
    return shapes


def grid(value: dict[str, Any], is_cleaning: bool) -> dict[str, Any]:
    step = max(value["cells"].shape) // 1000 + 1
    (rows, columns), size, cells = value["cells"].shape, value["resolution"], value["cells"][::step, ::step][::-1]
    colours = np.zeros((*cells.shape, 4), np.uint8)
    colours[cells > (0 if is_cleaning else 50)] = _CLEAN if is_cleaning else _WALL
    colours[cells == 99] = _TOO_NEAR
    corners = [(value["x"], value["y"] + rows * size), (value["x"] + columns * size, value["y"])]
    (left, top), (right, bottom) = on_screen(corners).round(1).tolist()
    return {"href": picture(colours, 1000), "x": left, "y": top, "width": right - left, "height": bottom - top}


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
