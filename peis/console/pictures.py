"""Arrays as pictures that a page can hold."""

import base64
import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_UNKNOWN = (150, 175, 205)  # a cell of an occupancy grid; no probability has this colour


def pixels_of(value: Any) -> NDArray[Any] | None:
    """Return the image or grid in a value, the right way up, if it has one."""
    if isinstance(value, dict):
        cells = value.get("cells")
        is_grid = isinstance(cells, np.ndarray) and cells.ndim == 2
        value = _of_grid(value["cells"][::-1]) if is_grid else value.get("depth", value.get("pixels"))
    if not (isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.ndim in (2, 3)):
        return None
    return value if min(value.shape[:2]) > 4 and value.shape[2:] in ((), (1,), (3,), (4,)) else None


def _of_grid(cells: NDArray[Any]) -> NDArray[Any]:
    """Whole numbers from -1 to 100 are taken for occupancy: free is white and occupied is black, as in ROS."""
    if cells.dtype.kind not in "iuf":
        return cells
    step = max(cells.shape) // 1000 + 1
    numbers = np.nan_to_num(cells[::step, ::step].astype(np.float32), nan=-1)
    if not ((numbers >= -1) & (numbers <= 100) & (numbers == numbers.round())).all():
        return cells
    palette = np.vstack([_UNKNOWN, np.linspace((255, 255, 255), (0, 0, 0), 101)]).astype(np.uint8)
    return np.asarray(palette[numbers.astype(int) + 1])


def picture(array: NDArray[Any], longest: int) -> str:
    """Return a data URL. Other numbers than bytes are stretched over their range."""
    step = -(-max(array.shape[:2]) // longest)
    array = array[::step, ::step, 0] if array.shape[2:] == (1,) else array[::step, ::step]
    if array.dtype != np.uint8:
        numbers = array.astype(np.float64)
        known = numbers[np.isfinite(numbers)]
        low, high = np.percentile(known, (1, 99)) if known.size and array.dtype != bool else (0, 1)
        if not low < high:
            low, high = known.min(initial=0), max(1, 2 * known.max(initial=0))
        array = np.interp(np.nan_to_num(numbers, nan=low), (low, high), (0, 255)).astype(np.uint8)
    kind, file = "jpeg" if array.shape[2:] == (3,) else "png", io.BytesIO()
    Image.fromarray(np.ascontiguousarray(array)).save(file, kind)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
