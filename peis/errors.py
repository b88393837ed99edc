"""Every error that peis raises on purpose."""

import difflib
from collections.abc import Iterable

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


def closest(word: str, choices: Iterable[str]) -> str | None:
    """Return the choice that a wrong word is probably a misspelling of."""
    known = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(word.casefold(), known, n=1)
    return known[close[0]] if close else None


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return a sentence, with a leading space, that points from a wrong word to the right ones."""
    known = sorted(set(choices))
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
