"""A table of episodes: `object`, perhaps `action` and `label`, and features named `in_*` and `out_*`."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import peis
from peis_components.learning.features import TRUTHS
from peis_components.learning.model import MOST_ACTIONS, UNNAMED
from peis_components.tables import cells
from peis_components.tables.rows import Row, read_rows

_SUMS = ("total", "totals", "grand total", "sum", "mean", "average")
_UNSEEN = re.compile(r"\x1b\[[\d;]*m|[\x00\u200b\ufeff]")  # which would make a second category of the same word
_LETTER = re.compile(r"[^\W\d_]")
_NUMERIC = re.compile(r"\W*\d")  # meant as a number, even if it is no good one


@dataclass
class Tries:
    """The rows of one action. Features are named without their `in_` and `out_`."""

    objects: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)  # "" where there is none
    inputs: list[dict[str, float | str]] = field(default_factory=list)
    outputs: list[dict[str, float | str]] = field(default_factory=list)


def read_episodes(
    path: Path, encoding: str, decimal: str | None, note: Callable[[str], None]
) -> tuple[dict[str, Tries], list[str], list[str]]:
    """Return them by action, with the columns of both kinds of feature."""
    rows = list(read_rows(path, encoding, [], {"object"}, by_header=True, setting="--encoding"))
    names = list(dict.fromkeys(name for _, row in rows for name in row if name))
    for line, row in rows[-1:]:
        if _name(row.get("object")).rstrip(":") in _SUMS:
            raise peis.Invalid(f'{path}:{line}: the row "{row["object"]}" looks like a summary. Remove or rename it.')
    ins, outs = ([name for name in names if name.startswith(f"{side} ")] for side in ("in", "out"))
    if not (ins and outs):
        raise peis.Invalid(f"{path} needs rows with features before the action, named in_*, and after it, named out_*")
    if others := [name for name in names if name not in ("object", "action", "label", *ins, *outs)]:
        noun = "columns" if len(others) > 1 else "column"
        note(f"not using the {noun} {', '.join(others[:10])}")
    categories = [name for name in ins + outs if _is_category(rows, name)]
    actions = _actions(path, rows)
    rows = _whole_rows(rows, actions, ins, outs, categories, note)
    if len({_name(row["object"]) for _, row in rows}) < 2:
        raise peis.Invalid(f"{path} needs whole rows of at least two objects, so that one can be left out")
    if categories:
        note(f"reading as categories: {', '.join(map(_spelt, categories[:10]))}")

    values: dict[tuple[int, str], float | str] = {
        (line, name): _name(row[name]) for line, row in rows for name in categories if name in row
    }
    values |= _numbers(path, rows, [name for name in ins + outs if name not in categories], decimal)
    constant = [name for name in ins + outs if len({values[line, name] for line, row in rows if name in row}) < 2]
    for side, columns in (("in", ins), ("out", outs)):
        if set(columns) <= set(constant):
            raise peis.Invalid(f"{path}: no {side}_* column ever changes")
    if constant:
        note(f"constant, and so of no weight: {', '.join(map(_spelt, constant[:10]))}")

    by_action: dict[str, Tries] = defaultdict(Tries)
    for line, row in rows:
        tries = by_action[actions[line]]
        tries.objects.append(_name(row["object"]))
        tries.labels.append(re.sub(r"^(\d+)[.,]0+$", r"\1", _word(row.get("label"))))
        for samples, columns in ((tries.inputs, ins), (tries.outputs, outs)):
            samples.append({_spelt(name.partition(" ")[2]): values[line, name] for name in columns if name in row})
    return dict(sorted(by_action.items())), list(map(_spelt, ins)), list(map(_spelt, outs))


def _spelt(column: str) -> str:
    return column.replace(" ", "_")


def _name(cell: Any) -> str:
    return "" if cell is None else _plain(cell).casefold().rstrip(".")


def _plain(cell: Any) -> str:
    return " ".join(_UNSEEN.sub("", unicodedata.normalize("NFKC", str(cell))).split())


def _word(cell: Any) -> str:
    """Return "" for a gap. Among words, "none" is one more."""
    word = _name(cell)
    return "" if cells.is_missing(word) and word != "none" else word


def _is_category(rows: list[Row], column: str) -> bool:
    """A stray word among numbers is a mistake, and so is left to be refused."""
    counts = Counter(_name(row[column]) for _, row in rows if not cells.is_missing(row.get(column)))
    words = {word for word in counts if not _NUMERIC.match(word)}
    return not words <= TRUTHS.keys() and 2 * sum(counts[word] for word in words) > counts.total()


def _actions(path: Path, rows: list[Row]) -> dict[int, str]:
    """Give each line's action, in its commonest spelling."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for _, row in rows:
        if word := _word(row.get("action")):
            spellings[word][_plain(row["action"])] += 1
    if len(spellings) > MOST_ACTIONS:
        raise peis.Invalid(
            f"{path} has {len(spellings)} actions, and a model takes {MOST_ACTIONS}. "
            "If the column is a measurement, name it in_action."
        )
    usual = {word: counts.most_common(1)[0][0] for word, counts in spellings.items()}
    return {line: usual.get(_word(row.get("action")), UNNAMED) for line, row in rows}


def _whole_rows(
    rows: list[Row],
    actions: dict[int, str],
    ins: list[str],
    outs: list[str],
    categories: list[str],
    note: Callable[[str], None],
) -> list[Row]:
    """Drop the empty cells, and the rows that lack what their action needs. It needs each feature that it ever has."""
    used: dict[str, set[str]] = defaultdict(set)
    filled = []
    for line, row in rows:
        empty = {name for name in categories if not _word(row.get(name))}
        empty |= {name for name in ins + outs if name not in categories and cells.is_missing(row.get(name))}
        filled.append((line, {name: cell for name, cell in row.items() if name not in empty}))
        used[actions[line]] |= {*ins, *outs} - empty
    needed = {
        action: [name for side in (ins, outs) for name in [each for each in side if each in columns] or side]
        for action, columns in used.items()
    }
    gaps = {}
    for line, row in filled:
        if not _name(row.get("object")):
            gaps[line] = "object"
        elif actions[line] == UNNAMED and len(used) > 1:
            gaps[line] = "action"
        elif lacking := [name for name in needed[actions[line]] if name not in row]:
            gaps[line] = lacking[0]
    if gaps:
        note(f"skipping {len(gaps)} of {len(rows)} rows: line {min(gaps)} has no {_spelt(gaps[min(gaps)])}")
    return [(line, row) for line, row in filled if line not in gaps]


def _numbers(path: Path, rows: list[Row], columns: list[str], decimal: str | None) -> dict[tuple[int, str], float]:
    """By line and column. All cells are read together, as one that shows the decimal mark settles it for the rest."""
    found = {(line, name): row[name] for line, row in rows for name in columns if name in row}
    places = list(found)
    texts = [unicodedata.normalize("NFKC", str(TRUTHS.get(_name(cell), cell))) for cell in found.values()]
    firsts: dict[str, int] = {}
    try:
        numbers = list(cells.numbers(texts, decimal, setting="--decimal"))
        for index, (number, unit) in enumerate(numbers):
            first = firsts.setdefault(places[index][1], index)
            if unit != numbers[first][1]:
                raise cells.BadCell(index, f"{texts[index]!r} has another unit than {texts[first]!r} above")
            if not abs(number) < 1e100:
                raise cells.BadCell(index, f"{texts[index]!r} is too large")
    except cells.BadCell as error:
        line, column = places[error.index]
        alike = sum(cell == found[line, column] for (_, name), cell in found.items() if name == column)
        hint = (
            ". If this is a category, start each of its values with a letter."
            if alike > 1 and _LETTER.search(texts[error.index])
            else ""
        )
        raise peis.Invalid(f"{path}:{line}: {_spelt(column)}: {error}{hint}") from None
    return {place: number for place, (number, _) in zip(places, numbers, strict=True)}
