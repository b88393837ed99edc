"""Conditions on tuples. They are data, and never evaluated as code. An unknown value satisfies none."""

import functools
import json
import math
import numbers
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote

from peis.errors import Invalid, suggest
from peis.ontology import durations
from peis.ontology.spelling import read_ports
from peis.ontology.types import Ontology, misfit
from peis.reasons import Kind, Reason, because
from peis.space.address import check_address

_COMPARISONS = ("is", "above", "below", "not", "in")
_NO_READING = ("unavailable", "unknown")  # what devices and their bridges say in place of a value
_QUANTIFIED = re.compile(r"(all|any|no)\s+([^\s()/]+)\s*(?:\((.*)\))?\s*", re.I)

Verdicts = Mapping[tuple[str, str], Reason | None]  # on the conditions that are not plain, by their identities
_NONE: Verdicts = {}


class Quantified(NamedTuple):
    """The subject of a condition on every output that fits, as in `all Open(room=bath)`."""

    word: str
    type: str
    properties: dict[str, str]


@functools.lru_cache(1 << 14)
def quantified(subject: str) -> Quantified | None:
    if not (found := _QUANTIFIED.fullmatch(subject)):
        return None
    try:
        [(_, properties)] = read_ports(f"{found[2]}({found[3] or ''})")
    except ValueError:
        forms = f'"{found[1]} {found[2]}" or "{found[1]} {found[2]}(property=value)"'
        raise Invalid(f'write "{subject}" as {forms}') from None
    return Quantified(found[1].lower(), found[2], {name: unquote(value) for name, value in properties.items()})


def is_plain(subject: str, test: Any) -> bool:
    """Tell whether one tuple's value decides a condition."""
    return not (quantified(subject) or (isinstance(test, dict) and "for" in test))


def identity(subject: str, test: Any) -> tuple[str, str]:
    return subject, json.dumps(test, sort_keys=True, default=str)


def addresses(tests: Mapping[str, Any]) -> list[str]:
    """Return the tuples that some conditions name."""
    return [subject for subject in tests if not quantified(subject)]


def held_for(test: Any) -> float:
    return durations.seconds(test["for"]) if isinstance(test, dict) and "for" in test else 0


def check_condition(subject: str, test: Any, ontology: Ontology | None = None) -> None:
    """Types are checked if an ontology is given."""
    port = quantified(subject)
    if not port and "/" not in subject and subject[:1].isalpha() and re.search(r"[\s(]|^[A-Z]", subject):
        raise Invalid(f'"{subject}" is no address. For every output of a type, write all, any or no before the type.')
    if not port:
        check_address(subject)
    check(test)
    if port and ontology:
        ontology.check(port.type)
        for operand in _operands(test):
            if operand is not None and (problem := misfit(operand, ontology.shape(port.type))):
                raise Invalid(f"a {port.type} {problem}")


def check(test: Any) -> None:
    if isinstance(test, list):
        raise Invalid("a list is no condition. To allow several values, write {in: [...]}.")
    if not isinstance(test, dict):
        return
    if not test.keys() - {"for"}:
        raise Invalid(f"the condition is empty. Give a value, or one of: {', '.join(_COMPARISONS)}.")
    for comparison, operand in test.items():
        if comparison not in (*_COMPARISONS, "for"):
            raise Invalid(f'unknown comparison "{comparison}".{suggest(str(comparison), (*_COMPARISONS, "for"))}')
        if comparison in ("above", "below") and not _is_number(operand):
            raise Invalid(f'"{comparison}" takes a number, not {spell(operand)}')
        if comparison == "in" and not isinstance(operand, list):
            raise Invalid(f'"in" takes a list, not {spell(operand)}')
        if comparison == "is" and isinstance(operand, list | dict):
            raise Invalid(f'"is" takes one value, not {spell(operand)}')
    held_for(test)


def first_failure(tests: Mapping[str, Any], values: Mapping[str, Any], verdicts: Verdicts = _NONE) -> Reason | None:
    """Say why the first of some conditions that does not hold doesn't."""
    return next(filter(None, (_verdict(subject, test, values, verdicts) for subject, test in tests.items())), None)


def is_refuted(tests: Mapping[str, Any], values: Mapping[str, Any], verdicts: Verdicts = _NONE) -> bool:
    """Tell whether any of some conditions is known to be false, which is more than that it does not hold."""
    failures = (_verdict(subject, test, values, verdicts) for subject, test in tests.items())
    return any(each and not is_unknown(each) for each in failures)


def is_unknown(failure: Reason | None) -> bool:
    return failure is not None and failure.kind in (Kind.ABSENT, Kind.UNKNOWN, Kind.UNLISTED, Kind.CATCHING_UP)


def failure_among(subject: str, test: Any, sources: Sequence[str], values: Mapping[str, Any]) -> Reason | None:
    """Judge a condition, apart from its `for`, on the tuples that it is about."""
    port = quantified(subject)
    if port is None or port.word == "all":
        failures = filter(None, (_failure(source, test, values) for source in sources))
        return min(failures, key=is_unknown, default=None)
    witness = next((each for each in sources if each in values and not _failure(each, test, values)), None)
    if port.word == "no":
        return because(Kind.IS, address=witness, value=spell(values[witness])) if witness else None
    return None if witness else because(Kind.NONE_HOLDS, condition=words(subject.split(None, 1)[1], test))


def shows(reported: Any, wanted: Any) -> bool:
    """Tell whether a device has followed a command. It may round a number, and report more fields than were set."""
    if isinstance(wanted, dict) and isinstance(reported, dict):
        return all(shows(reported.get(key), value) for key, value in wanted.items())
    if _is_number(reported) and _is_number(wanted):
        return math.isclose(reported, wanted, rel_tol=0.02)
    return _equal(reported, wanted)


def _verdict(subject: str, test: Any, values: Mapping[str, Any], verdicts: Verdicts) -> Reason | None:
    if is_plain(subject, test):
        return _failure(subject, test, values)
    return verdicts.get(identity(subject, test), because(Kind.ABSENT, address=subject))


def can_hold(test: Any) -> bool:
    """Tell whether a condition asks for anything but an unknown value."""
    wanted = test.get("in", [test.get("is", 0)]) if isinstance(test, dict) else [test]
    return any(map(_sort, wanted))


def unmet(tests: Mapping[str, Any], values: Mapping[str, Any]) -> str | None:
    """Test conditions, written as in an ecology file, on some values by name.

    Return the first that does not hold, in words, or `None` if all do.
    """
    for subject, test in tests.items():
        check(test)
        if not is_plain(subject, test):
            raise Invalid(f'the condition on "{subject}" can have neither `for` nor all, any or no here')
    failure = first_failure(tests, values)
    return str(failure) if failure else None


def spelled(tests: Mapping[str, Any]) -> str:
    """Put some conditions in words."""

    def with_length(subject: str, test: Any) -> str:
        return words(subject, test) + (f" for {durations.spell(held_for(test))}" if held_for(test) else "")

    return " and ".join(with_length(subject, test) for subject, test in tests.items()) or "anything"


def words(subject: str, test: Any) -> str:
    comparisons = test.items() if isinstance(test, dict) else [("is", test)]
    return f"{subject} " + " and ".join(f"{name} {spell(operand)}" for name, operand in comparisons if name != "for")


def _failure(address: str, test: Any, values: Mapping[str, Any]) -> Reason | None:
    if address not in values:
        return because(Kind.ABSENT, address=address)
    value = values[address]

    def fails(kind: Kind, shown: Any) -> Reason:
        return because(kind, address=address, value=spell(shown))

    if not _is_comparable(test, value):
        return fails(Kind.UNKNOWN, value if isinstance(value, str | int | float | None) else type(value).__name__)
    for comparison, operand in test.items() if isinstance(test, dict) else [("is", test)]:
        match comparison:
            case "is" if not _equal(value, operand):
                return fails(Kind.IS, value) if isinstance(value, bool) else fails(Kind.IS_NOT, operand)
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
    sorts = set(map(_sort, _operands(test))) - {None}
    return _sort(value) in sorts if sorts else _sort(value) is not None


def _operands(test: Any) -> list[Any]:
    if not isinstance(test, dict):
        return [test]
    return [*test.get("in", ()), *(operand for comparison, operand in test.items() if comparison not in ("in", "for"))]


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


def spell(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
