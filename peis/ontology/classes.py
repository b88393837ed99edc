"""Types that a dataclass or a `msgspec.Struct` declares: the class gives the name, and its fields the shape."""

import dataclasses
import functools

from msgspec import Struct, inspect

from peis.errors import Invalid
from peis.ontology.types import Shape, Type

_WORDS = {
    "number": (inspect.IntType, inspect.FloatType),
    "boolean": (inspect.BoolType,),
    "text": (inspect.StrType,),
    "list": (inspect.CollectionType, inspect.TupleType, inspect.NamedTupleType),
}


def declares_a_type(cls: object) -> bool:
    return isinstance(cls, type) and cls is not Struct and (issubclass(cls, Struct) or dataclasses.is_dataclass(cls))


@functools.lru_cache(1024)
def types_of(cls: type) -> dict[str, Type]:
    """Return the type of a class, and of the classes that it derives from, which are its ancestors."""
    parent = next(filter(declares_a_type, cls.__bases__), None)
    ancestors = types_of(parent) if parent else {}
    is_child = parent and parent.__name__ != cls.__name__
    own = Type(parent.__name__ if parent and is_child else None, _shape(cls))
    return ancestors | {cls.__name__: own}


def mismatch(given: Shape, needed: Shape) -> str | None:
    """Say why values of one shape cannot be read as another, if that is certain."""
    if "any" in (given, needed) or given == needed:
        return None
    if isinstance(given, str) or isinstance(needed, str):
        return f"it gives {_spelled(given)}, not {_spelled(needed)}"
    for field, word in needed.items():
        name = field.removesuffix("?")
        found = given.get(name) or given.get(f"{name}?")
        if found is None and name == field:
            return f'it has no field "{name}"'
        if found and found != word and "any" not in (found, word):
            return f'its field "{name}" is of the shape {found}, not {word}'
    return None


def _spelled(shape: Shape) -> str:
    return f"the shape {shape}" if isinstance(shape, str) else f"the fields {', '.join(shape)}"


def _shape(cls: type) -> Shape:
    try:
        described = inspect.type_info(cls)
    except (TypeError, NameError) as error:
        raise Invalid(f"{cls.__name__} cannot be a port's type: {error}") from None
    assert isinstance(described, inspect.StructType | inspect.DataclassType)
    if isinstance(described, inspect.StructType) and described.array_like:
        return "list"
    shape = {}
    for field in described.fields:
        choices = _choices(field.type)
        present = [each for each in choices if not isinstance(each, inspect.NoneType)]
        words = set(map(_word, present))
        may_be_null = len(present) < len(choices) or isinstance(field.type, inspect.AnyType)
        mark = "?" if may_be_null or not field.required else ""
        shape[field.encode_name + mark] = words.pop() if len(words) == 1 else "any"
    return shape


def _choices(annotation: inspect.Type) -> list[inspect.Type]:
    if isinstance(annotation, inspect.Metadata):
        return _choices(annotation.type)
    if isinstance(annotation, inspect.UnionType):
        return [choice for each in annotation.types for choice in _choices(each)]
    return [annotation]


def _word(annotation: inspect.Type) -> str:
    if isinstance(annotation, inspect.CustomType) and annotation.cls.__name__ == "ndarray":
        return "array"
    return next((word for word, kinds in _WORDS.items() if isinstance(annotation, kinds)), "any")
