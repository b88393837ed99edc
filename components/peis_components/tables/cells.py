"""Turns a column of text into numbers or booleans. What is ambiguous is refused, never guessed."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

_MISSING = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "unavailable"}
# As text these may be meant, but where a number or a truth belongs they mark a gap.
_NO_READING = re.compile(
    r"[?*._\u2013\u2014-]+|n\.? ?[ad]\.?|n/d|<na>|[+-]nan|nat|nil|\\n|undefined|missing|no data"
    r"|#(na|nv|\w/\w|[\u00a1\u00bf]?[^\W\d][\w/.]*[!?])",  # a spreadsheet's errors, in any language
    re.IGNORECASE,
)
_TRUE = {"on", "true", "1", "1.0", "yes", "y", "open", "present", "detected"}
_FALSE = {"off", "false", "0", "0.0", "no", "n", "closed", "close", "absent", "clear"}
# A spreadsheet saves its truths in the language of its menus.
_TRUE |= {"wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "sant", "sand", "sann", "tosi", "prawda", "pravda"}
_FALSE |= {"falsch", "faux", "falso", "onwaar", "falskt", "falsk", "usann", "epätosi", "fałsz", "nepravda"}
_NUMBER = re.compile(r"([-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?)\s*([^\d\s]*)")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*")
_PLAIN = {mark: re.compile(rf"-?[0-9]+(?:[{mark}][0-9]+)?") for mark in ".,"}
_UNTELLING = re.compile(r"-?(?:[0-9]+|[1-9][0-9]{0,2}\.[0-9]{3})")  # of the decimal mark
_THOUSANDS = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3})")


class BadCell(ValueError):
    def __init__(self, index: int, problem: str) -> None:
        super().__init__(problem)
        self.index = index


def is_missing(cell: Any, as_text: bool = False) -> bool:
    if not isinstance(cell, str):
        return cell is None or cell != cell
    if cell[:1].isdigit():
        return False
    return cell.casefold() in _MISSING or (not as_text and bool(_NO_READING.fullmatch(cell)))


def is_mark(cell: Any, mark: str | float) -> bool:
    """A number stands for itself however it is written: -200 for -200,0 too."""
    if isinstance(mark, str):
        return str(cell).casefold() == mark.casefold()
    try:
        return float(_tidy(cell).replace(",", ".")) == mark
    except ValueError:
        return False


def is_bare_number(cell: Any) -> bool:
    found = _NUMBER.fullmatch(_tidy(cell))
    return bool(found and not found[2])


def booleans(cells: Iterable[Any]) -> Iterator[bool]:
    for index, cell in enumerate(cells):
        word = str(cell).casefold()
        if word not in _TRUE and word not in _FALSE:
            raise BadCell(index, f"{cell!r} is neither on nor off. Write on, true, yes or 1, or off, false, no or 0.")
        yield word in _TRUE


def numbers(
    cells: Sequence[Any], decimal: str | None, setting: str | None = "`decimal`"
) -> Iterator[tuple[float, str]]:
    """Yield each number with the unit that follows it, if any. `setting` is how the user chooses the decimal mark."""
    decimal = decimal or _decimal_mark(cells, setting)
    grouping, is_plain = "," if decimal == "." else ".", _PLAIN[decimal].fullmatch
    for index, cell in enumerate(cells):
        if is_plain(text := str(cell)):
            yield float(text.replace(",", ".")), ""
            continue
        text, unit = _parts(index, cell)
        whole, _, fraction = text.partition(decimal)
        try:
            if isinstance(cell, str):
                if grouping in fraction or (grouping in whole and not _GROUPED.fullmatch(whole)):
                    raise ValueError
                text = text.replace(grouping, "").replace(decimal, ".")
            number = float(text)
        except ValueError:
            raise BadCell(index, f'{cell!r} is not a number with "{decimal}" as its decimal mark') from None
        yield number, unit


def _parts(index: int, cell: Any) -> tuple[str, str]:
    if not (found := _NUMBER.fullmatch(_tidy(cell))):
        raise BadCell(index, f"{cell!r} is not a number")
    return found[1], found[2]


def _tidy(cell: Any) -> str:
    return _THOUSANDS.sub("", str(cell).strip().replace("\u2212", "-"))


def _decimal_mark(cells: Iterable[Any], setting: str | None) -> str:
    doubtful = None
    for index, cell in enumerate(cells):
        if _UNTELLING.fullmatch(str(cell)):
            continue
        text, _ = _parts(index, cell)
        marks = [character for character in text if character in ".,"]
        if marks and not _GROUPED.fullmatch(text):
            return marks[-1]
        if len(marks) > 1:
            return "," if marks[0] == "." else "."
        if marks == [","] and doubtful is None:
            doubtful = index, text
    if doubtful is not None:
        remedy = f'Set {setting} to "," or ".".' if setting else "Save the numbers without commas."
        raise BadCell(doubtful[0], f"{doubtful[1]!r} can be read two ways. {remedy}")
    return "."
