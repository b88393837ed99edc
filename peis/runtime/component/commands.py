"""Ports through which a component commands devices."""

import asyncio
import itertools
from collections.abc import Sequence
from typing import Any

from peis.errors import Invalid, Refused
from peis.ontology.functionality import Port
from peis.ontology.types import Shape, misfit
from peis.reasons import Kind, Reason, because
from peis.runtime.component.inlets import Changed, Inlet, Input
from peis.runtime.component.inputs import Inputs
from peis.runtime.member.member import Member
from peis.runtime.member.subscription import Arrivals
from peis.runtime.system import COMMANDED, PROXY, WISH, Commanded, Wish
from peis.space import values

_LAST_WORD = 2.0  # how long a wish stays after its release, so that a device that is there cannot miss it
_serials = itertools.count()


class Wishing(Inlet):
    """A commander only says what it wishes. The device's own daemon does the rest, and so goes on without it."""

    shape: Shape = "any"

    def attach(self, me: Member, port: Port, bell: Arrivals, changed: Changed) -> None:
        super().attach(me, port, bell, changed)
        self._value: Any = None
        self._serial = ""
        self._is_holding = self._is_ending = False
        self._commanded = me.view(type=Commanded).open(changed)

    def link(self, sources: Sequence[str]) -> None:
        before = set(self.sources)
        super().link(sources)
        self._commanded.follow(
            f"{owner}{ending}/{COMMANDED}/{key}"
            for owner, _, key in (source.partition("/") for source in sources)
            for ending in ("", PROXY)
        )
        if self._is_holding:
            self._let_go(sorted(before.difference(sources)))
            self._wish([source for source in sources if source not in before])

    async def set(self, value: Any) -> None:
        """Wish for a value. It returns at once, and peis repeats the command until the device follows."""
        self._fit(value, f'a value of "{self.key}"')
        if problem := misfit(value, self.shape) or (value is None and "cannot be None"):
            raise Invalid(f'"{self.key}" commands a {self.port.type}, which {problem}')
        if self._is_ending:
            return  # it has been made safe
        if not self._is_holding:
            raise Refused(f'"{self.key}" can be set only while {self.me.name} runs')
        value = _plain(value)
        if self._value is None or values.encode(value) != values.encode(self._value):
            self._value = value
            self._serial = self._next_serial()
            self._wish(self.sources)

    @property
    def unmet(self) -> dict[str, Reason]:
        """Why each device that does not follow the wish doesn't, by address."""
        found = {}
        for source in self.sources if self._is_holding and self._value is not None else ():
            owner, _, key = source.partition("/")
            commanded = self._commanded.get(f"{owner}/{COMMANDED}/{key}")
            commanded = commanded or self._commanded.get(f"{owner}{PROXY}/{COMMANDED}/{key}")
            if owner not in self.me.node.space.directory.holders:
                found[source] = because(Kind.UNREACHABLE, address=source)
            elif commanded and commanded.holder not in ("", self.me.name.removesuffix(PROXY)):
                found[source] = because(Kind.HELD, address=source, name=commanded.holder)
            elif commanded and commanded.unmet:
                found[source] = commanded.unmet
        return found

    # For the runtime

    def hold(self, is_new_run: bool) -> None:
        self._value = None if is_new_run else self._value
        self._is_holding, self._is_ending, self._serial = True, False, self._next_serial()
        self._wish(self.sources)

    def make_safe(self) -> None:
        """Let go at once if there is a safe value. Without one, a `finally` may still have the last word."""
        if self.port.safe is not None and self._is_holding:
            self.release()
            self._is_ending = True

    def release(self) -> None:
        if self._is_holding:
            self._let_go(self.sources)
        self._is_holding = self._is_ending = False

    def _next_serial(self) -> str:
        return f"{self.me.incarnation}.{next(_serials)}"

    def _wish(self, sources: Sequence[str]) -> None:
        for source in sources if self.me.present else ():
            self.me.put(f"{WISH}/{source}", Wish(self._serial, self._value, self.port.safe))

    def _let_go(self, sources: Sequence[str]) -> None:
        safe = self.port.safe
        last = Wish(self._serial, self._value) if safe is None else Wish(self._next_serial(), safe, safe)
        for source in sources if self.me.present else ():
            self.me.put(f"{WISH}/{source}", Wish(last.serial, last.value, safe, is_released=True), ttl=_LAST_WORD)


class Command(Wishing, Input):
    """One writable output that fits, booked for this component. `latest` is what the device reports.

    The device's own daemon sends `safe` when this component is released, lost or out of lease. Other keywords are
    properties that the device must have.
    """

    def __init__(self, type: str | type[Any], /, *, safe: Any = None, **properties: Any) -> None:
        super().__init__(type)
        self.port = self._describe(type, properties, command=True, safe=_plain(safe))


class Commands(Wishing, Inputs):
    """As `Command`, for every writable output that fits and that no other component has booked."""

    def __init__(
        self,
        type: str | type[Any],
        /,
        *,
        safe: Any = None,
        at_least: int = 1,
        at_most: int | None = None,
        **properties: Any,
    ) -> None:
        counts = {"many": True, "at_least": at_least, "at_most": at_most, "optional": at_least == 0}
        self.port = self._describe(type, properties, command=True, safe=_plain(safe), **counts)

    async def call(self, action: str, arguments: Any = None, *, source: str | None = None, **options: Any) -> Any:
        """Run an action of one device or, with no `source`, of each, and return their replies by address."""
        if source:
            return await super().call(action, arguments, source=source, **options)
        devices = {each.partition("/")[0]: each for each in self.sources}.values()
        calls = [Inputs.call(self, action, arguments, source=each, **options) for each in devices]
        return dict(zip(devices, await asyncio.gather(*calls), strict=True))


def _plain(value: Any) -> Any:
    """Return our own copy, as the device will see it. Wishes are compared with ==, which arrays do not answer."""
    data, buffers = values.encode(value)
    if buffers:
        raise Invalid("a command's value cannot hold a numpy array. Use a list.")
    return values.decode(data, buffers)
