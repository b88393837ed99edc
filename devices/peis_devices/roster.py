"""The things that a bridge has found, each hosted under a name that stays its own."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Self

import peis

Serve = Callable[[str], Awaitable[None]]

_SAVED = "@names"
_RETRY = 5.0
_REMEMBERED = 50_000
NAME_LENGTH = 200


def check_name(name: object, what: str = "its name") -> str:
    if not (isinstance(name, str) and 0 < len(name) <= NAME_LENGTH):
        raise peis.Invalid(f"{what} must be text of 1 to {NAME_LENGTH} characters")
    return name


def literal(value: str) -> str:
    """Keep outside text from being read as a `<variable>`."""
    return value.replace("<", "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}")


class Roster:
    """Of two things with one name, the later is `name (identity)`. Names are saved, or a restart could swap doors."""

    def __init__(self, bridge: peis.Component) -> None:
        self._bridge = bridge
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._names: dict[str, list[str]] = {}  # by identity: its own name, and the one that it got
        self._holders: dict[str, str] = {}
        self._joining: dict[str, asyncio.Event] = {}
        self._is_saved = True
        self._saving = asyncio.Lock()

    async def __aenter__(self) -> Self:
        for saved in await self._bridge.me.find(f"{self._bridge.name}/{_SAVED}"):
            self._names = dict(list(saved.value["names"].items())[-_REMEMBERED:])
            self._holders = {label: identity for identity, (_, label) in self._names.items()}
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop(*self._tasks)

    def knows(self, identity: str, name: str) -> bool:
        """Start these first: a newcomer may have the name of one that is absent."""
        return identity in self._names and self._names[identity][0] == name

    def start(self, identity: str, name: str, serve: Serve) -> None:
        """`serve` gets the name to use, and awaits `host` with it."""
        own = f"{name} ({identity[:NAME_LENGTH]})"
        if not self.knows(identity, name):
            self.forget(identity)
            label = own if self._holders.get(name) in self._tasks else name
            self.forget(self._holders.get(label))
            self._names[identity] = [name, label]
            self._holders[label] = identity
            self._is_saved = False
        self._joining[identity] = asyncio.Event()
        self._tasks[identity] = asyncio.create_task(self._keep(identity, self._names[identity][1], own, serve))

    async def host(self, identity: str, label: str, guest: peis.Component) -> None:
        await peis.host(self._bridge, peis.escape(label), guest, joined=lambda: self._settle(identity))

    async def joined(self) -> None:
        """Wait until each thing that was started has joined, or has turned out unable to."""
        while self._joining:
            await next(iter(self._joining.values())).wait()

    def _settle(self, identity: str) -> None:
        if joining := self._joining.pop(identity, None):
            joining.set()

    async def stop(self, *identities: str) -> None:
        tasks = [self._tasks.pop(identity) for identity in identities]
        for identity, task in zip(identities, tasks, strict=True):
            task.cancel()
            self._settle(identity)
        await asyncio.gather(*tasks, return_exceptions=True)

    def forget(self, identity: str | None) -> None:
        if identity in self._names:
            self._holders.pop(self._names.pop(identity)[1], None)

    async def _save(self) -> None:
        async with self._saving:
            if not self._is_saved:
                self._is_saved = True
                try:
                    await asyncio.shield(self._bridge.me.save(_SAVED, {"format": 1, "names": self._names}))
                except peis.Error as error:  # a full disk must not cost the home a sensor
                    self._bridge.log.warning("cannot save the names of the devices: %s", error)

    async def _keep(self, identity: str, label: str, own: str, serve: Serve) -> None:
        try:
            await self._save()
            while True:
                try:
                    await serve(label)
                except* peis.NameTaken:
                    if label == own:
                        self._bridge.log.warning('the name "%s" is taken', label)
                        self._settle(identity)
                        await asyncio.sleep(_RETRY)
                    else:
                        self._bridge.log.warning('the name "%s" is taken, so it is "%s"', label, own)
                        label = own
        except Exception:
            self._bridge.log.exception('cannot host "%s"', label)
            self._settle(identity)
