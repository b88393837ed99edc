"""A component's outputs as its daemon tends them: which have values, and which can be commanded."""

from collections.abc import Callable

from msgspec.structs import replace

from peis.ontology.functionality import Port
from peis.runtime import system
from peis.runtime.commands.channels import Channels
from peis.runtime.member.member import Member
from peis.runtime.member.subscription import Tuple
from peis.runtime.system import Advert
from peis.space.wire import Record


def _shown_at(port: Port) -> str:
    return f"{system.EMITS}/{port.key}" if port.event else port.key


class Outlets:
    def __init__(self, me: Member, advert: Advert, changed: Callable[[], None]) -> None:
        self.present: dict[str, bool] = {}  # false for one that had a value in this run
        self.channels = Channels(me, advert.name, self._send)
        self._me, self._advert, self._changed = me, advert, changed
        self._ports = advert.functionality.outputs
        self._keys = {_shown_at(port): port.key for port in self._ports}
        self._hidden: dict[str, Record] = {}

    def add(self, port: Port, is_live: bool) -> None:
        """A port of the same key gives way, and its value goes first, as that may no longer fit."""
        for old in (each for each in self._ports if each.key == port.key):
            self._me.withdraw(_shown_at(old))
            del self._keys[_shown_at(old)]
            self.present.pop(old.key, None)
        self._ports = (*(each for each in self._ports if each.key != port.key), port)
        self._keys[_shown_at(port)] = port.key
        self._advertise()
        if port.event and is_live:
            self._me.put(_shown_at(port), True)

    def _advertise(self) -> None:
        ports = tuple(replace(port, writable=port.key in self.channels) for port in self._ports)
        self._me.advertise(replace(self._advert, functionality=replace(self._advert.functionality, outputs=ports)))

    def note(self, key: str, is_present: bool) -> None:
        if key in self._keys and (is_present or self._keys[key] in self.present):
            self.present[self._keys[key]] = is_present
            self._changed()

    def withdraw(self) -> None:
        self.present.clear()
        for key in self._keys if self._me.present else ():
            self._me.withdraw(key)

    def reset(self, has_outage: bool) -> None:
        """Leave it with its saved outputs and its events or, during an outage, with nothing."""
        self.withdraw()
        for port in self._ports if self._me.present and not has_outage else ():
            if port.event:
                self._me.put(_shown_at(port), True)
            else:
                self._me.restore(port.key)

    def hide(self) -> None:
        slots = (self._me.owner.slots.get(key) for key in self._keys)
        self._hidden = {slot.key: slot.state for slot in slots if slot and slot.state}
        self.withdraw()

    def show(self) -> None:
        for key, record in self._hidden.items():
            t = Tuple(record, 0, self._me.node.data_now)
            self._me.put(key, t.value, age=t.age, steady=t.is_steady)

    def take_commands(self, is_safe_action: Callable[[str], bool]) -> None:
        """Open a channel for each output that is writable, or that its driver makes so later."""
        aliases: set[str] = set()

        def guard(key: str, is_set: bool, callers: list[str] | None) -> None:
            if is_set or not is_safe_action(key):
                self.channels.guard(key, is_set and key not in aliases, callers)

        def open_channel(key: str) -> None:
            self.channels.add(key)
            self._me.server.guard, self._me.server.was_set = guard, self.channels.note_set

        def made_writable(key: str, is_alias: bool) -> None:
            if is_alias:
                aliases.add(key)
            elif key not in self.channels and self._keys.get(key) == key:
                open_channel(key)
                self._advertise()

        for port in self._ports:
            if port.writable:
                open_channel(port.key)
        self._me.made_writable = made_writable

    async def _send(self, key: str, value: object, is_safe: bool) -> None:
        """Its leases and conditions bind a commander's wish, but never the safe value."""
        me = self._me
        if self._advert.name != me.name:  # we stand in for a program
            await me.set(f"{self._advert.name}/{key}", value, force=True)
        elif is_safe or not me.server.gate:
            await me.server.setters[key](value, None)
        else:
            async with me.server.gate(key, True, value):
                await me.server.setters[key](value, None)
