"""The file in which someone says where the tags lie."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from peis_components.localisation.apriltags import LAST_NUMBER
from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import YAMLError

import peis

_POINT = "Write decimals with a point."


class Layout(NamedTuple):
    size: float  # of each tag's black square
    camera_height: float
    tags: dict[int, complex]  # the middle of each, as x + iy


def read_layout(path: Path) -> Layout:
    try:
        data = YAML(typ="safe", pure=True).load(path.read_bytes())
        fields = _fields(data, Layout._fields, "the file")
        size, height = (_metres(fields[name], f'"{name}"') for name in ("size", "camera_height"))
        if not 0.005 <= size <= 2:
            raise ValueError(f'"size" is in metres, and cannot be {size:g}')
        if not 0.1 <= height <= 50:
            raise ValueError(f'"camera_height" is in metres, and cannot be {height:g}')
        return Layout(size, height, _tags(fields["tags"]))
    except OSError as error:
        raise peis.Invalid(f"cannot read {path}: {error.strerror}") from None
    except DuplicateKeyError as error:
        mark = error.problem_mark
        line = path.read_bytes().decode("utf-8-sig", "replace").split("\n")[mark.line]
        raise peis.Invalid(f"{path}:{mark.line + 1}: {_repeated(line, mark.column)}") from None
    except YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        where = f"{path}:{mark.line + 1}" if mark else path
        if problem and "mapping values" in problem:
            problem += ". Each colon needs a plain space after it, and each tag the same indentation."
        elif problem and "'\\t'" in problem:
            problem = "indent with spaces, not tabs"
        raise peis.Invalid(f"{where}: {problem or 'this is not YAML in UTF-8. The layout comes first.'}") from None
    except (ValueError, TypeError, RecursionError) as error:
        raise peis.Invalid(f"{path}: {error}") from None


def _repeated(line: str, column: int) -> str:
    """In `{x: 3,5, y: 2,5}`, YAML takes each 5 for a key."""
    key = re.split(r"[:,}]", line[column:])[0].strip()
    if not key.isdecimal():
        return f'"{key}" is given twice'
    return (
        f"a number has a comma in it. {_POINT}" if re.search(r"\d,$", line[:column]) else f"tag {key} is listed twice"
    )


def _tags(data: Any) -> dict[int, complex]:
    if not isinstance(data, dict):
        raise ValueError('"tags" needs a line for each tag, such as `0: {x: 1.5, y: 0.5}`')
    tags: dict[int, complex] = {}
    for key, place in data.items():
        if not (str(key).isdecimal() and int(key) <= LAST_NUMBER):
            raise ValueError(f'"{key}" is no tag. Their numbers go from 0 to {LAST_NUMBER}.')
        if int(key) in tags:
            raise ValueError(f"tag {key} is listed twice")
        if isinstance(place, list) and len(place) != 2:
            raise ValueError(f"tag {key} needs two numbers, as in [1.5, 0.5], and has {len(place)}. {_POINT}")
        fields = (
            dict(zip("xy", place, strict=True)) if isinstance(place, list) else _fields(place, ("x", "y"), f"tag {key}")
        )
        tags[int(key)] = complex(*(_metres(fields[name], f"{name} of tag {key}") for name in "xy"))
    return tags


def _fields(data: Any, names: Collection[str], subject: str) -> dict[str, Any]:
    listed = ", ".join(f'"{name}"' for name in names)
    if not isinstance(data, dict):
        raise ValueError(f"{subject} must have the keys {listed}, each with a colon, a space and its value")
    for key in data:
        if key not in names:
            hint = _POINT if str(key).isdecimal() else f"Its keys are {listed}."
            if ":" in str(key):
                hint = "Each colon needs a space after it."
            raise ValueError(f'{subject} has an unknown key "{key}". {hint}')
    if missing := [name for name in names if name not in data]:
        raise ValueError(f'{subject} has no "{missing[0]}"')
    return data


def _metres(value: Any, subject: str) -> float:
    with suppress(ValueError):
        if abs(metres := float(str(value))) < 1e7:
            return metres
    given = "empty" if value is None else f'"{value}"'
    raise ValueError(f"{subject} must be a number of metres, such as 1.25, and is {given}")
