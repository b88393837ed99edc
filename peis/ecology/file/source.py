"""Reads an ecology file into plain data, remembers where each part stood, and collects what is wrong."""

import hashlib
import itertools
import json
import os
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError, YAMLWarning
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from peis.errors import Invalid, TooLarge
from peis.runtime.reloads import REFERENCE

MAX_BYTES = 32 << 20
MAX_DEPTH = 50
MAX_REPEATS = 100_000  # parts that aliases may add

Place = tuple[str | int, ...]

_TAG = "tag:yaml.org,2002:"


def _is_shared(place: Place) -> bool:
    """A host may have its own way onto the network. Anchors count where they are used."""
    return bool(place) and place[0] not in ("network", "$schema") and not str(place[0]).startswith("x-")


class Source:
    def __init__(self, path: Path, variables: Mapping[str, str] = os.environ) -> None:
        self.path = path
        self._variables = variables
        self._written: dict[Place, Any] = {}  # each part, before its variables are filled in
        self._problems: dict[tuple[int, str], None] = {}
        self._lines: dict[Place, int] = {}
        self.from_environment: set[Place] = set()  # cut to the depth of a setting
        self.substituted: set[str] = set()  # the values that came from it
        self._parts = 0
        self._yaml = YAML(typ="safe", pure=True)
        try:
            with path.open("rb") as file:
                self._bytes = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise Invalid(f"{path}: {error.strerror}") from None
        if len(self._bytes) > MAX_BYTES:
            raise TooLarge(f"{path}: an ecology file may take at most {MAX_BYTES >> 20} MiB")
        try:
            self.data = self._read_json() if path.suffix.lower() == ".json" else self._read_yaml()
        except RecursionError:
            raise TooLarge(f"{path}: it is nested more than {MAX_DEPTH} deep") from None

    @property
    def digest(self) -> str:
        """Sum up what hosts must agree on, whatever the file's layout, its comments and its variables' values."""
        parts = sorted(repr(part) for part in self._written.items() if _is_shared(part[0]))
        return hashlib.sha256("".join(parts).encode(errors="backslashreplace")).hexdigest()[:12]

    def complain(self, place: Place, problem: str) -> None:
        if not self._lines:
            self._find_json_lines()
        while place and place not in self._lines:
            place = place[:-1]
        self._problems[self._lines.get(place, 1), problem] = None

    @contextmanager
    def overlooking(self) -> Iterator[None]:
        kept = dict(self._problems)
        try:
            yield
        finally:
            self._problems = kept

    def raise_problems(self) -> None:
        if self._problems:
            ordered = sorted(self._problems, key=lambda problem: problem[0])
            raise Invalid("\n".join(f"{self.path}:{line}: {problem}" for line, problem in ordered))

    def _read_yaml(self) -> Any:
        try:
            with warnings.catch_warnings(action="ignore", category=YAMLWarning):
                root = self._yaml.compose(self._bytes)
            return None if root is None else self._from_node(root, ())
        except MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            problem = ", ".join(filter(None, (error.context, error.problem)))
            hint = ". Indent with spaces, not tabs." if "'\\t'" in problem else ""
            if "undefined alias" in problem:  # which may be a password
                problem = "no anchor has this alias's name. Put text that starts with * in quotes."
            if "flow" in problem and b"${" in self._bytes:
                hint = '. Inside {} or [], write "${NAME}" in quotes.'
            raise Invalid(f"{self.path}:{mark.line + 1}: this is not YAML: {problem}{hint}") from None
        except ReaderError as error:
            line = self._bytes.count(b"\n", 0, error.position) + 1
            problem = str(error).splitlines()[0]
            raise Invalid(f"{self.path}:{line}: this is not UTF-8 text: {problem}. Save it as UTF-8.") from None
        except YAMLError as error:
            raise Invalid(f"{self.path}: this is not YAML: {str(error).splitlines()[0]}") from None

    def _from_node(self, node: Node, place: Place) -> Any:
        self._count(place)
        self._lines.setdefault(place, node.start_mark.line + 1)
        if isinstance(node, SequenceNode):
            return [self._from_node(item, (*place, index)) for index, item in enumerate(node.value)]
        if isinstance(node, MappingNode):
            return self._from_mapping(node, place)
        kind = str(node.tag).removeprefix(_TAG)
        # A program's argument stays as it was typed: 0042 and 1.10 are not 42 and 1.1.
        if kind in ("null", "bool", "int", "float") and not (place[-2:-1] == ("run",) and "with" not in place):
            try:
                self._written[place] = self._yaml.constructor.construct_object(node)
                return self._written[place]
            except (ValueError, KeyError, IndexError):
                return node.value
        if kind not in ("str", "timestamp", "merge", "value", "null", "bool", "int", "float"):
            # It is not shown, as it may be a password.
            self.complain(
                place, "a !tag is not supported. Put text that starts with ! in quotes. For a secret, write ${NAME}."
            )
        self._written[place] = node.value
        return self._expand(node.value, place)

    def _from_mapping(self, node: MappingNode, place: Place) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, ScalarNode):
                self._problems[line, "a key must be plain text"] = None
            elif str(key.tag) == _TAG + "merge":
                for each in value.value if isinstance(value, SequenceNode) else [value]:
                    shared = self._from_node(each, (*place, "<<"))
                    if isinstance(shared, dict):
                        merged = shared | merged
                    else:
                        self._problems[line, "<< can merge only mappings"] = None
            elif key.value in own:
                first = self._lines[(*place, key.value)]
                self._problems[line, f'"{key.value}" is given twice; the first is on line {first}'] = None
            else:
                self._lines[(*place, key.value)] = line
                own[key.value] = self._from_node(value, (*place, key.value))
        return merged | own

    def _read_json(self) -> Any:
        """The standard parser is a hundred times faster than YAML's, which matters for generated files."""

        def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
            mapping = dict(pairs)
            if len(mapping) < len(pairs):
                keys = sorted(key for key, _ in pairs)
                twice = next(key for key, following in itertools.pairwise(keys) if key == following)
                self._find_json_lines()
                if not self._problems:
                    self._problems[1, f'"{twice}" is given twice'] = None
            return mapping

        try:
            return self._from_json(json.loads(self._bytes, object_pairs_hook=unique), ())
        except json.JSONDecodeError as error:
            raise Invalid(f"{self.path}:{error.lineno}: this is not JSON: {error.msg}") from None
        except ValueError as error:
            raise Invalid(f"{self.path}: this is not JSON: {error}") from None

    def _from_json(self, value: Any, place: Place) -> Any:
        self._count(place)
        if isinstance(value, dict):
            return {key: self._from_json(item, (*place, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self._from_json(item, (*place, index)) for index, item in enumerate(value)]
        self._written[place] = value
        return self._expand(value, place) if isinstance(value, str) else value

    def _find_json_lines(self) -> None:
        """JSON is YAML, so the slow parser can supply line numbers once there is something to report."""
        if not self._lines:
            self._lines[()], self._parts = 1, 0
            self._bytes = self._bytes.replace(b"\t", b" ")
            self._read_yaml()

    def _count(self, place: Place) -> None:
        self._written[place] = None
        self._parts += 1
        if len(place) > MAX_DEPTH:
            raise RecursionError
        if self._parts > len(self._bytes) + MAX_REPEATS:
            raise TooLarge(f"{self.path}: its aliases expand to more than {MAX_REPEATS:,} parts")

    def _expand(self, text: str, place: Place) -> str:
        def lookup(found: re.Match[str]) -> str:
            escaped, name, default = found.groups()
            if escaped:
                return found[0][1:]
            value = self._variables.get(name) if default is None else self._variables.get(name) or default
            if name in self._variables:
                self.from_environment.add(tuple(each for each in place if each != "<<")[:4])
                self.substituted.add(self._variables[name])
            if value is None:
                self.complain(
                    place, f"the environment variable {name} is not set. Set it, or write ${{{name}:-default}}."
                )
            return found[0] if value is None else value

        return REFERENCE.sub(lookup, text) if "${" in text else text
