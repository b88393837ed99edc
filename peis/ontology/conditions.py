"""Conditions on tuples. They are data, and never evaluated as code. An unknown value satisfies none."""

import json
import numbers
from collections.abc import Mapping
from typing import Any

from peis.errors import Invalid, suggest
from peis.reasons import Kind, Reason, because

_COMPARISONS = ("above", "below", "not", "in")
_NO_READING = ("unavailable", "unknown")  # what devices and their bridges say in place of a value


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


def first_failure(tests: Mapping[str, Any], values: Mapping[str, Any]) -> Reason | None:
    """Say why the first of some conditions that does not hold doesn't."""
    failures = (_failure(address, test, values) for address, test in tests.items())
    return next(filter(None, failures), None)


def is_refuted(tests: Mapping[str, Any], values: Mapping[str, Any]) -> bool:
    """Tell whether any of some conditions is known to be false, which is more than that it does not hold."""
    failures = (_failure(address, test, values) for address, test in tests.items())
    return any(each and each.kind not in (Kind.ABSENT, Kind.UNKNOWN) for each in failures)


def can_hold(test: Any) -> bool:
    """Tell whether a condition asks for anything but an unknown value."""
    wanted = test.get("in", [0]) if isinstance(test, dict) else [test]
    return any(map(_sort, wanted))


def unmet(tests: Mapping[str, Any], values: Mapping[str, Any]) -> str | None:
    """Test conditions, written as in an ecology file, on some values by name.

    Return the first that does not hold, in words, or `None` if all do.
    """
    for test in tests.values():
        check(test)
    failure = first_failure(tests, values)
    return str(failure) if failure else None


def spelled(tests: Mapping[str, Any]) -> str:
    """Put some conditions in words."""

    def words(test: Any) -> str:
        if not isinstance(test, dict):
            return f"is {_spell(test)}"
        return " and ".join(f"{comparison} {_spell(operand)}" for comparison, operand in test.items())

    return " and ".join(f"{name} {words(test)}" for name, test in tests.items()) or "anything"


def _failure(address: str, test: Any, values: Mapping[str, Any]) -> Reason | None:
    if address not in values:
        return because(Kind.ABSENT, address=address)
    value = values[address]

    def fails(kind: Kind, shown: Any) -> Reason:
        return because(kind, address=address, value=_spell(shown))

    if not _is_comparable(test, value):
        return fails(Kind.UNKNOWN, value if isinstance(value, str | int | float | None) else type(value).__name__)
    if not isinstance(test, dict):
        if _equal(value, test):
            return None
        return fails(Kind.IS, value) if isinstance(value, bool) else fails(Kind.IS_NOT, test)
    for comparison, operand in test.items():
        match comparison:
            case "above" if not (_is_number(value) and value > operand):
                return fails(Kind.NOT_ABOVE, operand)
            case "below" if not (_is_number(value) and value < operand):
                return fails(Kind.NOT_BELOW, operand)
            case "not" if _equal(value, operand):
                return fails(Kind.IS, operand)
            case "in" if not any(_equal(value, option) for option in operand):
                return fails(Kind.NONE_OF, operand)
    return None


def _is_comparable(test: Any, value: Any) -> bool:
    """Tell whether a value is known, and of a sort that the condition is about. `{not: null}` is about any."""
    operands = [test]
    if isinstance(test, dict):
        operands = [*test.get("in", ()), *(operand for comparison, operand in test.items() if comparison != "in")]
    sorts = set(map(_sort, operands)) - {None}
    return _sort(value) in sorts if sorts else _sort(value) is not None


def _sort(value: Any) -> type | None:
    """Return what sort of value it is, or None if it says nothing."""
    if _is_number(value):
        return float if value == value else None
    if value is None or (isinstance(value, str) and value.strip().casefold() in _NO_READING):
        return None
    return str if isinstance(value, str) else type(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _equal(value: Any, other: Any) -> bool:
    if isinstance(value, list) and isinstance(other, list):
        return len(value) == len(other) and all(map(_equal, value, other))
    return _sort(value) in (bool, float, str) and _sort(value) is _sort(other) and bool(value == other)


def _spell(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
