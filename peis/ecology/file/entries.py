"""Reads the entries of an ecology file key by key, so that each mistake gets its own line."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import NoneType, UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

import msgspec
from msgspec import Struct

from peis.ecology.file.source import Place, Source
from peis.errors import Error, Invalid, closest, suggest
from peis.ontology.builtin import BUILTIN
from peis.ontology.functionality import Port, as_property, variable
from peis.runtime.notation import read_port
from peis.runtime.typed import convert

S = TypeVar("S", bound=Struct)

_PORT_LISTS = ("needs", "provides", "want", "forbid")

fields_of = functools.cache(msgspec.structs.fields)


@functools.cache
def _keys_of(kind: type[Struct]) -> tuple[dict[str, msgspec.structs.FieldInfo], list[str], set[str]]:
    """Return the fields by their keys in a file, the keys that are required, and those that take only a list."""
    fields = {each.encode_name: each for each in fields_of(kind)}
    lists = {key for key, each in fields.items() if _is_list(each.type)}
    return fields, [key for key, each in fields.items() if each.required], lists


def _is_list(annotation: Any) -> bool:
    """Tell whether only a list fits, apart from None."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _is_list(parts[0])
    if origin in (Union, UnionType):
        return all(part is NoneType or _is_list(part) for part in parts)
    return origin is list


def with_numbers(when: dict[str, Any] | None) -> dict[str, Any] | None:
    """A threshold that came from the environment is text."""
    for test in (when or {}).values():
        for comparison in ("above", "below") if isinstance(test, dict) else ():
            with suppress(KeyError, Invalid):
                test[comparison] = convert(test[comparison], int | float, "", strict=False)
    return when


def read_each(given: str | dict[str, list[Any]] | None) -> tuple[str, list[str]]:
    """Return the variable of an `each`, and its values if they are listed."""
    if given is None:
        return "", []
    pairs = [(given, [])] if isinstance(given, str) else list(given.items())
    name = pairs[0][0].removeprefix("<").removesuffix(">") if len(pairs) == 1 else ""
    values = list(dict.fromkeys(map(as_property, pairs[0][1]))) if name else []
    if not variable(f"<{name}>") or not (isinstance(given, str) or (values and all(values))):
        raise Invalid("`each` names one variable, as in `each: room`, and may list values: `each: {room: [a, b]}`")
    return name, values


def _check_properties(ports: list[Any]) -> None:
    """The schema would refuse these too, but in words that do not say what to write."""
    for port in ports:
        if isinstance(port, dict) and any(isinstance(value, list | dict | None) for value in port.values()):
            read_port(port)


class Entries:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.ontology = BUILTIN

    @contextmanager
    def at(self, place: Place, subject: str) -> Iterator[None]:
        try:
            yield
        except Error as error:
            self.source.complain(place, f"{subject}{error}")

    def read(self, place: Place, subject: str, data: Any, kind: type[S]) -> S | None:
        fields, required, lists = _keys_of(kind)
        if not isinstance(data, dict):
            self.source.complain(
                place, f"{subject}expected keys such as {', '.join(list(fields)[:3])}, not {data!r:.40}"
            )
            return None
        values = {}
        for key, value in data.items():
            with self.at((*place, key), subject):
                if key not in fields:
                    advice = " A setting goes under `with`." if "with" in fields and not closest(key, fields) else ""
                    raise Invalid(f'unknown key "{key}".{advice}{suggest(key, fields)}')
                if key == "run" and isinstance(value, str):
                    raise Invalid(f"`run` is a list, since no shell reads it: [{', '.join(value.split())}]")
                if key in lists and isinstance(value, str | dict):
                    raise Invalid(f"`{key}` is a list, even of one. Put its value in [ ].")
                if key in _PORT_LISTS and isinstance(value, list):
                    _check_properties(value)
                if value is not None:
                    values[fields[key].name] = convert(value, fields[key].type, f'"{key}"', strict=False)
        for key in (key for key in required if fields[key].name not in values):
            if data.get(key) is None and not closest(key, data.keys() - fields.keys()):
                self.source.complain(place, f'{subject}"{key}" is missing')
            return None
        return kind(**values)

    def ports(self, place: Place, subject: str, entries: list[Any], keyed: bool = True) -> tuple[Port, ...]:
        ports: dict[str, Port] = {}
        for index, entry in enumerate(entries):
            try:  # as `at` would; a generated file has so many ports that its cost shows
                port = read_port(entry)
                self.ontology.check(port.type)
                if ports.setdefault(port.key if keyed else str(port), port) != port and keyed:
                    raise Invalid(f'two different ports are named "{port.key}". Give one a `key`.')
            except Error as error:
                self.source.complain((*place, index), f"{subject}{error}")
        return tuple(ports.values())
