"""Lays out the template's memory so that daemons write to few of its pages, since whoever does gets a copy.

To use an object is to write to it, as Python counts its references.
"""

import gc
import sys
from types import CodeType, FunctionType

from peis.ecology.rehearsal import rehearse

_TIMES = 9  # Python rewrites a function's code once it has run so often
_GAPS = 64 << 10  # bytes that imports leave free, here and there, for each size of small object
_FILLING: list[object] = []


def lay_out() -> None:
    if sys.version_info < (3, 12):  # later ones count no uses of names, and may be slower to call replaced code
        _gather_used_code()
        sys._clear_type_cache()  # or each entry that a daemon replaces would write to a name that it has no use for
    rehearse(_TIMES)
    _fill_gaps()


def _fill_gaps() -> None:
    """Have new objects go to new pages, side by side."""
    gc.collect()
    _FILLING.extend(bytes(size) for size in range(15, 480, 16) for _ in range(_GAPS // (size + 33)))


def _gather_used_code() -> None:
    """Copy the code that every daemon runs to pages of its own, out from among the code that few run.

    Each function gets an equal copy, with the same file and lines, so tracebacks and debuggers show no difference.
    This alone saves 50 daemons about 15 MiB.
    """
    used: dict[int, CodeType] = {}
    profiler = sys.getprofile()
    sys.setprofile(lambda frame, *_: used.setdefault(id(frame.f_code), frame.f_code))
    rehearse(1)
    sys.setprofile(profiler)
    _fill_gaps()
    _FILLING.append(used)  # or the copies would take the places of the originals
    for each in gc.get_objects():
        if type(each) is FunctionType and id(each.__code__) in used:
            each.__code__ = _copied(each.__code__)


def _copied(code: CodeType) -> CodeType:
    return code.replace(co_consts=tuple(_copied(each) if type(each) is CodeType else each for each in code.co_consts))
