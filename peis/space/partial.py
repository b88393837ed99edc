"""Partial levels, such as `kitchen*`: which names fit one, and which of them a name fits, without trying each."""

from collections import Counter
from collections.abc import Collection, Iterable

_FEW = 8  # trying this many is quicker than looking them up


def is_partial(level: str) -> bool:
    return "*" in level and level not in ("*", "**")


def fits(name: str, partial: str) -> bool:
    """Take each piece between stars at its first place, which never needs backtracking."""
    first, *middle, last = partial.split("*")
    start, end = len(first), len(name) - len(last)
    if start > end or name.startswith("@") or not (name.startswith(first) and name.endswith(last)):
        return False
    for piece in middle:
        found = name.find(piece, start, end)
        if found < 0:
            return False
        start = found + len(piece)
    return True


def _marked(level: str) -> str:
    """No level holds a slash, so one can stand for either end."""
    return f"/{level}/"


def _windows(text: str, length: int) -> list[str]:
    return [text[start : start + length] for start in range(len(text) - length + 1)]


class Partials:
    """Each is filed under the least used of its pieces, which any name that fits it must hold."""

    def __init__(self) -> None:
        self._pieces: dict[str, str] = {}
        self._by_piece: dict[str, dict[str, None]] = {}
        self._lengths: Counter[int] = Counter()

    def add(self, partial: str) -> None:
        pieces = [piece for piece in _marked(partial).split("*") if piece != "/"]
        piece = self._pieces[partial] = min(pieces, key=lambda each: len(self._by_piece.get(each, ())))
        self._by_piece.setdefault(piece, {})[partial] = None
        self._lengths[len(piece)] += 1

    def remove(self, partial: str) -> None:
        piece = self._pieces.pop(partial)
        del self._by_piece[piece][partial]
        if not self._by_piece[piece]:
            del self._by_piece[piece]
        self._lengths -= Counter([len(piece)])

    def fitted_by(self, name: str) -> list[str]:
        likely: Iterable[str] = self._pieces
        if len(self._pieces) > _FEW:
            windows = (window for length in self._lengths for window in _windows(_marked(name), length))
            likely = {partial: None for window in windows for partial in self._by_piece.get(window, ())}
        return [partial for partial in likely if fits(name, partial)]


class Trigrams:
    """Names, filed under each run of three characters in them."""

    def __init__(self) -> None:
        self._names: dict[str, set[str]] = {}

    def add(self, name: str) -> None:
        for trigram in _windows(_marked(name), 3):
            self._names.setdefault(trigram, set()).add(name)

    def remove(self, name: str) -> None:
        for trigram in set(_windows(_marked(name), 3)):
            if (names := self._names.get(trigram)) is not None:
                names.discard(name)
                if not names:
                    del self._names[trigram]

    def likely(self, partial: str) -> Collection[str] | None:
        """Return the names that may fit, or None if the pieces are too short to tell."""
        trigrams = [trigram for piece in _marked(partial).split("*") for trigram in _windows(piece, 3)]
        holding = sorted((self._names.get(trigram, set()) for trigram in trigrams), key=len)
        return holding[0].intersection(*holding[1:]) if holding else None
