"""Reads the file in which a user describes a flat, and finds each mistake in its keys and values."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_type_hints

import msgspec
from msgspec import Meta, Struct
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode

import peis

_Metres = Annotated[float, Meta(ge=-1000, le=1000)]
_Length = Annotated[float, Meta(ge=0.01, le=10)]
_Level = Annotated[int, Meta(ge=0, le=255)]
_Degrees = Annotated[float, Meta(ge=-360, le=360)]
_Seconds = Annotated[float, Meta(gt=0, le=1e6)]
_Point = tuple[_Metres, _Metres]
_Colour = tuple[_Level, _Level, _Level]
Rectangle = tuple[_Point, _Point]  # two opposite corners

_NAME = re.compile(r"\w[\w -]*")
_HINTS = {
    "at": "Write [x, y] in metres.",
    "corners": "Write two corners, as in [[0, 0], [1.5, 0.8]].",
    "size": "Write [length, breadth, height] in metres.",
    "colour": "Write [red, green, blue], each from 0 to 255.",
    "shape": "Write box or cylinder.",
    "shut": "Write true or false.",
    "markers": "Write a front and a rear colour, as in [[230, 30, 30], [30, 60, 230]].",
    **dict.fromkeys(("width", "height", "underside", "radius"), "Lengths are in metres."),
    **dict.fromkeys(("motion", "contact", "room"), "Write one name, in quotes if it is a number."),
}


class DoorEntry(Struct):
    at: _Point
    width: Annotated[float, Meta(ge=0.2, le=20)] = 0.9
    shut: bool = False


class FurnitureEntry(Struct):
    corners: Rectangle
    height: _Length = 0.8
    underside: Annotated[float, Meta(ge=0)] = 0
    colour: _Colour = (125, 110, 100)


class ThingEntry(Struct):
    at: _Point
    size: tuple[_Length, _Length, _Length]
    shape: Literal["box", "cylinder"] = "box"
    colour: _Colour = (170, 125, 80)
    heading: _Degrees = 0
    weight: Annotated[float, Meta(ge=0.01, le=1000)] | None = None


class RobotEntry(Struct):
    at: _Point
    heading: _Degrees = 0
    radius: Annotated[float, Meta(ge=0.1, le=0.6)] = 0.16
    height: Annotated[float, Meta(ge=0.09, le=2)] = 0.09
    force: Annotated[float, Meta(ge=10, le=300)] = 20
    markers: tuple[_Colour, _Colour] | None = None


class SensorEntry(Struct):
    motion: str | None = None  # in this room
    contact: str | None = None  # on this door or thing
    hold: _Seconds = 5


class Stay(Struct):
    room: str | None  # None for out of the flat
    seconds: _Seconds


@dataclass
class Sections:
    rooms: dict[str, Rectangle] = field(default_factory=dict)
    walls: dict[str, Rectangle] = field(default_factory=dict)
    doors: dict[str, DoorEntry] = field(default_factory=dict)
    furniture: dict[str, FurnitureEntry] = field(default_factory=dict)
    things: dict[str, ThingEntry] = field(default_factory=dict)
    robots: dict[str, RobotEntry] = field(default_factory=dict)
    sensors: dict[str, SensorEntry] = field(default_factory=dict)
    resident: dict[str, Stay] = field(default_factory=dict)


_KINDS = {name: get_args(hint)[1] for name, hint in get_type_hints(Sections, include_extras=True).items()}


class FlatFile:
    def __init__(self, path: Path) -> None:
        self.sections = Sections()
        self._path = path
        self._lines: dict[tuple[str, ...], int] = {}
        self._problems: list[tuple[int, str]] = []
        data = self._load()
        for section, entries in data.items():
            with self.at(str(section)):
                self._read_section(str(section), entries)
        if not data.get("rooms") and not self._problems:
            self._problems.append((1, "a flat needs `rooms`, as in rooms: {hall: [[0, 0], [3, 4]]}"))
        self.raise_problems()

    @contextmanager
    def at(self, *place: str) -> Iterator[None]:
        """Take `peis.Invalid` for a mistake in this section or entry, and go on."""
        try:
            yield
        except peis.Invalid as error:
            line = self._lines.get(place) or self._lines.get(place[:1], 1)  # a merged key has no line of its own
            self._problems.append((line, ": ".join([*place, str(error)])))

    def raise_problems(self) -> None:
        if self._problems:
            lines = [f"{self._path.name}:{line}: {problem}" for line, problem in sorted(self._problems)]
            raise peis.Invalid("\n  ".join(lines))

    def _load(self) -> Any:
        yaml = YAML(typ="safe", pure=True)
        try:
            root = yaml.compose(self._path.read_bytes())
            if not isinstance(root, MappingNode):
                raise peis.Invalid(f"{self._path.name}:1: expected keys such as rooms, doors and robots")
            self._note_names(root)
            return yaml.constructor.construct_document(root)
        except OSError as error:
            raise peis.Invalid(f"{self._path}: {error.strerror}") from None
        except MarkedYAMLError as error:
            line = (error.problem_mark or error.context_mark).line + 1
            hint = ". Indent with spaces, not tabs." if "'\\t'" in error.problem else ""
            raise peis.Invalid(f"{self._path.name}:{line}: this is not valid YAML: {error.problem}{hint}") from None
        except YAMLError:
            raise peis.Invalid(f"{self._path.name}: this is not UTF-8 text") from None
        except (ValueError, RecursionError) as error:  # such as a date that does not exist
            raise peis.Invalid(f"{self._path.name}: this is not valid YAML: {error}") from None

    def _note_names(self, root: MappingNode) -> None:
        """Remember each name's line, and keep it as it was typed: room 007 is not room 7."""
        for section, entries in root.value:
            self._lines[str(section.value),] = section.start_mark.line + 1
            for name, _ in entries.value if isinstance(entries, MappingNode) else ():
                self._lines[str(section.value), str(name.value)] = name.start_mark.line + 1
                if isinstance(name, ScalarNode) and name.value != "<<":
                    name.tag = "tag:yaml.org,2002:str"

    def _read_section(self, section: str, entries: Any) -> None:
        if section.startswith("x-"):  # for anchors, as in an ecology file
            return
        if section not in _KINDS:
            raise peis.Invalid(f"unknown key. The choices are: {', '.join(_KINDS)}.")
        if not isinstance(entries, dict | None):
            raise peis.Invalid("give each entry a name, as in `name: …`")
        for key, value in (entries or {}).items():
            name = str(key)
            with self.at(section, name):
                if not _NAME.fullmatch(name):
                    raise peis.Invalid("a name is letters, digits, spaces, _ and -")
                getattr(self.sections, section)[name] = _entry(value, _KINDS[section])


def _entry(value: Any, kind: Any) -> Any:
    if kind == Rectangle:
        return _converted(value, kind, "it", "Write two corners, as in [[0, 0], [3, 4]].")
    fields = {each.name: each for each in msgspec.structs.fields(kind)}
    if not isinstance(value, dict):
        raise peis.Invalid(f"expected keys such as {' and '.join(list(fields)[:2])}")
    if unknown := [key for key in value if key not in fields]:
        raise peis.Invalid(f'unknown key "{unknown[0]}". The choices are: {", ".join(fields)}.')
    if missing := [name for name, each in fields.items() if each.required and name not in value]:
        raise peis.Invalid(f"`{missing[0]}` is missing")
    return kind(**{key: _converted(each, fields[key].type, f"`{key}`", _HINTS.get(key)) for key, each in value.items()})


def _converted(value: Any, kind: Any, what: str, hint: str | None) -> Any:
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        reason = str(error).partition(" - at ")[0].replace("`", "").lower()
        raise peis.Invalid(f"{what} cannot be {value!r:.60}: {reason}. {hint or ''}".rstrip()) from None
