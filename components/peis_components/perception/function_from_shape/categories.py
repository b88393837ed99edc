"""Categories as data: trees of functional requirements, whose leaves are limits on primitives."""

import difflib
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import Any

from ruamel.yaml import YAML

from peis_components.perception.function_from_shape.parts import PRIMITIVES

_SLACK = 0.2  # the share of a limit over which a measure goes from 0.5 to 0 or 1
_DEEPEST = 5  # levels of `either`


@dataclass(frozen=True)
class Limit:
    primitive: str
    low: float | None
    high: float | None

    def measure(self, value: float) -> float:
        """Return 0.5 at a limit, and 1 well inside."""
        margins = [value / self.low - 1 if self.low else math.inf, 1 - value / self.high if self.high else math.inf]
        return min(1.0, max(0.0, 0.5 + min(margins) / (2 * _SLACK)))


@dataclass(frozen=True)
class Either:
    ways: dict[str, tuple["Limit | Either", ...]]


@dataclass(frozen=True)
class Requirement:
    name: str  # which labels the part that meets it
    part: str
    limits: tuple[Limit | Either, ...] = ()
    of: str | None = None  # the requirement whose surface a back belongs to
    count: int = 1
    bears: float | None = None  # kilograms, which only a trial can confirm


@dataclass(frozen=True)
class Category:
    name: str
    needs: dict[str, Requirement]
    act: str | None = None
    kind_of: str | None = None


def categories(own: Mapping[str, Any] | None = None) -> dict[str, Category]:
    """Return those that ship, and a user's. One of the same name replaces ours. Raises `ValueError` for a wrong one."""
    own = _mapping({} if own is None else own, "categories")
    written = own | _shipped() | own  # among equal measures the first names a thing, so a user's come first
    return {name: _category(name, written, ()) for name in written}


@cache
def _shipped() -> dict[str, Any]:
    return dict(YAML(typ="safe").load(files(__package__).joinpath("categories.yaml").read_text("utf-8")))


def _category(name: str, written: dict[str, Any], children: tuple[str, ...]) -> Category:
    where = f'category "{name}"'
    if name in children:
        raise ValueError(f"{where} is a kind of itself")
    entry = _mapping(written[name], where, ("needs", "kind_of", "act"))
    parent = Category("", {})
    if "kind_of" in entry:
        parent = _category(_one_of(entry["kind_of"], written, where, "category"), written, (*children, name))
    needs = dict(parent.needs)
    for label, need in _mapping(entry.get("needs", {}), f"{where}, needs").items():
        needs[label] = _requirement(label, need, needs, f'{where}, requirement "{label}"')
    if not needs:
        raise ValueError(f"{where} requires nothing. Give it `needs`, or `kind_of`.")
    act = entry.get("act", parent.act)
    if not isinstance(act, str | None):
        raise ValueError(f"{where}: act must be a name, such as Sitting, not {act!r}")
    return Category(name, needs, act, entry.get("kind_of"))


def _requirement(name: str, given: Any, earlier: dict[str, Requirement], where: str) -> Requirement:
    """One that the parent has too keeps the parent's limits, and gains the new ones."""
    entry, inherited = _mapping(given, where), earlier.get(name)
    if not inherited and "part" not in entry:
        raise ValueError(f"{where} must say which `part` meets it: {', '.join(PRIMITIVES)}")
    need = inherited or Requirement(name, _one_of(entry["part"], PRIMITIVES, where, "part"))
    if entry.get("part", need.part) != need.part:
        raise ValueError(f"{where}: its part is a {need.part} in the category that this is a kind of")
    own_keys = {"surface": ("count", "bears"), "back": ("of",), "hollow": ("count",)}[need.part]
    _mapping(entry, where, ("part", "either", *own_keys, *PRIMITIVES[need.part]))
    of, count, bears = entry.get("of", need.of), entry.get("count", need.count), entry.get("bears", need.bears)
    seats = [each.name for each in earlier.values() if each.part == "surface" and each.count == 1]
    if need.part == "back" and of not in seats:
        raise ValueError(f"{where}: `of` must name an earlier requirement for one surface, not {of!r}")
    if type(count) is not int or count < 1:
        raise ValueError(f"{where}: count must be a whole number from 1, not {count!r}")
    if count > 1 and any(each.of == name for each in earlier.values()):
        raise ValueError(f"{where}: a surface that has a back cannot have a count")
    limits = _limits({key: entry[key] for key in entry if key not in ("part", *own_keys)}, need.part, where, 0)
    bears = None if bears is None else _positive(bears, f"{where}, bears")
    return replace(need, limits=need.limits + limits, of=of, count=count, bears=bears)


def _limits(given: Any, part: str, where: str, depth: int) -> tuple[Limit | Either, ...]:
    limits: list[Limit | Either] = []
    for key, value in _mapping(given, where, ("either", *PRIMITIVES[part])).items():
        if key != "either":
            limits.append(_limit(key, value, part, f"{where}, {key}"))
            continue
        ways = _mapping(value, f"{where}, either")
        if len(ways) < 2 or depth == _DEEPEST:
            raise ValueError(f"{where}: `either` takes two or more named ways, and nests {_DEEPEST} deep at most")
        limits.append(Either({way: _limits(ways[way], part, f'{where}, way "{way}"', depth + 1) for way in ways}))
    return tuple(limits)


def _limit(primitive: str, given: Any, part: str, where: str) -> Limit:
    if not given or not isinstance(given, Mapping):
        raise ValueError(f"{where} must be a range, such as {{min: 0.3, max: 0.5}}, not {given!r}")
    ends = {key: _positive(end, f"{where}, {key}") for key, end in _mapping(given, where, ("min", "max")).items()}
    if ends.get("min", 0) >= ends.get("max", math.inf):
        raise ValueError(f"{where}: min must be less than max")
    if not PRIMITIVES[part][primitive] and max(ends.values()) > 1:
        raise ValueError(f"{where} is a share, from 0 to 1, not {max(ends.values()):g}")
    return Limit(primitive, ends.get("min"), ends.get("max"))


def _positive(given: Any, where: str) -> float:
    if isinstance(given, bool) or not isinstance(given, int | float) or not 0 < given < math.inf:
        raise ValueError(f"{where} must be a number above 0, with no unit, not {given!r}")
    return float(given)


def _mapping(given: Any, where: str, keys: Collection[str] | None = None) -> dict[str, Any]:
    if not isinstance(given, Mapping) or not all(isinstance(key, str) for key in given):
        raise ValueError(f"{where} must be a mapping with names as its keys, not {given!r}")
    if keys is not None:
        for key in given:
            _one_of(key, keys, where, "key")
    return dict(given)


def _one_of(given: Any, choices: Collection[str], where: str, noun: str) -> str:
    if isinstance(given, str) and given in choices:
        return given
    close = difflib.get_close_matches(str(given), choices, 1)
    advice = f'Did you mean "{close[0]}"?' if close else f"The choices are {', '.join(choices)}."
    raise ValueError(f'{where}: unknown {noun} "{given}". {advice}')
