"""Arrays that are written once, straight into the memory from which they are sent."""

import gc
import inspect
import math
import operator
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from peis import blocks
from peis.errors import Invalid, TooLarge
from peis.space import limits, values

Shape = int | Sequence[int]
Fill = Callable[[Any], object]


def lend(shape: Shape, dtype: Any, fill: Fill, writer: object) -> Any:
    """Return what `fill` has written, as a read-only array, once nothing is left that could change it."""
    import numpy

    if not callable(fill):
        raise Invalid(f"`lend` needs a function that writes into the array, not a {type(fill).__name__}")
    sizes, dtype, size = _checked(shape, dtype)
    memory = blocks.allocate(size, writer)
    writable = numpy.frombuffer(memory, dtype)
    alive = weakref.ref(writable)  # every slice, view and export of it keeps it alive
    if (result := fill(writable.reshape(sizes))) is not None and size:
        _check_result(result, writable)
    del writable, result
    if alive() is not None:
        gc.collect()  # it may be only garbage that holds it
    if alive() is not None:
        raise Invalid(
            "the function given to `lend` has kept the array, or a part of it, and so could change it under a reader."
            " Keep the array that `lend` returns instead."
        )
    return numpy.frombuffer(memory.toreadonly(), dtype).reshape(sizes)


def _checked(shape: Any, dtype: Any) -> tuple[tuple[int, ...], Any, int]:
    import numpy

    try:
        sizes = tuple(map(operator.index, shape if hasattr(shape, "__len__") else [shape]))
    except TypeError:
        raise Invalid(f"a shape is whole numbers, such as (1080, 1920, 3), not {shape!r}") from None
    if sizes and min(sizes) < 0:
        raise Invalid(f"the shape {sizes} has a negative size")
    try:
        dtype = numpy.dtype(dtype)
    except (TypeError, ValueError):
        raise Invalid(f'{dtype!r} is no numpy dtype, such as "uint8" or "float32"') from None
    if dtype.kind not in values.KINDS or not dtype.itemsize:
        raise Invalid(f"only plain arrays can be sent, not one of dtype {dtype}")
    if (size := math.prod(sizes) * dtype.itemsize) > limits.VALUE_BYTES:
        raise TooLarge(f"the array takes {size:,} bytes; the limit is {limits.VALUE_BYTES:,}")
    return sizes, dtype, size


def _check_result(result: object, writable: Any) -> None:
    """Catch the two ways in which a function seems to have written a frame, and has not."""
    import numpy

    if inspect.isawaitable(result) or inspect.isgenerator(result) or inspect.isasyncgen(result):
        if inspect.iscoroutine(result):
            result.close()
        raise Invalid("the function given to `lend` cannot be async or yield. If it is slow, lend in a thread.")
    made = [each for each in (result if isinstance(result, tuple) else [result]) if isinstance(each, numpy.ndarray)]
    if made and not any(numpy.may_share_memory(each, writable) for each in made):
        raise Invalid(
            "the function given to `lend` returned a new array. It must write into the one that it is given, with"
            " `array[:] = ...`, `out=` or `dst=`. OpenCV makes a new one if the shape or the dtype does not fit."
        )
