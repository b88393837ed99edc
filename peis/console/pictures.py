"""Arrays as pictures that a page can hold."""

import base64
import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image


def pixels_of(value: Any) -> NDArray[Any] | None:
    """Return the image or grid in a value, the right way up, if it has one."""
    if isinstance(value, dict):
        cells = value.get("cells")
        value = cells[::-1] if isinstance(cells, np.ndarray) and cells.ndim == 2 else value.get("pixels")
    if not (isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.ndim in (2, 3)):
        return None
    return value if min(value.shape[:2]) > 4 and value.shape[2:] in ((), (1,), (3,), (4,)) else None


def picture(array: NDArray[Any], longest: int) -> str:
    """Return a data URL. Anything but bytes is stretched from its least value to its greatest."""
    step = -(-max(array.shape[:2]) // longest)
    array = array[::step, ::step, 0] if array.shape[2:] == (1,) else array[::step, ::step]
    if array.dtype != np.uint8:
        numbers = np.nan_to_num(array.astype(np.float64), posinf=0, neginf=0)
        array = np.interp(numbers, (numbers.min(), numbers.max()), (0, 255)).astype(np.uint8)
    kind, file = "jpeg" if array.shape[2:] == (3,) else "png", io.BytesIO()
    Image.fromarray(np.ascontiguousarray(array)).save(file, kind)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
