"""The tree of types. A type fixes the shape and unit of its values."""

import numbers
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from peis.errors import Invalid, suggest
from peis.ontology import units

# A word, or fields by name; a name that ends in ? may be left out.
Shape = str | dict[str, str]
SHAPES = ("number", "boolean", "text", "list", "array", "any")


class Type(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    parent: str | None = None
    shape: Shape | None = None  # left out, it is the parent's
    unit: str | None = None
    about: str = ""


class Ontology:
    def __init__(self, types: Mapping[str, Type]) -> None:
        self.types = dict(types)
        self._lineages: dict[str, tuple[str, ...]] = {}

    def extended(self, types: Mapping[str, Type]) -> "Ontology":
        """Add types. One that repeats a name replaces it, so a new built-in type breaks no file."""
        merged = dict(self.types)
        for name, new in types.items():
            inherited = self.types[name].parent if name in self.types else None
            merged[name] = Type(new.parent or inherited, new.shape, new.unit, new.about)
        return Ontology(merged)

    def check(self, name: str) -> None:
        if name not in self.types:
            raise Invalid(f'unknown type "{name}".{suggest(name, self.types) or " Declare it under `types:`."}')

    def check_value(self, name: str, value: Any) -> None:
        if problem := misfit(value, self.shape(name)):
            raise Invalid(f"a {name} {problem}")

    def lineage(self, name: str) -> tuple[str, ...]:
        """Return the type and its ancestors, nearest first. An unknown type stands alone."""
        if name not in self._lineages:
            line = {name: None}
            current = self.types.get(name)
            while current and current.parent and current.parent not in line:
                line[current.parent] = None
                current = self.types.get(current.parent)
            self._lineages[name] = tuple(line)
        return self._lineages[name]

    def is_a(self, name: str, ancestor: str) -> bool:
        return ancestor in self.lineage(name)

    def moves(self, name: str) -> bool:
        return self.is_a(name, "MotionCommand")

    def unit(self, name: str) -> str | None:
        return next((each.unit for each in self._definitions(name) if each.unit), None)

    def in_unit_of(self, name: str, value: float, unit: str) -> float:
        """Convert a number, such as 68 in °F, to a type's unit."""
        return units.convert(value, unit, self.unit(name))

    def shape(self, name: str) -> Shape:
        return next((each.shape for each in self._definitions(name) if each.shape), "any")

    def _definitions(self, name: str) -> list[Type]:
        return [self.types[each] for each in self.lineage(name) if each in self.types]


def misfit(value: Any, shape: Shape) -> str | None:
    """Say how a value differs from a shape, if it does."""
    if isinstance(shape, str):
        return None if _is(value, shape) else f"must be {_article(shape)}, not {value!r:.60}"
    for field, kind in shape.items():
        name = field.removesuffix("?")
        part = value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)
        if part is None and name == field:
            return f"must have the fields {', '.join(shape)}, and {value!r:.60} has no {name}"
        if part is not None and not _is(part, kind):
            return f"must have {_article(kind)} as {name}, not {part!r:.60}"
    return None


def _is(value: Any, shape: str) -> bool:
    match shape:
        case "number":
            return isinstance(value, numbers.Real) and not isinstance(value, bool)
        case "boolean":
            return isinstance(value, bool) or (getattr(value, "dtype", None) == "bool" and value.ndim == 0)
        case "text":
            return isinstance(value, str)
        case "list":
            return isinstance(value, list | tuple)
        case "array":
            return getattr(value, "ndim", 0) > 0
    return True


def _article(shape: str) -> str:
    return {"boolean": "true or false", "text": "text", "array": "a numpy array"}.get(shape, f"a {shape}")
