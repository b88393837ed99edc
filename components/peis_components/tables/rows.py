"""Reads the named columns of a CSV or JSON Lines file, as people and spreadsheets save them."""

import csv
import functools
import itertools
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import peis

MAX_BYTES = 256 << 20
_SEPARATORS = ",;\t| "
_PREAMBLE = 50  # lines in which to look for the header
_COMMENT = re.compile(r"#(?!\d+$)")  # "#3" is a name

Row = tuple[int, dict[str, Any]]  # the line, and the cells by column


@functools.lru_cache(4096)  # each line of JSON names its columns again
def column_name(text: str) -> str:
    return " ".join(text.replace("_", " ").replace("-", " ").split()).casefold()


def read_rows(
    path: Path,
    encoding: str,
    columns: Sequence[str],
    needed: set[str],
    by_header: bool = False,
    setting: str | None = "`encoding`",
) -> Iterator[Row]:
    """Yield them as the file is read. With `by_header`, the header says which columns there are, each named once.

    `setting` is how the user chooses the encoding, if they can.
    """
    try:
        if path.stat().st_size > MAX_BYTES:
            raise peis.TooLarge(f"{path} is over {MAX_BYTES >> 20} MiB. Split it.")
        with path.open(encoding=encoding, newline="") as file:
            if path.suffix.lower() in (".jsonl", ".ndjson", ".json"):
                yield from _json_rows(path, file)
            else:
                yield from _csv_rows(path, file, [column_name(each) for each in columns], needed, by_header)
    except OSError as error:
        raise peis.Invalid(f"cannot read {path}: {error.strerror}") from None
    except LookupError:
        raise peis.Invalid(f'there is no {setting} "{encoding}"') from None
    except UnicodeError:
        otherwise = f", or set {setting}" if setting else ""
        raise peis.Invalid(f"{path} is not {encoding} text. Save it as UTF-8{otherwise}.") from None
    except csv.Error as error:
        raise peis.Invalid(f"{path} is not CSV: {error}") from None


def _json_rows(path: Path, lines: Iterable[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                cells = json.loads(line)
            except (ValueError, RecursionError):
                cells = None
            if not isinstance(cells, dict):
                raise peis.Invalid(f"{path}:{number}: each line must be one JSON object")
            yield number, {column_name(name): cell for name, cell in cells.items()}


def _split(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    for cells in reader:
        stripped = [*map(str.strip, cells)]
        if any(stripped) and not ("#" in stripped[0] and _COMMENT.match(stripped[0])):
            yield reader.line_num, stripped


def _csv_rows(path: Path, file: Iterator[str], columns: list[str], needed: set[str], by_header: bool) -> Iterator[Row]:
    lines = list(itertools.islice(file, _PREAMBLE))
    separator, header, start = _find_header(lines, needed) or _first_data(path, lines, columns, needed, by_header)
    header = columns or header
    counts = Counter(header)
    for name in [*needed, *filter(None, header if by_header else ())]:
        if counts[name] != 1:
            raise peis.Invalid(f'{path} has {"more than one" if counts[name] else "no"} column "{name}"')
    width = len(header)
    place, word = next(((place, name.split()[0]) for place, name in enumerate(header) if name), (0, ""))
    for number, cells in _split(itertools.chain(lines, file), separator, strict=True):
        may_be_header = len(cells) == width and word in cells[place].casefold()  # joined logs repeat theirs
        if number < start or (may_be_header and [*map(column_name, cells)] == header):
            continue
        if len(cells) > width and any(cells[width:]) and not columns:
            raise peis.Invalid(f"{path}:{number}: the row has more cells than the header has columns")
        yield number, dict(zip(header, cells))  # noqa: B905, as the keyword would cost a tenth of the time


def _find_header(lines: list[str], needed: set[str]) -> tuple[str, list[str], int] | None:
    for separator in _SEPARATORS:
        for number, cells in _split(lines, separator):
            if needed <= set(header := [column_name(cell) for cell in cells]):
                return separator, header, number + 1
    return None


def _first_data(
    path: Path, lines: list[str], columns: list[str], needed: set[str], by_header: bool
) -> tuple[str, list[str], int]:
    samples = {separator: list(_split(lines, separator)) for separator in _SEPARATORS}
    if not columns:
        widest = max(itertools.chain(*list(samples.values())[:-1]), key=lambda row: len(row[1]), default=(0, []))[1]
        missing = ", ".join(sorted(needed - set(map(column_name, widest))))
        hint = "" if by_header else " If it has no header, name its `columns`."
        raise peis.Invalid(
            f"{path} has no header that names {missing}; it starts with: {', '.join(widest)[:100]}.{hint}"
        )
    width = 1 + max((columns.index(name) for name in needed if name in columns), default=0)
    full = {
        each: [number for number, cells in rows if sum(map(bool, cells)) >= width] for each, rows in samples.items()
    }
    # A space is the last resort: it also splits dates and titles.
    separator = max(_SEPARATORS, key=lambda each: len(full[each]) * (0.4 if each == " " else 1))
    return separator, columns, min(full[separator], default=1)
