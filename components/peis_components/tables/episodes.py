"""A table of episodes: `object`, an optional `label`, and features named `in_*` and `out_*`."""

import re
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import peis
from peis_components.learning.evaluation import Episodes
from peis_components.tables import cells
from peis_components.tables.rows import Row, read_rows

_SUMS = ("total", "totals", "grand total", "sum", "mean", "average")


def read_episodes(
    path: Path, encoding: str, decimal: str | None, note: Callable[[str], None]
) -> tuple[Episodes, list[str], list[str]]:
    """Return them with the names of both kinds of feature."""
    rows = read_rows(path, encoding, [], {"object"}, by_header=True, setting="--encoding")
    names = list(dict.fromkeys(name for _, row in rows for name in row if name))
    for line, row in rows[-1:]:
        if _name(row.get("object")).rstrip(":") in _SUMS:
            raise peis.Invalid(f'{path}:{line}: the row "{row["object"]}" looks like a summary. Remove or rename it.')
    ins, outs = ([name for name in names if name.startswith(f"{side} ")] for side in ("in", "out"))
    if not (ins and outs):
        raise peis.Invalid(f"{path} needs rows with features before the action, named in_*, and after it, named out_*")
    if others := [name for name in names if name not in ("object", "label", *ins, *outs)]:
        noun = "columns" if len(others) > 1 else "column"
        note(f"not using the {noun} {', '.join(others[:10])}")
    gaps = {line: name for line, row in rows for name in (*outs, *ins) if cells.is_missing(row.get(name))}
    gaps |= {line: "object" for line, row in rows if not _name(row.get("object"))}
    if gaps:
        note(f"skipping {len(gaps)} of {len(rows)} rows: line {min(gaps)} has no {_spelt(gaps[min(gaps)])}")
    rows = [(line, row) for line, row in rows if line not in gaps]
    objects, labels = (np.array([_name(row.get(column)) for _, row in rows]) for column in ("object", "label"))
    labels = np.array(
        ["" if cells.is_missing(each) and each != "none" else re.sub(r"^(\d+)[.,]0+$", r"\1", each) for each in labels]
    )
    if len(set(objects)) < 2:
        raise peis.Invalid(f"{path} needs whole rows of at least two objects, so that one can be left out")
    features = _numbers(path, rows, ins + outs, decimal)
    if constant := [name for name, column in zip(ins + outs, features.T, strict=True) if np.ptp(column) == 0]:
        if set(ins) <= set(constant) or set(outs) <= set(constant):
            raise peis.Invalid(f"{path}: no {'in' if set(ins) <= set(constant) else 'out'}_* column ever changes")
        note(f"constant, and so of no weight: {', '.join(map(_spelt, constant[:10]))}")
    episodes = Episodes(objects, features[:, : len(ins)], features[:, len(ins) :], labels if any(labels) else None)
    return episodes, list(map(_spelt, ins)), list(map(_spelt, outs))


def _spelt(column: str) -> str:
    return column.replace(" ", "_")


def _name(cell: Any) -> str:
    return "" if cell is None else " ".join(unicodedata.normalize("NFKC", str(cell)).split()).casefold().rstrip(".")


def _numbers(path: Path, rows: list[Row], columns: list[str], decimal: str | None) -> Any:
    """All cells are read together, as one that shows the decimal mark settles it for the rest."""
    truths = {"true": "1", "false": "0", "yes": "1", "no": "0"}
    texts = [
        truths.get(_name(row[name]), unicodedata.normalize("NFKC", str(row[name])))
        for _, row in rows
        for name in columns
    ]
    try:
        numbers, units = zip(*cells.numbers(texts, decimal, setting="--decimal"), strict=True)
        for index, (number, unit) in enumerate(zip(numbers, units, strict=True)):
            if unit != units[index % len(columns)]:
                raise cells.BadCell(
                    index, f"{texts[index]!r} has another unit than {texts[index % len(columns)]!r} above"
                )
            if not abs(number) < 1e100:
                raise cells.BadCell(index, f"{texts[index]!r} is too large")
    except cells.BadCell as error:
        row, column = divmod(error.index, len(columns))
        raise peis.Invalid(f"{path}:{rows[row][0]}: {_spelt(columns[column])}: {error}") from None
    return np.reshape(numbers, (len(rows), len(columns)))
