"""Numbers and truth. Jinja's own filters make 0 of what is no number, and a missing reading must not become one."""

import math
import operator
import statistics
from collections.abc import Callable, Iterable
from typing import Any

from jinja2 import Environment, pass_environment
from jinja2.filters import do_int

from peis_devices.template_sandbox.defaults import NO_DEFAULT, with_default

_TRUTHS = {
    **dict.fromkeys(("1", "true", "yes", "on", "enable"), True),
    **dict.fromkeys(("0", "false", "no", "off", "disable"), False),
}


def truth(value: Any) -> bool:
    if isinstance(value, int | float):
        return value != 0
    if isinstance(value, str) and (word := value.strip().lower()) in _TRUTHS:
        return _TRUTHS[word]
    raise ValueError


def _integer(value: Any, default: Any = NO_DEFAULT, base: int = 10) -> Any:
    if (number := do_int(value, default, base)) is NO_DEFAULT:
        raise ValueError
    return number


def _is_number(value: Any) -> bool:
    try:
        return math.isfinite(float(value))
    except (TypeError, ValueError, OverflowError):
        return False


def _round(value: Any, precision: int = 0, method: str = "common") -> float:
    """It takes text too, and gives a whole number for a precision of 0."""
    number, shift = float(value), 10.0**precision
    if method in ("ceil", "floor"):
        number = getattr(math, method)(number * shift) / shift
    elif method == "half":
        number = round(number * 2) / 2
    else:
        number = round(number, precision)
    return number if precision else int(number)


def _of_a_number(function: Callable[[float], float]) -> Any:
    return with_default(lambda value: function(float(value)))


def _of_several(function: Callable[[Any], Any]) -> Any:
    """It takes a list, which a default may follow, or else the items themselves."""
    forgiving = with_default(lambda items: function(items))

    def of_several(*args: Any, **kwargs: Any) -> Any:
        return forgiving(*args, **kwargs) if isinstance(args[0], Iterable) else forgiving(args, **kwargs)

    return of_several


def _extreme(name: str) -> Any:
    @pass_environment
    def extreme(environment: Environment, *args: Any, **kwargs: Any) -> Any:
        return environment.call_filter(name, args[0] if len(args) == 1 else args, kwargs=kwargs)

    return extreme


def _angle(*args: Any, **kwargs: Any) -> Any:
    flat = (*args[0], *args[1:]) if isinstance(args[0], list | tuple) else args
    return with_default(lambda y, x: math.atan2(float(y), float(x)))(*flat, **kwargs)


def _clamp(value: Any, min_value: Any, max_value: Any) -> float:
    return max(float(min_value), min(float(max_value), float(value)))


def _wrap(value: Any, min_value: Any, max_value: Any) -> float:
    low, width = float(min_value), float(max_value) - float(min_value)
    return low + (float(value) - low) % width if width else low


def _remap(value: Any, in_min: Any, in_max: Any, out_min: Any, out_max: Any, steps: int = 0, edges: str = "") -> float:
    offset, width = float(value) - float(in_min), float(in_max) - float(in_min)
    if edges == "clamp":
        offset = _clamp(offset, 0, width)
    elif edges == "wrap":
        offset %= width
    elif edges == "mirror":
        offset = width - abs(offset % (2 * width) - width)
    share = round(offset / width * steps) / steps if steps > 0 else offset / width
    return float(out_min) + share * (float(out_max) - float(out_min))


def _choose(value: Any, if_true: Any = True, if_false: Any = False, if_none: Any = NO_DEFAULT) -> Any:
    if value is None and if_none is not NO_DEFAULT:
        return if_none
    return if_true if value else if_false


_BOTH: dict[str, Any] = {
    **{name: _of_a_number(getattr(math, name)) for name in ("sin", "cos", "tan", "asin", "acos", "atan", "sqrt")},
    "float": _of_a_number(float),
    "int": _integer,
    "bool": with_default(truth),
    "is_number": _is_number,
    "iif": _choose,
    "atan2": _angle,
    "log": with_default(lambda value, base=math.e: math.log(float(value), float(base))),
    "average": _of_several(statistics.fmean),
    "median": _of_several(statistics.median),
    "statistical_mode": _of_several(statistics.mode),
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "clamp": _clamp,
    "wrap": _wrap,
    "remap": _remap,
}
FUNCTIONS = _BOTH | {"e": math.e, "pi": math.pi, "tau": math.tau, "min": _extreme("min"), "max": _extreme("max")}
FILTERS = _BOTH | {
    "round": with_default(_round),
    "add": with_default(lambda value, amount: float(value) + amount),
    "multiply": with_default(lambda value, amount: float(value) * amount),
}
TESTS: dict[str, Any] = {"is_number": _is_number}
