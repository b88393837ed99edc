"""Every error that peis raises on purpose."""

import difflib
from collections.abc import Iterable


class Error(Exception):
    """The root of the tree."""


class Invalid(Error, ValueError):
    """A name, value, setting or file is wrong. Nothing was sent or started."""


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


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return a sentence, with a leading space, that points from a wrong word to the right ones."""
    known = {choice.casefold(): choice for choice in choices}
    if close := difflib.get_close_matches(word.casefold(), known, n=1):
        return f' Did you mean "{known[close[0]]}"?'
    if 0 < len(known) <= 15:
        return f" The choices are: {', '.join(sorted(known.values()))}."
    return ""


def describe(error: BaseException) -> str:
    """Return one line for a person. Our own messages stand alone; others need their class."""
    if isinstance(error, BaseExceptionGroup):
        return describe(error.exceptions[0])
    if isinstance(error, Error):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")
