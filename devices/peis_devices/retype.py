"""`retype`: the user's word on a key's type, which beats what a bridge makes of a device."""

import difflib
import functools
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import peis

T = TypeVar("T")


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(".*".join(map(re.escape, pattern.split("*"))), re.S)


def is_named(pattern: str, label: str, key: str | None = None) -> bool:
    """Tell whether a pattern of the user's means a device or its key, escaped or not. A `*` stands for any text."""
    rest = "" if key is None else f"/{key}"
    return any(_compiled(pattern).fullmatch(name + rest) for name in (label, peis.escape(label)))


def check_shape(bridge: peis.Component, given: str, wanted: str) -> None:
    """Raise unless values that have the shape of one type can have that of another."""
    has, needs = bridge.ontology.shape(given), bridge.ontology.shape(wanted)
    if isinstance(has, dict) and isinstance(needs, dict):
        fits = all(name.endswith("?") or has.get(name) == kind for name, kind in needs.items())
    else:
        fits = has == needs or "any" in (has, needs)
    if not fits:
        raise peis.Invalid(f"its values are {_plural(has)}, and those of {wanted} are {_plural(needs)}")


def _plural(shape: Any) -> str:
    if isinstance(shape, dict):
        return f"records of {', '.join(name for name in shape if not name.endswith('?'))}"
    return {"boolean": "true or false", "text": "text"}.get(shape, f"{shape}s")


def check_retyping(bridge: peis.Component, given: str, wanted: str, unit: str | None, is_settable: bool) -> None:
    """Raise unless a device's key, which reports in this unit, can take another type."""
    check_shape(bridge, given, wanted)
    if unit and bridge.ontology.unit(wanted):
        bridge.ontology.in_unit_of(wanted, 0, unit)
    if is_settable and bridge.ontology.moves(wanted):
        raise peis.Invalid("a motion command cannot be `set`, since nothing would stop it")


class Retype:
    """Make it in `setup`, so that `peis check` finds what can be found with no device."""

    def __init__(self, bridge: peis.Component, types: dict[str, str]) -> None:
        for address, type in types.items():
            device, _, key = address.rpartition("/")
            if not (device and key):
                raise peis.Invalid(f'retype: write "{address}" as device/key, such as "{address.strip("/")}/state"')
            try:
                bridge.ontology.check(type)
            except peis.Invalid as error:
                raise peis.Invalid(f'retype "{address}": {error}') from None
        self._bridge = bridge
        self._types = types
        self._patterns = [each for each in types if "*" in each]
        self._used: set[str] = set()
        self._fitted: dict[str, set[str]] = {}  # by entry: the addresses that it was applied to
        self._said: set[str] = set()

    def apply(self, label: str, key: str, port: T, retyped: Callable[[T, str], T]) -> T:
        """Return a port with the type that the user gave it. If `retyped` raises, the port stays as it is."""
        addresses = [each for each in (f"{label}/{key}", f"{peis.escape(label)}/{key}") if each in self._types]
        addresses += [each for each in self._patterns if is_named(each, label, key)]
        if not addresses:
            return port
        self._used.update(addresses)
        for each in addresses:
            self._fitted.setdefault(each, set()).add(f"{label}/{key}")
        type = self._types[addresses[0]]
        try:
            return retyped(port, type)
        except peis.Invalid as error:
            self._say(f'cannot retype "{label}/{key}" as {type}: {error}')
            return port

    def name_unused(self, addresses: Iterable[str]) -> None:
        """Say which entries have fitted no key, once all the devices are there and have these addresses."""
        unused = [each for each in self._types if each not in self._used]
        known = [each for each in addresses if each not in self._types] if unused else []
        for address in unused:
            self._used.add(address)
            hint = "".join(f' Did you mean "{each}"?' for each in difflib.get_close_matches(address, known, 1, 0.8))
            self._say(f'retype: no device has "{address}" yet.{hint}')

    def name_lapsed(self, addresses: set[str]) -> None:
        """Say which entries have lost all their keys, as when a heater's plug is renamed."""
        for entry, fitted in self._fitted.items():
            if fitted.isdisjoint(addresses):
                self._say(f'retype: no device has "{entry}" any more.')

    def _say(self, line: str) -> None:
        if line not in self._said:
            self._said.add(line)
            self._bridge.log.warning("%s", line)
