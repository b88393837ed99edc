"""Finds the name or address that a person means, who types it as they know it."""

import unicodedata
from collections.abc import Callable, Iterable
from urllib.parse import unquote

from peis.errors import Invalid


def resolve(typed: str, known: Iterable[str]) -> str:
    """Return the one of `known` that `typed` stands for, or `typed` itself if none. If several, raise with the choices.

    An exact match wins, then one that differs only in its escapes, then one that also differs in letter case.
    """
    known = set(known)
    if typed in known:
        return typed
    for same in (str, _folded):
        meant = _readings(typed, same)
        found = sorted(each for each in known if same(_plain(each)) in meant)
        if len(found) > 1:
            choices = " or ".join(f'"{each}"' for each in found)
            raise Invalid(f'"{typed}" could mean {choices}. Write the one that you mean exactly so.')
        if found:
            return found[0]
    return typed


def with_owners(typed: str, owners: Iterable[str]) -> list[str]:
    """Rewrite an address or a pattern with each owner whose name it may start with. The rest stays as typed."""
    levels = typed.split("/")
    rests = {
        reading: "/".join(levels[count:])
        for count in range(1, len(levels))
        if not {"*", "**"} & {*levels[:count]}
        for reading in _readings("/".join(levels[:count]), _folded)
    }
    return sorted(f"{owner}/{rests[name]}" for owner in owners if (name := _folded(_plain(owner))) in rests)


def _readings(typed: str, same: Callable[[str], str]) -> set[str]:
    """A % may be a name's own, as in `50% dimmer`, or start an escape."""
    return {same(typed), same(_plain(typed))}


def _plain(text: str) -> str:
    return unquote(text, "latin-1")


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold())
