"""Ports in text, as in `Heating(room=hall), Light(room="bath, upstairs")`."""

import re

from peis.errors import Invalid

_QUOTES = {'"': '"', "'": "'", "“": "”", "\u2018": "\u2019", "„": "“"}  # a phone's keyboard types the curly ones
_TYPE = re.compile(r"\s*([^\s(),=\"']+)\s*")
_NAME = re.compile(r"\s*([^(),=]*[^\s(),=])\s*=\s*")
_GAP = re.compile(r"\s*(,[\s,]*)?")


def read_ports(text: str) -> list[tuple[str, dict[str, str]]]:
    """Return the type and the properties of each port in a list that commas separate."""
    ports, at = [], 0
    while True:
        if not (type := _TYPE.match(text, at)):
            raise _expected("a type", text, at)
        properties, at = _properties(text, type.end() + 1) if text.startswith("(", type.end()) else ({}, type.end())
        ports.append((type[1], properties))
        has_comma, at = _gap(text, at)
        if at == len(text):
            return ports
        if not has_comma:
            raise _expected("a comma", text, at)


def quoted(value: str) -> str:
    """Write a property's value so that it is read back as it is."""
    is_plain = value and value == value.strip() and value[0] not in _QUOTES and not re.search("[,()]", value)
    return value if is_plain else '"{}"'.format(value.replace('"', '""'))


def _properties(text: str, at: int) -> tuple[dict[str, str], int]:
    """Read up to the closing bracket, and return the place after it."""
    properties: dict[str, str] = {}
    at = _gap(text, at)[1]
    while not text.startswith(")", at):
        if not (found := _NAME.match(text, at)):
            raise _expected("property=value", text, at)
        name, at = found[1], found.end()
        if name[0] in _QUOTES:
            name = _in_quotes(name, 0)[0]
        if name in properties:
            raise Invalid(f'the property "{name}" is given twice')
        properties[name], at = _in_quotes(text, at) if text[at : at + 1] in _QUOTES else _bare(text, at)
        has_comma, at = _gap(text, at)
        if not (has_comma or text.startswith(")", at)):
            raise _expected('a comma or ")"', text, at)
    return properties, at + 1


def _in_quotes(text: str, at: int) -> tuple[str, int]:
    """Within quotes, a quote is written twice."""
    mark = _QUOTES[text[at]]
    if not (found := re.compile(f"((?:[^{mark}]|{mark}{mark})*+){mark}").match(text, at + 1)):
        raise Invalid(f"the quote before {text[at + 1 :][:30]!r} is not closed")
    return found[1].replace(mark * 2, mark), found.end()


def _bare(text: str, start: int) -> tuple[str, int]:
    """A value may hold brackets in pairs, as `bath (upstairs)` does."""
    depth, end = 0, start
    while end < len(text) and (depth or text[end] not in ",)"):
        depth += {"(": 1, ")": -1}.get(text[end], 0)
        end += 1
    if end == start:
        raise _expected("a value", text, start)
    return text[start:end].strip(), end


def _gap(text: str, at: int) -> tuple[bool, int]:
    found = _GAP.match(text, at)
    assert found
    return bool(found[1]), found.end()


def _expected(what: str, text: str, at: int) -> Invalid:
    rest = text[at:].strip()
    return Invalid(f"expected {what} at {rest[:30]!r}" if rest else f"expected {what} at the end")
