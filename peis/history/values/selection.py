"""Which addresses are kept, and which values are secrets."""

import re
from typing import Any

from peis.history.settings import Keeping, is_pattern
from peis.runtime.redaction import HIDDEN, without_logins
from peis.space.address import Trie

# Narrower than for settings, as a ping, a key press, pin 13 and an error code are all worth keeping.
_SECRET = re.compile(
    r"passw|passphrase|secret|token|credential|api.?key|(?<![a-z])(pwd|psk|pin)$"
    r"|(^|(pin|user|alarm|lock|door|access|entry|master|arm|key|pass|action).?)code$",
    re.I,
)


class Selection:
    def __init__(self, keeping: Keeping) -> None:
        include = keeping.include or ["**"]
        self._include, self._exclude = _Choice(include), _Choice(keeping.exclude)
        self._named = set(keeping.include)
        self.patterns = ["**"] if self._include.types else list(dict.fromkeys(include))
        """What to subscribe to."""

    def keeps(self, address: str, lineage: tuple[str, ...]) -> bool:
        """`lineage` is the address's type with its ancestors."""
        return self._include.covers(address, lineage) and not self._exclude.covers(address, lineage)

    def is_secret(self, address: str) -> bool:
        return address not in self._named and is_named_secret(address)


class _Choice:
    def __init__(self, entries: list[str]) -> None:
        self.types = {each for each in entries if not is_pattern(each)}
        self._patterns: Trie[str] = Trie()
        for pattern in filter(is_pattern, entries):
            self._patterns.add(pattern, pattern)

    def covers(self, address: str, lineage: tuple[str, ...]) -> bool:
        return bool(self._patterns.covering(address)) or not self.types.isdisjoint(lineage)


def is_named_secret(address: str) -> bool:
    return bool(_SECRET.search(address.rpartition("/")[2]))


def without_secrets(value: Any) -> Any:
    """Return the very same object if it holds none."""
    if isinstance(value, str):
        return value if (clean := without_logins(value)) == value else clean
    if isinstance(value, list):
        items = [without_secrets(each) for each in value]
        return value if all(new is old for new, old in zip(items, value, strict=True)) else items
    if isinstance(value, dict):
        fields = {key: HIDDEN if _SECRET.search(str(key)) else without_secrets(each) for key, each in value.items()}
        return value if all(fields[key] is each for key, each in value.items()) else fields
    return value
