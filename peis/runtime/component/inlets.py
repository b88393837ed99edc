"""What all ports that are linked to outputs have in common, and the input with one source."""

import logging
import math
from collections import deque
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self

from peis.errors import Error, Refused
from peis.ontology.frames import FRAME
from peis.ontology.functionality import Port, variable
from peis.runtime.component.ports import Declared
from peis.runtime.frames.placing import Origin, Placing, Setback
from peis.runtime.member.member import Member
from peis.runtime.member.subscription import Arrivals, Subscription, Tuple
from peis.runtime.system import EMITS
from peis.space.wire import EVENT, STATE, Record

if TYPE_CHECKING:
    from peis.runtime.frames.converter import Converter

_VALUES = (STATE, EVENT)
Changed = Callable[..., None]  # is given the `Input` whose source has changed, if that is what happened


class Inlet(Declared):
    """What the runtime needs of every port that is linked to outputs."""

    port: Port
    placing: Placing | None = None  # for a spatial type. It takes effect at the next `link`.
    _bell: Arrivals

    def attach(self, me: Member, port: Port, bell: Arrivals, changed: Changed) -> None:
        raise NotImplementedError

    def link(self, sources: Sequence[str]) -> None:
        raise NotImplementedError

    @property
    def sources(self) -> list[str]:
        raise NotImplementedError

    def expiries(self) -> dict[str, float]:
        """Return when each source stops being usable: minus infinity if it is absent."""
        raise NotImplementedError

    def setbacks(self) -> dict[str, Setback]:
        """Return each source that is of no use now for want of a transform, with the reason."""
        return {}

    def rewind(self) -> None:
        raise NotImplementedError

    def peek(self) -> Record | None:
        raise NotImplementedError

    def take(self) -> Tuple | None:
        """Take one update, and return it if it is a usable value."""
        raise NotImplementedError

    def __aiter__(self) -> Self:
        self._bell.note_reader()
        return self

    async def __anext__(self) -> Tuple:
        while True:
            if not self.peek():
                await self._bell.wait()
            if update := self.take():
                return update


class Input(Inlet):
    """Something that a component needs. `async for` yields its fresh values, and carries on when it is relinked.

    A value older than `max_age` seconds counts as missing. An `optional` input is linked only if something that runs
    anyway fits it, or if a task wants the output that its `wanted_with` names.
    A `feedback` input may depend on the component's own outputs, so the start does not wait for it.
    A spatial input makes do with `or_frame` if nothing in the ecology could give its own frame. Each value's `frame`
    then says so. Other keywords are properties that its source must have. If its type is a dataclass or a
    `msgspec.Struct`, values arrive as instances, and one that does not fit counts as missing.
    """

    def __init__(
        self,
        type: str | type[Any],
        /,
        *,
        max_age: float | None = None,
        optional: bool = False,
        feedback: bool = False,
        or_frame: str = "",
        wanted_with: str = "",
        **properties: Any,
    ) -> None:
        options = {"optional": optional, "feedback": feedback, "max_age": max_age, "or_frame": or_frame}
        self.port = self._describe(type, properties, wanted_with=wanted_with, **options)
        self.source: str | None = None
        """The address that it is linked to."""
        self._values: Subscription | Converter | None = None
        self._converter: Converter | None = None  # the same, while it is linked through transforms
        self._origin: Origin | None = None
        self._told: Setback | None = None
        self._emits: Subscription | None = None
        self._missed = 0
        self._judged: tuple[Record | None, bool] = None, True  # the last state, and whether it fits our class
        self._astray: Setback | None = None  # why its frame does not

    def attach(self, me: Member, port: Port, bell: Arrivals, changed: Changed) -> None:
        self._me, self.port, self._bell, self._changed = me, port, bell, changed
        self._carried: deque[Tuple] = deque()  # unread events of an earlier source

    def link(self, sources: Sequence[str]) -> None:
        source = sources[0] if sources else None
        if self._values:
            unread = (update for update in iter(self._values.take, None) if update.is_event or update.missed)
            self._carried += (update for update in unread if not (update.is_event and self._is_astray(update)))
        for subscription in (self._values, self._emits, self._origin):
            if subscription:
                subscription.close()
        self.source = source
        self._values = self._emits = self._origin = self._converter = self._astray = None
        self._judged = None, True
        if source:
            owner, _, key = source.partition("/")
            self._origin = Origin(self.me, source, self.placing, self._described) if self.placing else None
            self._emits = self.me.subscribe(f"{owner}/{EMITS}/{key}", lossy=True).open(lambda: self._changed(self))
            self._subscribe(source).reader.label = f"{self.me.name}/{self.key}"
            self._bell.ring()

    def _subscribe(self, source: str) -> Subscription:
        if not (self._origin and self.placing and self.placing.links):
            self._values = self.me.subscribe(source).open(self._arrived)
            return self._values
        from peis.runtime.frames.converter import Converter  # it loads numpy, which most daemons do without

        self._values = self._converter = Converter(self.me, self.key, self._origin, self._arrived)
        return self._converter.source

    @property
    def sources(self) -> list[str]:
        return [self.source] if self.source else []

    async def call(self, action: str, arguments: Any = None, **options: Any) -> Any:
        """Run an action of its source's owner, as `Member.call` does."""
        if not self.source:
            raise Refused(f'"{self.key}" is not linked, so there is nobody to call')
        return await self.me.call(f"{self.source.partition('/')[0]}/{action}", arguments, **options)

    def expiries(self) -> dict[str, float]:
        return {self.source: self.expiry()} if self.source else {}

    def setbacks(self) -> dict[str, Setback]:
        if not (self.source and self._origin) or self.expiry() > self.me.node.data_now():
            return {}
        setback = self._converter.setback(self.port.max_age) if self._converter else self._astray
        if setback and (not self._converter or self._converter.has_failed) and self.port.optional:
            self._tell(setback)  # its status says nothing of an input that it can do without
        return {self.source: setback} if setback else {}

    def _tell(self, setback: Setback) -> None:
        if setback != self._told:
            self._told = setback
            logging.getLogger(self.me.name).warning("%s", setback.why)

    def _described(self) -> None:
        """The source's advert has come, or has changed."""
        self._judged = None, True
        if self._converter:
            self._converter.wake()
        else:
            self.me.node.loop.call_soon(self._arrived)  # a view cannot be read while it is being told

    def _is_astray(self, update: Tuple) -> Setback | None:
        """Say so if a value that comes through no transform is not in our frame."""
        if self._converter or not (self._origin and self.placing):
            return None
        frame = self._origin.frame(update.value)
        return None if frame in (self.placing.goal, self.placing.fallback) else self._origin.astray(frame)

    def _instantiate(self, update: Tuple) -> bool:
        """A source may name its frame in its port alone, and the reader must know if it is the fallback."""
        fallback = self.placing and self.placing.fallback
        if fallback and self._origin and isinstance(update.value, dict) and not self._converter:
            update.value = update.value | {FRAME: self._origin.frame(update.value)}
        return super()._instantiate(update)

    @property
    def _is_held(self) -> bool:
        return bool(self._origin and not self._origin.is_known)

    def _arrived(self) -> None:
        self._bell.ring()
        self._changed(self)

    @property
    def latest(self) -> Tuple | None:
        """The source's state, or None while it is absent or older than `max_age`."""
        record = self._state()
        if record:
            self._bell.is_polled = True
        fresh = record and self.expiry() > self.me.node.data_now()
        update = Tuple(record, 0, self.me.node.data_now) if record and fresh else None
        return update if update and self._instantiate(update) else None

    def expiry(self) -> float:
        """Return when the input stops being usable: minus infinity if it is absent."""
        if not (self._values and self._emits):
            return -math.inf
        record = self._state() if self._class or self._origin else self._values.reader.only_state()
        if record is None:
            record = self._emits.reader.only_state()
            if record is None or (self._origin and not self._takes_events(self._origin)):
                return -math.inf
        if (max_age := self.port.max_age) is None:
            return math.inf
        last_event = self._values.reader.last_event
        return (last_event if last_event and last_event > record.stamp else record.stamp) + max_age

    def _takes_events(self, origin: Origin) -> bool:
        if self._converter:
            return not self._converter.has_failed
        frame = origin.frame(None)
        is_alike = not self.placing or frame in (self.placing.goal, self.placing.fallback)
        is_alike = is_alike or bool(variable(frame))  # then each event says
        self._astray = None if is_alike else origin.astray(frame)
        return origin.is_known and not self._astray

    def rewind(self) -> None:
        self._carried.clear()
        if self._values:
            self._values.rewind()

    def peek(self) -> Record | None:
        if self._carried:
            return self._carried[0]._record
        return self._values.reader.peek() if self._values and not (self._origin and self._is_held) else None

    def take(self) -> Tuple | None:
        if is_carried := bool(self._carried):
            update = self._carried.popleft()
        elif self._values and not (self._origin and self._is_held) and (taken := self._values.take()):
            update = taken
        else:
            return None
        record, max_age = update._record, self.port.max_age
        is_usable = record.kind in _VALUES
        if self._origin and is_usable and not is_carried and (astray := self._is_astray(update)):
            self._tell(astray)
            is_usable = False
        if max_age is not None and update._clock() - record.stamp > max_age:
            is_usable = False
        if not is_usable or ((self._class or self._origin) and not self._instantiate(update)):
            self._missed += update.missed + update.is_event
            return None
        if self._missed:
            update.missed, self._missed = update.missed + self._missed, 0
        return update

    def _state(self) -> Record | None:
        record = self._values.reader.only_state() if self._values else None
        if self._origin:
            if self._is_held or (self._converter and self._converter.has_failed):
                return None
            if not record:
                self._astray = None
        if not (record and (self._class or self._origin)):
            return record
        if record is not self._judged[0]:
            try:
                update = Tuple(record, 0, self.me.node.data_now)
                self._astray = self._is_astray(update)
                self._judged = record, not self._astray and self._instantiate(update)
            except Error:  # it cannot even be decoded
                self._judged = record, False
        return record if self._judged[1] else None
