"""Arrays as pictures that a page can hold."""

import base64
import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_FIXED = {"bool": (0, 1), "int8": (-1, 100)}  # masks and occupancy grids


def pixels_of(value: Any) -> NDArray[Any] | None:
    """Return the image or grid in a value, the right way up, if it has one."""
    if isinstance(value, dict):
        cells = value.get("cells")
        value = (
            cells[::-1]
            if isinstance(cells, np.ndarray) and cells.ndim == 2
            else value.get("depth", value.get("pixels"))
        )
    if not (isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.ndim in (2, 3)):
        return None
    return value if min(value.shape[:2]) > 4 and value.shape[2:] in ((), (1,), (3,), (4,)) else None


def picture(array: NDArray[Any], longest: int) -> str:
    """Return a data URL. Other numbers than bytes and grids are stretched over their range."""
    step = -(-max(array.shape[:2]) // longest)
    array = array[::step, ::step, 0] if array.shape[2:] == (1,) else array[::step, ::step]
    if array.dtype != np.uint8:
        numbers = array.astype(np.float64)
        known = numbers[np.isfinite(numbers)]
        low, high = _FIXED.get(array.dtype.name) or (np.percentile(known, (1, 99)) if known.size else (0, 1))
        if not low < high:
            low, high = known.min(initial=0), max(1, 2 * known.max(initial=0))
        array = np.interp(np.nan_to_num(numbers, nan=low), (low, high), (0, 255)).astype(np.uint8)
    kind, file = "jpeg" if array.shape[2:] == (3,) else "png", io.BytesIO()
    Image.fromarray(np.ascontiguousarray(array)).save(file, kind)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
