"""A form's fields, made from a JSON Schema, and the value that a filled-in form stands for.

What a field shows is what is sent. Only one that the schema lets be left out, and that has no default, may stay blank.
"""

import math
from typing import Any, Literal

import msgspec
from msgspec import Struct

from peis.errors import Invalid
from peis.operate.text import as_json, parse_value
from peis.runtime.redaction import SECRET

Schema = dict[str, Any]
Kind = Literal["text", "number", "boolean", "choice", "json"]

_KINDS: dict[str, Kind] = {"string": "text", "number": "number", "integer": "number", "boolean": "boolean"}
_FIELDS = 50
_DEPTH = 2  # a structure that lies deeper is typed as JSON


class Entry(Struct):
    """One field as the user left it."""

    path: list[str]  # to its place in the value
    label: str
    kind: Kind
    text: str | None  # None if the user chose None
    is_nullable: bool = False
    is_optional: bool = False


class Field(Entry):
    hint: str = ""
    choices: list[tuple[str, str]] = []  # each as JSON, and as it is shown
    bounds: tuple[float | None, float | None] = (None, None)
    is_secret: bool = False


def of_value(label: str, schema: Schema, value: Any) -> list[Field]:
    return _fields([], label, schema, schema, value, is_optional=False)[:_FIELDS]


def of_arguments(schema: Schema) -> list[Field]:
    return _parts([], "", schema, None, None)[:_FIELDS]


def _parts(path: list[str], label: str, schema: Schema, root: Schema | None, value: Any) -> list[Field]:
    fields = []
    for name, each in schema.get("properties", {}).items():
        shown = value.get(name, each.get("default")) if isinstance(value, dict) else each.get("default")
        is_optional = name not in schema.get("required", ()) and shown is None
        fields += _fields([*path, name], f"{label}.{name}".lstrip("."), each, root or each, shown, is_optional)
    return fields


def _fields(path: list[str], label: str, schema: Schema, root: Schema, value: Any, is_optional: bool) -> list[Field]:
    options = [each for each in schema.get("anyOf", [schema]) if each.get("type") != "null"]
    is_nullable = len(options) < len(schema.get("anyOf", ()))
    single = options[0] if len(options) == 1 else {}
    single = root.get("$defs", {}).get(single.get("$ref", "").rpartition("/")[2], single)
    if single.get("properties") and not (is_nullable or is_optional) and len(path) < _DEPTH:
        return _parts(path, label, single, root, value)

    choices = single.get("enum") or ([True, False] if single.get("type") == "boolean" else [])
    kind = _KINDS.get(str(single.get("type")), "json")
    if choices and (kind != "boolean" or is_nullable or value is None):  # a tick box cannot show that it is unknown
        kind = "choice"
    low, high = single.get("minimum"), single.get("maximum")
    bounds = " ".join(f"{word} {bound:g}" for word, bound in (("from", low), ("to", high)) if bound is not None)
    return [
        Field(
            path,
            label,
            kind,
            None if is_nullable and value is None else _spelt(value, kind),
            is_nullable,
            is_optional and not is_nullable,
            hint=bounds or single.get("contentEncoding") or ("JSON" if kind == "json" else ""),
            choices=[(as_json(each).decode(), str(each)) for each in choices],
            bounds=(low, high),
            is_secret=bool(SECRET.search(label)),
        )
    ]


def _spelt(value: Any, kind: Kind) -> str:
    plain = msgspec.json.decode(as_json(value))
    if plain is None:
        return ""
    return str(plain) if kind == "text" else as_json(plain).decode()


def read(entries: list[Entry]) -> Any:
    whole: dict[str, Any] = {}
    for entry in entries:
        if not entry.path:
            return _read(entry)
        part = whole
        for name in entry.path[:-1]:
            part = part.setdefault(name, {})
            if not isinstance(part, dict):
                raise Invalid(f"{entry.label} lies inside another field")
        if entry.text != "" or not entry.is_optional:
            part[entry.path[-1]] = _read(entry)
    return whole


def _read(entry: Entry) -> Any:
    if entry.text is None or entry.kind == "text":
        return entry.text
    if not (typed := entry.text.strip()):
        if entry.is_nullable:
            return None
        advice = ' For empty text type "", and for None type null.' if entry.kind == "json" else ""
        raise Invalid(f"{entry.label} needs a value.{advice}")
    if entry.kind != "number":
        return parse_value(typed)
    try:
        number = int(typed) if typed.lstrip("+-").isdecimal() else float(typed)
        if math.isfinite(number):
            return number
    except (ValueError, OverflowError):
        pass
    raise Invalid(f"{entry.label} must be a finite number, such as 1.5")
