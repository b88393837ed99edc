"""Conditions on tuples. They are data, and never evaluated as code."""

import json
from collections.abc import Mapping
from typing import Any

from peis.errors import Invalid, suggest

_COMPARISONS = ("above", "below", "not", "in")


class _Absent:
    pass


ABSENT = _Absent()


def check(test: Any) -> None:
    if isinstance(test, list):
        raise Invalid("a list is no condition. To allow several values, write {in: [...]}.")
    if not isinstance(test, dict):
        return
    if not test:
        raise Invalid(f"the condition is empty. Give a value, or one of: {', '.join(_COMPARISONS)}.")
    for comparison, operand in test.items():
        if comparison not in _COMPARISONS:
            raise Invalid(f'unknown comparison "{comparison}".{suggest(str(comparison), _COMPARISONS)}')
        if comparison in ("above", "below") and not _is_number(operand):
            raise Invalid(f'"{comparison}" takes a number, not {_spell(operand)}')
        if comparison == "in" and not isinstance(operand, list):
            raise Invalid(f'"in" takes a list, not {_spell(operand)}')


def failure(address: str, test: Any, value: Any) -> str | None:
    """Say why a condition does not hold, if it doesn't. None holds for an absent tuple: unknown is not safe."""
    if value is ABSENT:
        return f"{address} is absent"
    if not isinstance(test, dict):
        if _equal(value, test):
            return None
        return f"{address} is {_spell(value)}" if isinstance(value, bool) else f"{address} is not {_spell(test)}"
    for comparison, operand in test.items():
        match comparison:
            case "above" if not (_is_number(value) and value > operand):
                return f"{address} is not above {operand}"
            case "below" if not (_is_number(value) and value < operand):
                return f"{address} is not below {operand}"
            case "not" if _equal(value, operand):
                return f"{address} is {_spell(operand)}"
            case "in" if not any(_equal(value, option) for option in operand):
                return f"{address} is none of {_spell(operand)}"
    return None


def is_comparable(test: Any, value: Any) -> bool:
    """Tell whether a value is of the kind that a condition is about. A faulty sensor's null or NaN is not."""
    operands = (
        [*test.get("in", ()), *(test[each] for each in test if each != "in")] if isinstance(test, dict) else [test]
    )
    is_like = (_is_number(value) if _is_number(each) else type(value) is type(each) for each in operands)
    return bool(value == value) and any(is_like) if isinstance(value, str | int | float | None) else False


def unmet(tests: Mapping[str, Any], values: Mapping[str, Any]) -> str | None:
    """Say why the first of some conditions, written as in an ecology file, does not hold for these values."""
    for test in tests.values():
        check(test)
    failures = (failure(name, test, values.get(name, ABSENT)) for name, test in tests.items())
    return next(filter(None, failures), None)


def spelled(tests: Mapping[str, Any]) -> str:
    """Put some conditions in words."""

    def words(test: Any) -> str:
        if not isinstance(test, dict):
            return f"is {_spell(test)}"
        return " and ".join(f"{comparison} {_spell(operand)}" for comparison, operand in test.items())

    return " and ".join(f"{name} {words(test)}" for name, test in tests.items()) or "anything"


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _equal(value: Any, other: Any) -> bool:
    return isinstance(value, str | int | float | None) and value == other


def _spell(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
