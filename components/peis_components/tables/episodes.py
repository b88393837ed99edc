"""A table of episodes: `object`, perhaps `action` and `label`, and features named `in_*` and `out_*`."""

import itertools
import re
import sys
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import peis
from peis_components.learning.features import TRUTHS
from peis_components.learning.model import MOST_ACTIONS, UNNAMED
from peis_components.tables import cells
from peis_components.tables.packed import Packed
from peis_components.tables.rows import Row, read_rows

_SUMS = ("total", "totals", "grand total", "sum", "mean", "average")
_UNSEEN = re.compile(r"\x1b\[[\d;]*m|[\x00\u200b\ufeff]")  # which would make a second category of the same word
_WHOLE = re.compile(r"^(\d+)[.,]0+$")
_LETTER = re.compile(r"[^\W\d_]")
_NUMERIC = re.compile(r"\W*\d")  # meant as a number, even if it is no good one


@dataclass
class Tries:
    """The rows of one action. Features are named without their `in_` and `out_`."""

    objects: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)  # "" where there is none
    inputs: Packed[dict[str, float | str]] = field(default_factory=Packed)
    outputs: Packed[dict[str, float | str]] = field(default_factory=Packed)


def read_episodes(
    path: Path, encoding: str, decimal: str | None, note: Callable[[str], None]
) -> tuple[dict[str, Tries], list[str], list[str]]:
    """Return them by action, with the columns of both kinds of feature."""
    try:
        rows = Packed(read_rows(path, encoding, [], {"object"}, by_header=True, setting="--encoding"))
    except RecursionError:
        raise peis.Invalid(f"{path} has a value that is nested too deep") from None
    names = list(dict.fromkeys(name for _, row in rows for name in row if name))
    for line, row in itertools.islice(reversed(rows), 1):
        if _name(row.get("object")).rstrip(":") in _SUMS:
            raise peis.Invalid(f'{path}:{line}: the row "{row["object"]}" looks like a summary. Remove or rename it.')
    ins, outs = ([name for name in names if name.startswith(f"{side} ")] for side in ("in", "out"))
    if not (ins and outs):
        raise peis.Invalid(f"{path} needs rows with features before the action, named in_*, and after it, named out_*")
    if others := [name for name in names if name not in ("object", "action", "label", *ins, *outs)]:
        noun = "columns" if len(others) > 1 else "column"
        note(f"not using the {noun} {', '.join(others[:10])}")
    categories = _categories(rows, ins + outs)
    actions = _actions(path, rows)
    rows = _whole_rows(rows, actions, ins, outs, categories, note)
    if len({_name(row["object"]) for _, row in rows}) < 2:
        raise peis.Invalid(f"{path} needs whole rows of at least two objects, so that one can be left out")
    if categories:
        note(f"reading as categories: {', '.join(map(_spelt, list(categories)[:10]))}")

    numbers = _numbers(path, rows, [name for name in ins + outs if name not in categories], decimal)
    features = {name: _spelt(name.partition(" ")[2]) for name in ins + outs}
    by_action: dict[str, Tries] = defaultdict(Tries)
    firsts: dict[str, float | str] = {}
    changing = set()
    for _, row in rows:
        values = {name: _name(row[name]) if name in categories else next(numbers) for name in features if name in row}
        changing |= {name for name, value in values.items() if firsts.setdefault(name, value) != value}
        tries = by_action[_action(row, actions)]
        tries.objects.append(sys.intern(_name(row["object"])))
        tries.labels.append(sys.intern(_WHOLE.sub(r"\1", _word(row.get("label")))))
        for samples, columns in ((tries.inputs, ins), (tries.outputs, outs)):
            samples.extend([{features[name]: values[name] for name in columns if name in row}])

    constant = [name for name in features if name not in changing]
    for side, columns in (("in", ins), ("out", outs)):
        if set(columns) <= set(constant):
            raise peis.Invalid(f"{path}: no {side}_* column ever changes")
    if constant:
        note(f"constant, and so of no weight: {', '.join(map(_spelt, constant[:10]))}")
    return dict(sorted(by_action.items())), list(map(_spelt, ins)), list(map(_spelt, outs))


def _spelt(column: str) -> str:
    return column.replace(" ", "_")


def _name(cell: Any) -> str:
    return "" if cell is None else _plain(cell).casefold().rstrip(".")


def _plain(cell: Any) -> str:
    text = unicodedata.normalize("NFKC", str(cell))
    return " ".join((text if text.isprintable() else _UNSEEN.sub("", text)).split())


def _word(cell: Any) -> str:
    """Return "" for a gap. Among words, "none" is one more."""
    word = _name(cell)
    return "" if cells.is_missing(word) and word != "none" else word


def _categories(rows: Iterable[Row], columns: list[str]) -> dict[str, None]:
    """Return those that hold mostly words. A stray word among numbers is a mistake, and so is left to be refused."""
    leads = dict.fromkeys(columns, 0)  # of the words over the numbers
    wordy = set()  # with other words than yes and no
    for _, row in rows:
        for name, cell in row.items():
            if name not in leads or cells.is_missing(cell):
                continue
            is_word = not _NUMERIC.match(word := _name(cell))
            leads[name] += 1 if is_word else -1
            if is_word and word not in TRUTHS:
                wordy.add(name)
    return {name: None for name in columns if name in wordy and leads[name] > 0}


def _actions(path: Path, rows: Iterable[Row]) -> dict[str, str]:
    """Give each action its commonest spelling."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for _, row in rows:
        if word := _word(row.get("action")):
            spellings[word][_plain(row["action"])] += 1
    if len(spellings) > MOST_ACTIONS:
        raise peis.Invalid(
            f"{path} has {len(spellings)} actions, and a model takes {MOST_ACTIONS}. "
            "If the column is a measurement, name it in_action."
        )
    return {word: counts.most_common(1)[0][0] for word, counts in spellings.items()}


def _action(row: dict[str, Any], actions: dict[str, str]) -> str:
    return actions.get(_word(row.get("action")), UNNAMED)


def _whole_rows(
    rows: Packed[Row],
    actions: dict[str, str],
    ins: list[str],
    outs: list[str],
    categories: Container[str],
    note: Callable[[str], None],
) -> Packed[Row]:
    """Drop the empty cells, and the rows that lack what their action needs. It needs each feature that it ever has."""
    features = {*ins, *outs}

    def filled(row: dict[str, Any]) -> dict[str, Any]:
        return {
            name: cell
            for name, cell in row.items()
            if name not in features or (_word(cell) if name in categories else not cells.is_missing(cell))
        }

    used: dict[str, set[str]] = defaultdict(set)
    for _, row in rows:
        used[_action(row, actions)] |= features.intersection(filled(row))
    needed = {
        action: [name for side in (ins, outs) for name in [each for each in side if each in columns] or side]
        for action, columns in used.items()
    }

    def gap(row: dict[str, Any]) -> str | None:
        if not _name(row.get("object")):
            return "object"
        if (action := _action(row, actions)) == UNNAMED and len(used) > 1:
            return "action"
        return next((name for name in needed[action] if name not in row), None)

    whole = Packed((line, kept) for line, row in rows if not gap(kept := filled(row)))
    if skipped := len(rows) - len(whole):
        line, lacking = next((line, name) for line, row in rows if (name := gap(filled(row))))
        note(f"skipping {skipped} of {len(rows)} rows: line {line} has no {_spelt(lacking)}")
    return whole


def _numbers(path: Path, rows: Packed[Row], columns: list[str], decimal: str | None) -> Iterator[float]:
    """Yield them row by row. One cell that shows the decimal mark settles it for all."""

    def found() -> Iterator[tuple[int, str, Any]]:
        return ((line, name, row[name]) for line, row in rows for name in columns if name in row)

    texts = Packed(unicodedata.normalize("NFKC", str(TRUTHS.get(_name(cell), cell))) for _, _, cell in found())
    firsts: dict[str, tuple[int, str]] = {}  # each column's first cell, and its unit
    try:
        numbers = cells.numbers(texts, decimal, setting="--decimal")
        for index, ((number, unit), (_, column, _)) in enumerate(zip(numbers, found(), strict=True)):
            first, usual = firsts.setdefault(column, (index, unit))
            if unit != usual:
                raise cells.BadCell(index, f"{texts[index]!r} has another unit than {texts[first]!r} above")
            if not abs(number) < 1e100:
                raise cells.BadCell(index, f"{texts[index]!r} is too large")
            yield number
    except cells.BadCell as error:
        line, column, bad = next(itertools.islice(found(), error.index, None))
        alike = sum(cell == bad for _, name, cell in found() if name == column)
        hint = (
            ". If this is a category, start each of its values with a letter."
            if alike > 1 and _LETTER.search(texts[error.index])
            else ""
        )
        raise peis.Invalid(f"{path}:{line}: {_spelt(column)}: {error}{hint}") from None
