"""The things that a bridge has found, each hosted under a name that stays its own."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Self

import peis

Serve = Callable[[str], Awaitable[None]]

_SAVED = "@names"
_RETRY = 5.0
_NAME_LENGTH = 200


def check_name(name: object, what: str = "its name") -> str:
    if not (isinstance(name, str) and 0 < len(name) <= _NAME_LENGTH):
        raise peis.Invalid(f"{what} must be text of 1 to {_NAME_LENGTH} characters")
    return name


def literal(value: str) -> str:
    """Keep outside text from being read as a `<variable>`."""
    return value.replace("<", "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}")


class Roster:
    """Of two things with one name, the later is `name (identity)`. That is saved, or a restart could swap two doors."""

    def __init__(self, bridge: peis.Component) -> None:
        self._bridge = bridge
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._holders: dict[str, str] = {}  # the identity, by name
        self._contested: dict[str, str] = {}

    async def __aenter__(self) -> Self:
        for saved in await self._bridge.me.find(f"{self._bridge.name}/{_SAVED}"):
            self._contested = saved.value["holders"]
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop(*self._tasks)

    def start(self, identity: str, name: str, serve: Serve) -> None:
        """`serve` gets the name to use, and hosts the thing under it."""
        self._tasks[identity] = asyncio.create_task(self._keep(identity, name, serve))

    async def stop(self, *identities: str) -> None:
        tasks = [self._tasks.pop(identity) for identity in identities]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def release(self, identity: str) -> None:
        """Let others have the name of a thing that was removed or renamed."""
        if identity in self._contested.values():
            await self._save({name: holder for name, holder in self._contested.items() if holder != identity})

    async def _save(self, contested: dict[str, str]) -> None:
        self._contested = contested
        await self._bridge.me.save(_SAVED, {"format": 1, "holders": contested})

    async def _keep(self, identity: str, name: str, serve: Serve) -> None:
        holder = self._contested.get(name) or self._holders.setdefault(name, identity)
        own = f"{name} ({identity[:_NAME_LENGTH]})"
        label = name if holder == identity else own
        try:
            if holder != identity and name not in self._contested:
                await self._save(self._contested | {name: holder})
            while True:
                try:
                    await serve(label)
                except* peis.NameTaken:
                    self._bridge.log.warning('the name "%s" is taken%s', label, f', so it is "{own}"' * (label != own))
                    await asyncio.sleep(_RETRY if label == own else 0)
                    label = own
        except Exception:
            self._bridge.log.exception('cannot host "%s"', label)
        finally:
            if self._holders.get(name) == identity:
                del self._holders[name]
