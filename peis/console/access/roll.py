"""Remembers the processes that were lost, of which the ecology itself keeps no trace."""

import asyncio
import secrets
from dataclasses import dataclass, field

import msgspec

from peis.runtime import system
from peis.runtime.member.member import Member
from peis.runtime.member.subscription import Tuple
from peis.runtime.system import Advert, Presence

_KEPT = 1000  # processes


@dataclass
class Lost:
    host: str
    device: str
    pid: int
    since: float
    is_supervisor: bool
    members: dict[str, Advert | None] = field(default_factory=dict)
    id: str = field(default_factory=lambda: secrets.token_hex(4))


class Roll:
    """One that leaves in good order is not lost. A lost one stays until it or its successor joins."""

    def __init__(self, me: Member) -> None:
        self._me = me
        self._present: dict[str, Presence] = {}
        self._adverts: dict[str, Advert] = {}
        self._lost: dict[tuple[str, str], Lost] = {}

    @property
    def lost(self) -> list[Lost]:
        return list(self._lost.values())

    def forget(self, id: str) -> None:
        """Forget a process or, if it is a supervisor, all of its host."""
        hosts = {each.host for each in self.lost if each.id == id and each.is_supervisor}
        self._lost = {key: each for key, each in self._lost.items() if each.id != id and each.host not in hosts}

    async def keep(self) -> None:
        """Run until cancelled."""
        await asyncio.gather(*(self._follow(key) for key in (system.MEMBER, system.FUNCTIONALITY, system.RETIRED)))

    async def _follow(self, key: str) -> None:
        async with self._me.subscribe(f"*/{key}", lossy=True) as updates:
            async for update in updates:
                try:
                    self._note(update)
                except (msgspec.ValidationError, RecursionError):
                    continue  # anyone may put anything under these keys

    def _note(self, update: Tuple) -> None:
        name = update.owner
        if update.key == system.MEMBER and update.is_state:
            self._present[name] = presence = msgspec.convert(update.value, Presence)
            self._strike({name})
            self._lost.pop(_place(name, presence), None)
        elif update.key == system.MEMBER and update.deleted and name in self._present:
            presence, advert = self._present.pop(name), self._adverts.pop(name, None)
            if update.lost and (presence.listed or _is_supervisor(name)):
                self._lose(name, presence, advert)
        elif update.key == system.FUNCTIONALITY and update.is_state:
            self._adverts[name] = msgspec.convert(update.value, Advert)
        elif update.key == system.RETIRED and update.is_state:
            self._strike(set(msgspec.convert(update.value, list[str])))

    def _lose(self, name: str, presence: Presence, advert: Advert | None) -> None:
        new = Lost(presence.host, presence.device, presence.pid, self._me.now(), _is_supervisor(name))
        self._lost.setdefault(_place(name, presence), new).members[name] = advert
        if len(self._lost) > _KEPT:
            del self._lost[next(iter(self._lost))]

    def _strike(self, names: set[str]) -> None:
        for key, each in list(self._lost.items()):
            for name in names & each.members.keys():
                del each.members[name]
            if not each.members:
                del self._lost[key]


def _is_supervisor(name: str) -> bool:
    return bool(system.SUPERVISOR.fullmatch(name))


def _place(name: str, presence: Presence) -> tuple[str, str]:
    """A supervisor's successor may have another name."""
    return presence.host, "" if _is_supervisor(name) else presence.device
