"""Ports as an ecology file, a command or a program writes them."""

import difflib
import re
from typing import Any

from peis.errors import Invalid
from peis.ontology.functionality import Port, as_property
from peis.runtime.typed import convert

_PORT_FIELDS = {"type": str, "key": str, "event": bool, "optional": bool, "feedback": bool, "max_age": float}


def read_port(given: Any) -> Port:
    """Read `Type` or `{type: Type, key: name, property: value}`."""
    if isinstance(given, str):
        return Port(given, given)
    if not isinstance(given, dict):
        raise Invalid(f"a port is a type or {{type: ...}}, not {given!r}")
    if "type" not in given:
        raise Invalid(f"the port {given} has no `type`")
    fields = {n: convert(given[n], kind, f'"{n}"', strict=False) for n, kind in _PORT_FIELDS.items() if n in given}
    properties = {}
    for name in (name for name in given if name not in _PORT_FIELDS):
        # As a property, a misspelt max_age would silently guard nothing.
        if meant := difflib.get_close_matches(name.lower(), ["max_age", "optional", "feedback", "event"], cutoff=0.85):
            raise Invalid(f'unknown key "{name}". Did you mean "{meant[0]}"?')
        if not isinstance(given[name], str | int | float):
            raise Invalid(f'the property "{name}" must be text or a number, not {given[name]!r}')
        properties[name] = as_property(given[name])
    return Port(**{"key": fields["type"], **fields}, properties=properties)


def parse_want(text: str) -> Port:
    """Read `Type` or `Type(property=value, ...)`."""
    found = re.fullmatch(r"\s*([^\s()]+)\s*(?:\((.*)\))?\s*", text)
    pairs = [each.partition("=") for each in ((found and found[2]) or "").split(",") if each.strip()]
    if not (found and all(equals for _, equals, _ in pairs)):
        raise Invalid(f'write a want as Type or Type(property=value), not "{text}"')
    return Port(found[1], found[1], {name.strip(): value.strip() for name, _, value in pairs})
