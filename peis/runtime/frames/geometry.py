"""Brings each kind of spatial value into another frame, given the 4 by 4 matrix that takes a point there."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]
Fields = dict[str, Any]

_LEVEL = 10  # degrees by which a plane may tilt, and still count as the floor's


def matrix_of(translation: NDArray[Any], rotation: NDArray[Any]) -> Matrix:
    x, y, z, w = rotation.tolist()
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w), translation[0]],
            [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w), translation[1]],
            [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y), translation[2]],
            [0, 0, 0, 1],
        ]
    )


def inverse(matrix: Matrix) -> Matrix:
    result = np.eye(4)
    result[:3, :3] = matrix[:3, :3].T
    result[:3, 3] = -matrix[:3, :3].T @ matrix[:3, 3]
    return result


def converted(kind: str, value: Fields, matrices: list[Matrix]) -> Fields:
    """Apply the matrices in turn. Raise ValueError with the reason, if that cannot be done."""
    matrix = np.eye(4)
    for each in matrices:
        matrix = each @ matrix
    try:
        with np.errstate(invalid="ignore"):  # an infinite coordinate becomes unknown
            return value | _KINDS[kind](value, matrix)
    except KeyError as error:
        raise ValueError(f"it has no field {error}") from None
    except (TypeError, IndexError, AttributeError, OverflowError):
        raise ValueError(f"it does not have the shape of a {kind}") from None


def _check_level(matrix: Matrix) -> None:
    """A flat value has no heights, so it has a place only in a plane that is parallel to its own."""
    tilt = math.degrees(math.acos(min(1, abs(matrix[2, 2]))))
    if tilt > _LEVEL:
        raise ValueError(f"it is flat, and its plane is tilted by {tilt:.0f}°, which is more than {_LEVEL}°")


def _flat(points: Any, matrix: Matrix) -> NDArray[Any]:
    _check_level(matrix)
    rows = np.array(points, dtype=float)
    if rows.size:
        rows[..., :2] = rows[..., :2] @ matrix[:2, :2].T + matrix[:2, 3]
    return rows


def _heading(heading: float, matrix: Matrix) -> float:
    x, y = matrix[:2, :2] @ (np.cos(heading), np.sin(heading))
    return math.atan2(y, x)


def _position(value: Fields, matrix: Matrix) -> Fields:
    if value.get("z") is None:
        fields = dict(zip("xy", _flat([value["x"], value["y"]], matrix).tolist(), strict=True))
    else:
        fields = dict(zip("xyz", (matrix[:3] @ (value["x"], value["y"], value["z"], 1)).tolist(), strict=True))
    if value.get("heading") is not None:
        _check_level(matrix)
        fields["heading"] = _heading(value["heading"], matrix)
    return fields


def _scan(value: Fields, matrix: Matrix) -> Fields:
    """The ranges stay as they were measured, since a ray also says that all before its end is free."""
    x, y, heading = (0, 0, 0) if value.get("origin") is None else value["origin"]
    sense = math.copysign(1, matrix[2, 2])  # a laser that is upside down sweeps the other way
    angles = {name: sense * value[name] for name in ("angle_min", "angle_increment")}
    return angles | {"origin": [*_flat([x, y], matrix).tolist(), _heading(heading, matrix)]}


def _cloud(value: Fields, matrix: Matrix) -> Fields:
    points = np.array(value["points"], dtype=np.result_type(np.asarray(value["points"]), np.float32))
    if points.size:
        points[..., :3] = points[..., :3] @ matrix[:3, :3].T + matrix[:3, 3]
    return {"points": points}


def _path(value: Fields, matrix: Matrix) -> Fields:
    return {"points": _flat(value["points"], matrix)}


def _rooms(value: Fields, matrix: Matrix) -> Fields:
    return {"rooms": [room | {"outline": _flat(room["outline"], matrix).tolist()} for room in value["rooms"]]}


def _camera(value: Fields, matrix: Matrix) -> Fields:
    return {"projection": value["projection"] @ inverse(matrix)}


def _grid(value: Fields, matrix: Matrix) -> Fields:
    """Sample it anew along the other frame's axes. What it did not cover is unknown."""
    cells, size, corner = value["cells"], value["resolution"], np.array([value["x"], value["y"]])
    if not (size > 0 and np.isfinite([size, *corner]).all()):
        raise ValueError("its corner or its resolution is unknown")
    rows, columns = cells.shape[:2]
    corners = _flat(corner + size * np.array([[0, 0], [columns, 0], [0, rows], [columns, rows]]), matrix)
    low = corners.min(axis=0)
    width, height = np.ceil((corners.max(axis=0) - low) / size - 1e-6).astype(int)

    # In units of cells, from the corner of one grid to that of the other
    turn, shift = matrix[:2, :2], (corners[0] - low) / size
    back = np.linalg.inv(turn)
    xs, ys = np.arange(width) + 0.5 - shift[0], np.arange(height)[:, None] + 0.5 - shift[1]
    column, row = (np.floor(a * xs + b * ys).astype(np.int32) for a, b in back)
    is_covered = (column >= 0) & (column < columns) & (row >= 0) & (row < rows)
    dtype = np.result_type(cells.dtype, np.int8) if cells.dtype.kind == "u" else cells.dtype
    result = np.full((height, width, *cells.shape[2:]), {"b": False, "f": np.nan}.get(dtype.kind, -1), dtype)
    result[is_covered] = cells[row[is_covered], column[is_covered]]
    if dtype.kind == "i" and cells.ndim == 2:
        # A turned grid's samples miss some cells, and a chair's leg may be one cell.
        row, column = np.nonzero(cells > 0)
        x, y = np.floor(turn @ (column + 0.5, row + 0.5) + shift[:, None]).astype(int)
        np.maximum.at(result, (y, x), cells[row, column])
    return {"cells": result, "x": float(low[0]), "y": float(low[1])} | _sight(value, matrix)


def _sight(value: Fields, matrix: Matrix) -> Fields:
    """A robot's map may say where it was last seen from, and what was met then."""
    fields: dict[str, Any] = {}
    if "hits" in value:
        fields["hits"] = _flat(value["hits"], matrix) if len(value["hits"]) else value["hits"]
    if "pose" in value:
        pose = _position(dict(zip(("x", "y", "heading"), value["pose"], strict=True)), matrix)
        fields["pose"] = [pose["x"], pose["y"], pose["heading"]]
    return fields


_KINDS: dict[str, Callable[[Fields, Matrix], Fields]] = {
    "Position": _position,
    "Path": _path,
    "Grid": _grid,
    "Rooms": _rooms,
    "CameraFrame": _camera,
    "DepthFrame": _camera,
    "LaserScan": _scan,
    "PointCloud": _cloud,
}
