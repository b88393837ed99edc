"""Values of properties that nothing has, and what was probably meant by them."""

import re
from collections.abc import Iterable

from peis.errors import closest
from peis.ontology.functionality import Port, variable

_NUMBER = re.compile(r"\d+")


class Names:
    """The values that one property is known to take."""

    def __init__(self, key: str, values: Iterable[str]) -> None:
        self.values = set(values)
        self._folded = {value.casefold(): value for value in sorted(self.values)}
        self._series = {_NUMBER.sub("0", each): value for each, value in self._folded.items()}
        self._cutoff = 0.6 if key == "of" else 0.75  # rooms' names are much alike, as bedroom and bathroom are

    def sibling(self, value: str) -> str | None:
        """Return a name that differs only in its numbers. With `rover1` here, `rover2` may well be on its way."""
        return None if value.casefold() in self._folded else self._series.get(_NUMBER.sub("0", value.casefold()))

    def meant(self, value: str) -> str | None:
        if value in self.values:
            return None
        if sibling := self.sibling(value):
            return sibling
        close = closest(value, self._folded, self._cutoff)
        return self._folded[close] if close else None


def values_in(ports: Iterable[Port]) -> dict[str, set[str]]:
    """Return the values that some ports give to each property."""
    values: dict[str, set[str]] = {}
    for port in ports:
        for key, value in port.properties.items():
            if not variable(value):
                values.setdefault(key, set()).add(value)
    return values
