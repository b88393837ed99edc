"""Every error that peis raises on purpose."""

import difflib
import functools
from collections import Counter
from collections.abc import Iterable, Mapping, Set

_LONGEST = 2000  # characters of someone else's words


class Error(Exception):
    """The root of the tree."""

    detail = ""
    """For an error that answers a `call` or a `set`, the owner's own words."""


class Invalid(Error, ValueError):
    """A name, value, setting or file is wrong. Nothing was sent or started."""


class NotFound(Invalid):
    """There is nothing of that name."""


class TooLarge(Error):
    """Something is past a stated limit. Nothing was sent."""


class NameTaken(Error):
    """Another live member holds this name."""


class Refused(Error):
    """The owner turned down a `set` or a `call`."""


class Conflict(Refused):
    """The tuple changed since the `seq` that was given as `if_seq`."""


class Failed(Error):
    """The action ran and raised."""


class Timeout(Error, TimeoutError):
    """The time ran out. An action either never started or was cancelled."""


class OutcomeUnknown(Error):
    """The request was sent and no answer came: it may or may not have run."""


_COMPARED = 100  # with more choices than this, a word is compared with only the most promising
_PROMISING = 20


def closest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """Return the choice that a wrong word is probably a misspelling of."""
    listed = tuple(choices)
    known = {choice.casefold(): choice for choice in (_promising(word, listed) if len(listed) > _COMPARED else listed)}
    close = difflib.get_close_matches(word.casefold(), known, n=1, cutoff=cutoff)
    return known[close[0]] if close else None


def _promising(word: str, choices: tuple[str, ...]) -> list[str]:
    """Return the choices that share the most of a word's rarer pieces."""
    index, shared = _by_piece(choices), Counter[str]()
    for having in sorted((index.get(piece, []) for piece in _pieces(word)), key=len):
        if len(shared) < _COMPARED:
            shared.update(having[: 5 * _COMPARED])
    return sorted(shared, key=lambda each: (-shared[each], abs(len(each) - len(word))))[:_PROMISING]


@functools.lru_cache(8)  # a file with one slip often has a thousand like it
def _by_piece(choices: tuple[str, ...]) -> dict[str, list[str]]:
    index: dict[str, list[str]] = {}
    for choice in choices:
        for piece in _pieces(choice):
            index.setdefault(piece, []).append(choice)
    return index


def _pieces(word: str) -> Iterable[str]:
    padded = f" {word.casefold()} "
    return dict.fromkeys(padded[start : start + size] for size in (2, 3) for start in range(len(padded) - size + 1))


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return a sentence, with a leading space, that points from a wrong word to the right ones."""
    distinct = choices if isinstance(choices, Set | Mapping) else set(choices)
    known = distinct if len(distinct) > _COMPARED else sorted(distinct)
    if meant := closest(word, known):
        return f' Did you mean "{meant}"?'
    if 0 < len(known) <= 15:
        return f" The choices are: {', '.join(known)}."
    return ""


def as_text(thing: object) -> str:
    """Return someone else's words as text that can be sent. A file's name, for one, need not be UTF-8."""
    try:
        text = str(thing)
    except Exception:
        text = f"<unprintable {type(thing).__name__}>"
    return text[:_LONGEST].encode(errors="backslashreplace").decode()


def describe(error: BaseException) -> str:
    """Return one line for a person. Our own messages stand alone; others need their class."""
    if isinstance(error, BaseExceptionGroup):
        return describe(error.exceptions[0])
    if isinstance(error, Error):
        return as_text(error)
    return f"{type(error).__name__}: {as_text(error)}".removesuffix(": ")
