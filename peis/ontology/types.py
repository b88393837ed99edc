"""The tree of types. A type fixes the shape and unit of its values."""

import functools
import numbers
from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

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
    """Three layers of types: the core's, those that plug-ins register, and over both, those that files add."""

    def __init__(self, core: Mapping[str, Type], registered: Callable[[], Mapping[str, Type]] = dict) -> None:
        self._core = core
        self._registered = registered  # slow at first, so it is asked last
        self.added: dict[str, Type] = {}
        self._lineages: dict[str, tuple[str, ...]] = {}

    @functools.cached_property
    def types(self) -> dict[str, Type]:
        names = [*self._core, *self._registered(), *self.added]
        return {name: type for name in names if (type := self._find(name))}

    def extended(self, types: Mapping[str, Type]) -> "Ontology":
        """Add types. One that repeats a name replaces it, so a new built-in type breaks no file."""
        ontology = Ontology(self._core, self._registered)
        ontology.added = self.added | {name: _replacing(self.added.get(name), new) for name, new in types.items()}
        return ontology

    def unknown(self, types: Mapping[str, Type]) -> dict[str, Type]:
        """Return those of some types whose names are new."""
        return {name: type for name, type in types.items() if not self._find(name)}

    def with_classes(self, types: Mapping[str, Type]) -> "Ontology":
        """Add the types that classes declare. A name that is known keeps its meaning, as others rely on that."""
        new = self.unknown(types)
        return self.extended(new) if new else self

    def check(self, name: str) -> None:
        if not self._find(name):
            if "(" in name:  # as peis prints a port, and as `--want` takes one
                raise Invalid(f'"{name}" is no type. Give its properties beside it, as in {{type: Light, room: hall}}.')
            advice = " `peis types` lists the built-in ones. Declare one of your own under `types:`."
            raise Invalid(f'unknown type "{name}".{suggest(name, self.types) or advice}')

    def check_definition(self, name: str) -> None:
        """Check a type's parent, unit and shape."""
        type = self._definitions(name)[0]
        if type.parent:
            self.check(type.parent)
            if self.is_a(type.parent, name):
                raise Invalid(f"it descends from itself: {' -> '.join([*self.lineage(name), name])}")
            if type.unit and (inherited := self.unit(type.parent)) not in (None, type.unit):
                raise Invalid(f"it stands in for a {type.parent}, so its unit must be {inherited}")
        for shape in type.shape.values() if isinstance(type.shape, dict) else filter(None, [type.shape]):
            if shape not in SHAPES:
                raise Invalid(f'unknown shape "{shape}".{suggest(shape, SHAPES)}')

    def check_value(self, name: str, value: Any) -> None:
        if problem := misfit(value, self.shape(name)):
            raise Invalid(f"a {name} {problem}")

    def lineage(self, name: str) -> tuple[str, ...]:
        """Return the type and its ancestors, nearest first. An unknown type stands alone."""
        if name not in self._lineages:
            line = {name: None}
            current = self._find(name)
            while current and current.parent and current.parent not in line:
                line[current.parent] = None
                current = self._find(current.parent)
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
        return [type for each in self.lineage(name) if (type := self._find(each))]

    def _find(self, name: str) -> Type | None:
        added = self.added.get(name)
        if added and added.parent:
            return added
        beneath = self._core.get(name) or self._registered().get(name)
        return _replacing(beneath, added) if added else beneath


def _replacing(old: Type | None, new: Type) -> Type:
    """A type that names no parent keeps the place in the tree of the one that it replaces."""
    return replace(new, parent=old.parent) if old and not new.parent else new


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
