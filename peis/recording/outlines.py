"""JSON Schemas that viewers accept: each field has one plain type, and a field that cannot have one is left out."""

from typing import Any

from peis.ontology.types import Shape

# A JSON Schema's type; a list of one, for an array of those; fields by name; or None, for anything.
Outline = str | list[str] | dict[str, "Outline"] | None

_DECLARED = {"number": "number", "boolean": "boolean", "text": "string"}
_PLAIN = {int: "number", float: "number", bool: "boolean", str: "string"}
_DEPTH = 4
_FIELDS = 100  # a dict with more is a table, whose keys come and go


def outline_of(shape: Shape, example: Any, depth: int = _DEPTH) -> Outline:
    """Go by a type's shape, and by an example where that leaves it open: a viewer plots only the fields it knows."""
    if isinstance(shape, str) and shape in _DECLARED:
        return _DECLARED[shape]
    if isinstance(shape, dict) or (isinstance(example, dict) and depth and len(example) <= _FIELDS):
        given = example if isinstance(example, dict) else {}
        shapes = {name: "any" for name in given if isinstance(name, str) and not name.startswith("$")}
        shapes |= {name.removesuffix("?"): kind for name, kind in shape.items()} if isinstance(shape, dict) else {}
        fields = {name: outline_of(kind, given.get(name), depth - 1) for name, kind in shapes.items()}
        return {name: outline for name, outline in fields.items() if outline} or None
    if isinstance(example, list) and example and type(example[0]) in _PLAIN:
        return [_PLAIN[type(example[0])]]
    return _PLAIN.get(type(example))


def fits(value: Any, outline: Outline) -> bool:
    """Tell whether a value, as it is spelt in JSON, is valid under an outline's schema."""
    if isinstance(outline, str):
        return _PLAIN.get(type(value)) == outline
    if isinstance(outline, list):
        return isinstance(value, list) and all(_PLAIN.get(each) == outline[0] for each in set(map(type, value)))
    if isinstance(outline, dict):
        return isinstance(value, dict) and all(fits(value[name], outline[name]) for name in outline if name in value)
    return True


def json_schema(type: str, outline: Outline, unit: str | None) -> dict[str, Any]:
    properties = {
        "kind": {"type": "string", "enum": ["state", "event", "deleted"]},
        "missed": {"type": "integer"},
        "steady": {"type": "boolean"},
    }
    if outline:
        properties["value"] = _schema(outline) | ({"description": f"in {unit}"} if unit else {})
    return {"title": type, "type": "object", "properties": properties, "required": ["kind"]}


def _schema(outline: Outline) -> dict[str, Any]:
    if isinstance(outline, dict):
        return {"type": "object", "properties": {name: _schema(each) for name, each in outline.items()}}
    if isinstance(outline, list):
        return {"type": "array", "items": {"type": outline[0]}}
    return {"type": outline}
