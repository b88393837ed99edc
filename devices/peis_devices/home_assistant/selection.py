"""`include` and `exclude`: which of Home Assistant's devices and entities join."""

import asyncio
from collections.abc import Mapping

import peis
from peis_devices.retype import is_named
from peis_devices.smart_home.strays import Strays

_SAVED = "@excluded"


class Selection:
    """What an entry of `exclude` names exactly is remembered by its identity, or a new name would let a lock in."""

    def __init__(self, bridge: peis.Component, include: list[str], exclude: list[str]) -> None:
        self._bridge = bridge
        self._include = include
        self._exclude = exclude
        self._strays = Strays(bridge, {"include": include, "exclude": exclude})
        self._kept_out: dict[str, str] = {}  # by identity: the entry that named it
        self._saved: dict[str, str] = {}
        self._names: set[str] = set()  # those that were asked about since the last review
        self._renamed: dict[str, str] = {}  # by new name: the entry that keeps it out
        self._told: set[str] = set()

    async def load(self) -> None:
        for saved in await self._bridge.me.find(f"{self._bridge.name}/{_SAVED}"):
            self._saved = saved.value["entries"]
        self._kept_out = {identity: entry for identity, entry in self._saved.items() if entry in self._exclude}

    def wants(self, names: Mapping[str, str]) -> bool:
        """Take an entity's id and its device's name, each with an identity that outlasts it."""
        self._names.update(names)
        entries = {name: [each for each in self._exclude if is_named(each, name)] for name in names}
        for name, identity in names.items():
            if exact := [each for each in entries[name] if "*" not in each]:
                self._kept_out[identity] = exact[0]
        if any(entries.values()):
            return False
        if renamed := {name: self._kept_out[each] for name, each in names.items() if each in self._kept_out}:
            self._renamed |= renamed
            return False
        return not self._include or any(is_named(each, name) for each in self._include for name in names)

    async def review(self) -> None:
        """Call it once `wants` has been asked about the whole home."""
        for name in sorted(self._renamed.keys() - self._told):
            self._bridge.log.warning(
                'exclude: "%s" is now named "%s", and stays out. Write its new name.', self._renamed[name], name
            )
        self._strays.tell(self._names | set(self._renamed.values()))
        self._told, self._renamed, self._names = set(self._renamed), {}, set()
        if self._kept_out != self._saved:
            self._saved = dict(self._kept_out)
            try:
                await asyncio.shield(self._bridge.me.save(_SAVED, {"format": 1, "entries": self._saved}))
            except peis.Error as error:
                self._bridge.log.warning("cannot save which devices are excluded: %s", error)
