"""The walls in a depth image. One view cannot tell a wall from anything else that runs out of it."""

import cv2
import numpy as np

from peis_components.perception.cloud import Array

_CELL = 0.03  # metres across a cell of the floor
_CELLS = 500  # across the floor


def walls(places: Array, raised: Array) -> Array:
    """Mark the raised pixels that are over the same cells of the floor as one at the edge of the image.

    `places` has each pixel's two coordinates on the floor, from the point below the camera.
    """
    cells = np.fmin((places / _CELL + _CELLS / 2).clip(0), _CELLS - 1).astype(int)
    at_the_edge = raised.copy()
    at_the_edge[1:-1, 1:-1] = False
    is_taken = np.zeros((_CELLS, _CELLS), np.uint8)
    is_taken[tuple(cells[at_the_edge].T)] = 1
    lines = cv2.morphologyEx(is_taken, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))  # a far wall has few pixels
    return np.asarray(raised & (cv2.dilate(lines, np.ones((3, 3), np.uint8))[cells[..., 0], cells[..., 1]] > 0))
