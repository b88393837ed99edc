"""How well the parts of a shape meet a category. "And" takes the least measure, and "either" the greatest."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from peis_components.perception.cloud import Array
from peis_components.perception.function_from_shape.backs import backs
from peis_components.perception.function_from_shape.categories import Category, Either, Limit, Requirement
from peis_components.perception.function_from_shape.hollows import hollows
from peis_components.perception.function_from_shape.parts import PRIMITIVES, Part, Segmentation
from peis_components.perception.function_from_shape.space import Space
from peis_components.perception.function_from_shape.surfaces import Surface, surfaces

SERVES = 0.5  # the measure from which a thing serves
_WORST = 1.5


@dataclass(frozen=True)
class Check:
    """One limit, tried on one part. It has no limit if there is no such part."""

    requirement: Requirement
    measure: float
    limit: Limit | None = None
    value: float | None = None  # None is unknown, which fails nothing

    @property
    def miss(self) -> float:
        """How badly it fails, as the logarithm of a ratio. Measures of 0 are all alike, and these are not."""
        if self.measure >= SERVES:
            return 0
        if self.limit is None or not self.value or self.value < 0:
            return _WORST
        ends = (each for each in (self.limit.low, self.limit.high) if each)
        return min(_WORST, *(abs(math.log(self.value / each)) for each in ends))

    def __str__(self) -> str:
        need, limit = self.requirement, self.limit
        if limit is None:
            lack = f"no {need.part}" if need.count == 1 else f"fewer than {need.count} {need.part}s"
            return f"{need.name}: it has {lack}"
        if self.value is None:
            return f"{need.name}: its {limit.primitive} is unknown"
        ends = [f"{word} {end:g}" for word, end in (("at least", limit.low), ("at most", limit.high)) if end]
        value = f"{round(self.value, 3):.3g} {PRIMITIVES[need.part][limit.primitive]}".strip()
        return f"{need.name}: its {limit.primitive} is {value}, and should be {' and '.join(ends)}"


@dataclass
class Verdict:
    """How well a thing serves as one category."""

    category: Category
    checks: list[Check]
    parts: dict[str, list[Part]]  # by the requirement that they meet, or come nearest to
    segmentation: Segmentation
    turn: Array | None = None  # the rotation that it needs first, if any. Parts are then where that puts them.

    def __repr__(self) -> str:
        turned = "" if self.turn is None else ", once turned"
        return f"<{self.category.name} {self.measure:.2f}{turned}{f'; {self.failed}' if self.failed else ''}>"

    @property
    def measure(self) -> float:
        return float(min(each.measure for each in self.checks))

    @property
    def serves(self) -> bool:
        return self.measure >= SERVES

    @property
    def failed(self) -> Check | None:
        """The first requirement that it fails, by its worst check."""
        failures = [each for each in self.checks if each.measure < SERVES]
        first = [each for each in failures if each.requirement is failures[0].requirement]
        return max(first, key=lambda each: each.miss, default=None)

    @property
    def unknown(self) -> list[Check]:
        return [each for each in self.checks if each.limit and each.value is None]

    @property
    def front(self) -> float | None:
        """The direction in which it faces its user, in radians anticlockwise from x."""
        fronts = [parts[0].front for parts in self.parts.values() if parts[0].front is not None]
        return math.remainder(fronts[-1], math.tau) if fronts and self.serves else None


class Segmented:
    """A shape under one segmentation. Each kind of part is looked for once, when a requirement first asks for it."""

    def __init__(self, space: Space, segmentation: Segmentation) -> None:
        self._space, self._segmentation = space, segmentation
        self._found: dict[object, list[Part]] = {}

    def verdict(self, category: Category) -> Verdict:
        verdict = Verdict(category, [], {}, self._segmentation)
        for need in category.needs.values():
            if need.of is None:
                checks, parts = self._met(need, category, None)
                verdict.checks += checks
                verdict.parts |= parts
        return verdict

    def _met(
        self, need: Requirement, category: Category, seat: Part | None
    ) -> tuple[list[Check], dict[str, list[Part]]]:
        """Choose the parts that best meet a requirement, together with the requirements that hang on it."""
        tried = []
        for part in self._candidates(need.part, seat):
            checks, parts = [Check(need, 1), *_checked(need, need.limits, part)], {need.name: [part]}
            is_possible = _merit(checks)[0] > 0  # the search for a back is led by where there is a seat
            for dependant in category.needs.values():
                if dependant.of == need.name and is_possible:
                    more_checks, more_parts = self._met(dependant, category, part)
                    checks, parts = checks + more_checks, parts | more_parts
            tried.append((checks, parts, is_possible))
        if len(tried) < need.count:
            return [Check(need, 0)], {}
        best = sorted(tried, key=lambda each: (each[2], _merit(each[0])), reverse=True)[: need.count]
        own = [parts[need.name][0] for _, parts, _ in best]
        return best[-1][0], best[0][1] | {need.name: own}

    def _candidates(self, kind: str, seat: Part | None) -> list[Part]:
        key = seat or kind
        if key not in self._found:
            if isinstance(seat, Surface):
                self._found[key] = backs(self._space, seat)
            else:
                find = surfaces if kind == "surface" else hollows
                self._found[key] = list(find(self._space, self._segmentation))
        return self._found[key]


def _checked(need: Requirement, limits: Iterable[Limit | Either], part: Part) -> list[Check]:
    checks = []
    for limit in limits:
        if isinstance(limit, Either):
            checks += max((_checked(need, way, part) for way in limit.ways.values()), key=_merit)
        else:
            value = part.measurements[limit.primitive]
            checks.append(Check(need, 1 if value is None else limit.measure(value), limit, value))
    return checks


def _merit(checks: list[Check]) -> tuple[float, float]:
    """Among equals, and so among failures, the nearest miss is the one to explain."""
    return min((each.measure for each in checks), default=1), -sum(each.miss for each in checks)
