"""Lists, sets and mappings, and functions as values."""

import math
import operator
import random
from collections.abc import Callable, Iterable
from typing import Any

from jinja2 import Undefined, UndefinedError


def _is_nested(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _items(value: Any) -> list[Any]:
    if not _is_nested(value):
        raise TypeError
    return list(value)


def _flatten(value: Any, levels: float | None = None) -> list[Any]:
    left = math.inf if levels is None else levels
    lists = (_flatten(each, left - 1) if left >= 1 and _is_nested(each) else [each] for each in _items(value))
    return [item for each in lists for item in each]


def _shuffle(*args: Any, seed: Any = None) -> list[Any]:
    is_list = _is_nested(args[0])
    items = list(args[0] if is_list else args)
    random.Random(args[1] if is_list and args[1:] else seed).shuffle(items)
    return items


def _of_sets(operation: Callable[[Any, Any], Any]) -> Any:
    return lambda value, other: list(operation(set(_items(value)), set(_items(other))))


def _combine(*mappings: dict[Any, Any], recursive: bool = False) -> dict[Any, Any]:
    whole: dict[Any, Any] = {}
    for key, value in (pair for each in mappings for pair in each.items()):
        is_deep = recursive and isinstance(value, dict) and isinstance(whole.get(key), dict)
        whole[key] = _combine(whole[key], value, recursive=True) if is_deep else value
    return whole


def _apply(value: Any, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    return function(value, *args, **kwargs)


def _as_function(macro: Callable[..., Any]) -> Any:
    def function(*args: Any, **kwargs: Any) -> Any:
        returned: list[Any] = [None]
        macro(*args, **kwargs, returns=returned.append)
        return returned[-1]

    return function


def defined(value: Any) -> Any:
    if isinstance(value, Undefined):
        raise UndefinedError
    return value


def _is_a(kind: Any) -> Any:
    return lambda value: isinstance(value, kind)


_BOTH: dict[str, Any] = {
    "flatten": _flatten,
    "shuffle": _shuffle,
    "intersect": _of_sets(operator.and_),
    "union": _of_sets(operator.or_),
    "difference": _of_sets(operator.sub),
    "symmetric_difference": _of_sets(operator.xor),
    "combine": _combine,
    "apply": _apply,
    "as_function": _as_function,
    "typeof": lambda value: type(value).__name__,
}
FUNCTIONS = _BOTH | {"set": set, "tuple": tuple, "zip": zip}
FILTERS = _BOTH | {"is_defined": defined, "contains": operator.contains}
TESTS: dict[str, Any] = {
    "list": _is_a(list),
    "set": _is_a(set),
    "tuple": _is_a(tuple),
    "string_like": _is_a(str | bytes | bytearray),
    "contains": operator.contains,
    "apply": _apply,
}
