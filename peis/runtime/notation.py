"""Ports as an ecology file, a command or a program writes them."""

import difflib
import functools
import re
from collections.abc import Collection, Mapping
from typing import Any

from peis.errors import Invalid
from peis.ontology.durations import Duration
from peis.ontology.functionality import Port, as_property
from peis.ontology.spelling import read_ports
from peis.runtime.typed import convert

_PORT_FIELDS: dict[str, Any] = {
    **dict.fromkeys(("type", "key"), str),
    **dict.fromkeys(("event", "optional", "feedback", "many", "wait", "command", "writable"), bool),
    **dict.fromkeys(("at_least", "at_most"), int),
    "max_age": Duration,
    "safe": Any,
}

# Every port's options, and those that people bring from elsewhere, each with the option that does that job here.
_OWN = "event optional feedback max_age at_least at_most wait safe writable many command or_frame"
_OPTIONS = {name: name for name in _OWN.split()} | {
    **dict.fromkeys(("maximum_age", "timeout", "stale", "ttl"), "max_age"),
    **dict.fromkeys(("multiple", "multi", "all"), "many"),
    **dict.fromkeys(("settable", "read_only"), "writable"),
    **dict.fromkeys(("safe_value", "safe_state", "fail_safe"), "safe"),
    **dict.fromkeys(("required", "is_optional"), "optional"),
    "is_event": "event",
    **{name: name for name in ("default", "saved", "lossy", "qos", "queue_size")},
}
_ELSEWHERE = {
    "many": "For every source that fits, use peis.Inputs or peis.Commands.",
    "command": "To command a device, use peis.Command.",
    "event": "An output says whether it sends events, and an input takes either kind.",
    **dict.fromkeys(("at_least", "at_most"), "It is for peis.Inputs and peis.Commands."),
    "wait": "It is for peis.Inputs.",
    "or_frame": "It is for peis.Input.",
    "safe": "It is for peis.Command and peis.Commands.",
    "writable": "It is for peis.Output.",
    "optional": "It is for peis.Input. On peis.Inputs and peis.Commands, write at_least=0.",
    **dict.fromkeys(("max_age", "feedback"), "It is for peis.Input and peis.Inputs."),
    **dict.fromkeys(("default", "saved"), "It is for peis.Writable."),
}


def read_properties(given: Mapping[str, Any], options: Collection[str], what: str = "key") -> dict[str, str]:
    """Read what is left of a port once its own options are taken out.

    As a property, a misspelt `max_age` would silently guard nothing, so whatever looks like an option is refused.
    """
    for name in given:
        if meant := _option_like(str(name)):
            elsewhere = _ELSEWHERE.get(meant, "If it is a property, give it another name.")
            advice = f'Did you mean "{meant}"?' if meant in options else f"This port has no such option. {elsewhere}"
            raise Invalid(f'unknown {what} "{name}". {advice}')
    return {name: as_property(value) for name, value in given.items()}


@functools.lru_cache(1024)
def _option_like(name: str) -> str | None:
    """Return the option that a name is, but for its case, its separators, a unit or one slip of the finger."""
    word = re.sub(r"[\W_]", "", re.sub(r"_(s|ms|secs?|seconds)$", "", name.lower()))
    for spelling, option in _OPTIONS.items():
        known = spelling.replace("_", "")
        if word == known:
            return option
        # Short words are too close to plain ones: `same` is no slip for `safe`, nor `vent` for `event`.
        may_slip = spelling == option and len(known) > 4 and word[:1] == known[0] and abs(len(word) - len(known)) < 2
        if may_slip and difflib.SequenceMatcher(None, word, known).ratio() >= 0.8:
            return option
    return None


def read_port(given: Any) -> Port:
    """Read `Type` or `{type: Type, key: name, property: value}`."""
    if isinstance(given, str):
        return Port(given, given)
    if not isinstance(given, dict):
        raise Invalid(f"a port is a type or {{type: ...}}, not {given!r}")
    if "type" not in given:
        raise Invalid(f"the port {given} has no `type`")
    fields = {n: convert(given[n], kind, f'"{n}"', strict=False) for n, kind in _PORT_FIELDS.items() if n in given}
    properties = read_properties({n: value for n, value in given.items() if n not in _PORT_FIELDS}, _PORT_FIELDS)
    for name in properties:
        if isinstance(given[name], list) and given[name]:
            ports = ", ".join(f"{{type: {fields['type']}, {name}: {each}}}" for each in given[name][:2])
            raise Invalid(f'the property "{name}" takes one value. List a port for each, as in [{ports}]')
        if not isinstance(given[name], str | int | float):
            raise Invalid(f'the property "{name}" must be text or a number, not {given[name]!r}')
    if fields.get("many") and (fields.get("optional") or fields.get("at_least") == 0):
        fields |= {"optional": True, "at_least": 0}
    return Port(**{"key": fields["type"], **fields}, properties=properties)


def parse_wants(text: str) -> list[Port]:
    """Read `Type` or `Type(property=value, ...)`, or several that commas separate. A value may be in quotes."""
    try:
        ports = read_ports(text)
    except Invalid as error:
        raise Invalid(f'write a want as Type or Type(property=value), not "{text[:200]}": {error}') from None
    for name in (name for _, properties in ports for name in properties):
        if meant := _option_like(name):
            advice = "Give it in an ecology file: {type: ..., max_age: 5}." if meant == "max_age" else "Leave it out."
            raise Invalid(f'"{name}" is an option of a port, and a want in text has only properties. {advice}')
    return [Port(type, type, properties) for type, properties in ports]


def parse_want(text: str) -> Port:
    want, *others = parse_wants(text)
    if others:
        raise Invalid(f'"{text}" is several wants. Write each as an item of its own.')
    return want
