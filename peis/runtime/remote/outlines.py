"""Components as they look from outside: what they give and how they stand, but not what they need."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, Self

import msgspec
from msgspec import Struct

from peis.ontology.functionality import Cost, Port
from peis.ontology.types import Type
from peis.runtime import system
from peis.runtime.component.component import Component
from peis.runtime.member.subscription import Subscription, Tuple
from peis.runtime.system import Advert, Device, State, Status

_PER_TURN = 100
_TYPES: dict[str, Any] = {
    system.FUNCTIONALITY: Advert,
    system.STATUS: Status,
    system.COST: Cost,
    system.LISTED: bool,
    f"{system.DEVICE}/*": Device,
}


class Outline(Struct, frozen=True, omit_defaults=True):
    """A component's `outputs`, `cost` and `state`. It names none of its sources, conditions, resources or settings."""

    outputs: tuple[Port, ...] = ()
    types: dict[str, Type] = {}  # those of its outputs that are not built in
    cost: Cost = 1
    needs_task: bool = False  # it runs only for one
    is_exclusive: bool = False  # it uses a resource
    is_stand_in: bool = False
    life: int = 0  # another number after each restart, and 0 while it has no process
    state: State = "idle"
    is_out: bool = False  # it is lost, or what it stands for is out of reach
    reason: str = ""
    present: dict[str, bool] = {}  # the outputs that have had a value in this run, and whether they have one now
    tasks: tuple[str, ...] = ()  # that it serves
    commands: tuple[Port, ...] = ()  # its ports of that kind


class Outlines(Mapping[str, Outline]):
    """The `Outline` of each component, by name. Enter it with `async with`. `changed` gets each name that changes.

    A component that is lost stays, with `is_out`, for as long as a file or a bridge may bring it back.
    """

    def __init__(self, reader: Component, changed: Callable[[str], None]) -> None:
        self._reader, self._changed = reader, changed
        self._subscriptions: dict[str, Subscription] = {}
        self._values: dict[str, dict[str, Any]] = {key: {} for key in _TYPES}  # by name; devices by address
        self._lives: dict[str, int] = {}
        self._last: dict[str, Advert] = {}
        self._outlines: dict[str, Outline] = {}
        self._declared: set[str] = set()
        self._stale: set[str] = set()
        self._asleep: dict[str, tuple[Advert, Status]] = {}
        self._reading: asyncio.Handle | None = None

    async def __aenter__(self) -> Self:
        self._subscriptions = {key: self._reader.me.subscribe(f"*/{key}", lossy=True) for key in _TYPES}
        try:
            for each in [each.open(self._arrived) for each in self._subscriptions.values()]:
                await each.synced()
            self._arrived()
            while self._reading:
                await asyncio.sleep(0)
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        while self._subscriptions:
            self._subscriptions.popitem()[1].close()

    def __getitem__(self, name: str) -> Outline:
        return self._outlines[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._outlines)

    def __len__(self) -> int:
        return len(self._outlines)

    def _arrived(self) -> None:
        self._reading = self._reading or asyncio.get_running_loop().call_soon(self._read)

    def _read(self) -> None:
        """A bridge's thousand devices are gone through over several turns of the loop."""
        self._reading = None
        for key, subscription in self._subscriptions.items():
            for update in iter(subscription.take, None):
                self._stale |= self._note(key, update)
        names = [self._stale.pop() for _ in range(min(_PER_TURN, len(self._stale)))]
        if self._stale and self._subscriptions:
            self._arrived()
        for name in sorted(names):
            outline = None if system.RESERVED.fullmatch(name) else self._outline(name)
            if outline == self._outlines.get(name):
                continue
            if outline:
                self._outlines[name] = outline
            else:
                del self._outlines[name]
            self._changed(name)

    def _note(self, key: str, update: Tuple) -> set[str]:
        """Return the names that an update may bear on."""
        is_device = _TYPES[key] is Device
        name = update.address if is_device else update.owner.removesuffix(system.PROXY)
        self._values[key].pop(name, None)
        with suppress(msgspec.ValidationError):  # as a deletion is
            self._values[key][name] = msgspec.convert(update.value, _TYPES[key])
        if key == system.FUNCTIONALITY:
            self._lives[name] = update.incarnation
        if is_device:
            devices: list[Device] = list(self._values[key].values())
            self._declared = {name for device in devices for name in device.components}
            self._asleep = {
                advert.name: (advert, Status(pinned=device.pinned.get(advert.name, {})))
                for device in devices
                if device.state in ("asleep", "starting", "running")
                for advert in device.adverts
            }
        if is_device or key == system.LISTED:
            return self._asleep.keys() | (self._last.keys() - self._values[system.FUNCTIONALITY].keys())
        return {name}

    def _outline(self, name: str) -> Outline | None:
        advert, status = (self._values[key].get(name) for key in (system.FUNCTIONALITY, system.STATUS))
        if not advert:
            self._lives.pop(name, None)
        life = self._lives.get(name, 0) if status else 0
        if not life:
            advert, status = self._asleep.get(name) or (self._expected(name), None)
        if not advert or any(advert.functionality.mistakes(None)):
            self._last.pop(name, None)
            return None
        self._last[name] = advert
        functionality, pinned = advert.functionality, status.pinned if status else {}
        ontology = self._reader.ontology.with_classes(functionality.types)
        lineages = (each for port in functionality.outputs for each in ontology.lineage(port.type))
        runs_anyway = functionality.runs_unasked(pinned) and bool(pinned or not functionality.uses)
        return Outline(
            functionality.outputs,
            {each: ontology.added[each] for each in lineages if each in ontology.added},
            self._values[system.COST].get(name, functionality.cost),
            needs_task=not runs_anyway,
            is_exclusive=bool(functionality.uses),
            is_stand_in=functionality.is_stand_in,
            life=life,
            state=status.state if status else "idle",
            is_out=not status or bool(status.outage),
            reason=status.reason if status else "it is lost",
            present=status.outputs if status else {},
            tasks=tuple(status.assignment.tasks) if status else (),
            commands=tuple(port for port in functionality.inputs if port.command),
        )

    def _expected(self, name: str) -> Advert | None:
        """Return the last advert of one that is gone, if it may return."""
        last = self._last.get(name)
        is_struck_off = last and last.parent in self._values[system.LISTED]
        return last if last and last.is_among(self._declared) and not is_struck_off else None
