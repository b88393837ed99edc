"""One of Home Assistant's devices as a component."""

import asyncio
import contextlib
import inspect
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from msgspec.structs import replace

import peis
from peis_devices.home_assistant.connection import Connection, check
from peis_devices.home_assistant.features import COLOURS, EntityFeature, Service
from peis_devices.home_assistant.states import State, States
from peis_devices.smart_home.device import Device, action_taking
from peis_devices.smart_home.placing import Placed

OUT_OF_REACH = "Home Assistant is out of reach"

_BACKLOG = 1000  # of presses
_PROMPTLY = 1.0  # a command waits so long for Home Assistant's answer before the next may follow it
_TO_SHOW = 8.0  # of stillness, which is less than a caller waits by default
_UNDER_WAY = ("opening", "closing", "locking", "unlocking", "arming", "disarming")
_MIXES = {"rgbww_color": "rgbcw", "rgbw_color": "rgbw"}  # colours that can be set, and are read as plain RGB


@dataclass
class Line:
    """What the devices of one bridge share."""

    states: States = field(default_factory=States)
    connection: Connection | None = None
    running: dict[str, "EntityDevice"] = field(default_factory=dict)  # by entity


@dataclass(eq=False)
class _Sent:
    feature: EntityFeature
    order: Service
    before: State
    code: str | None
    answer: "asyncio.Future[Any]" = field(init=False)
    news: asyncio.Event = field(default_factory=asyncio.Event)
    was_shown: bool = False  # if only for a moment, as by a lock that shuts again by itself


class EntityDevice(Device[EntityFeature]):
    is_steady = True

    def __init__(self, bridge: peis.Component, line: Line, placed: Placed[EntityFeature]) -> None:
        super().__init__(bridge, placed)
        self._line = line
        self._parts: dict[str, list[EntityFeature]] = defaultdict(list)  # by entity
        for each in placed.features:
            self._parts[each.entity].append(each)
        self._presses: deque[tuple[str, Any]] = deque(maxlen=_BACKLOG)
        self._pressed = asyncio.Event()
        self._last: dict[str, _Sent] = {}  # by key
        self._awaited: set[_Sent] = set()
        self._blamed: set[str] = set()

    async def run(self) -> None:
        self.offer()
        self._line.running |= dict.fromkeys(self._parts, self)
        try:
            self.review()
            while True:
                self._pressed.clear()
                while self._presses:
                    await self.emit(*self._presses.popleft())
                await self._pressed.wait()
        finally:
            self.readings.clear()
            self._presses.clear()
            for entity in self._parts:
                del self._line.running[entity]

    # Reading

    def _state(self, entity: str) -> State:
        return self._line.states.get(entity) or State()

    def is_available(self, feature: EntityFeature) -> bool:
        return self._state(feature.entity).is_available

    def review(self) -> None:
        """Take in that Home Assistant has come or gone."""
        self.outage = self._outage()
        self.readings.clear()
        for entity in self._parts:
            self._read(entity)
        self.changed.set()

    def hear(self, entity: str, before: State | None) -> None:
        state = self._state(entity)
        if state.is_available != bool(before and before.is_available) and self._outage() != self.outage:
            self.review()
        else:
            self._read(entity)
        for each in self._parts[entity]:
            if each.event and before and _is_new(state, before) and (value := self._value(each)):
                self._presses.append((each.key, value))
                self._pressed.set()

    def _outage(self) -> str:
        if not self._line.connection:
            return OUT_OF_REACH
        return "" if any(self._state(entity).is_available for entity in self._parts) else "it is offline"

    def _read(self, entity: str) -> None:
        now = asyncio.get_running_loop().time()
        for each in self._parts[entity]:
            if each.is_read and not each.event:
                self.store(each, self._value(each), now)
        for sent in {*self._awaited, *self._last.values()}:
            if sent.feature.entity == entity:
                sent.was_shown = sent.was_shown or self._shows(sent)
                sent.news.set()

    def _value(self, feature: EntityFeature) -> Any:
        try:
            if (value := feature.read(self, self._state(feature.entity))) is not None:
                self.ontology.check_value(feature.type, value)
        except peis.Invalid as error:
            if feature.key not in self._blamed:
                self._blamed.add(feature.key)
                self.log.warning("%s is unknown, as %s", feature.key, error)
            return None
        self._blamed.discard(feature.key)
        return value

    # Driving

    def _action(self, feature: EntityFeature, order: Service) -> Callable[..., Awaitable[None]]:
        if order.takes is None:
            return super()._action(feature, order)

        async def act(arguments: dict[str, Any]) -> None:
            data = {name: value for name, value in arguments.items() if value is not None}
            shown = () if "flash" in data else order.shown  # a lamp that has flashed may be as it was
            await self.send(feature, replace(order, data=data, shown=shown))
            await self.confirm(feature)

        return action_taking(list(inspect.signature(order.takes).parameters.values()), act)

    def is_one_step(self, feature: EntityFeature, asked: float, reported: float) -> bool:
        return bool(feature.span) and feature.shows(self, asked, reported)

    def order(self, feature: EntityFeature, value: Any) -> Service:
        if feature.orders:
            return feature.orders[value]
        command = feature.command
        assert command
        if command.field is None:
            return replace(command, data=_colour(value))
        theirs = feature.theirs(self, value) if feature.kind == "number" else value
        if feature.span:
            theirs = max(round(theirs), 1 if value else 0)  # a little is not off
        data = {command.field: theirs}
        if command.partner:
            data[command.partner] = self._state(feature.entity).attributes.get(command.partner)
            if data[command.partner] is None:
                raise peis.Refused("it has no range of targets in its present mode")
        return replace(command, data=data, value=None if command.is_respelt else value)

    async def send(self, feature: EntityFeature, order: Service, code: str | None = None) -> None:
        connection = self._line.connection
        if self._line.running.get(feature.entity) is not self:
            raise peis.Refused("it is stopped")
        if not connection:
            raise peis.Refused(OUT_OF_REACH)
        if not self.is_available(feature):  # Home Assistant would answer with success
            raise peis.Refused("it is offline")
        sent = _Sent(feature, order, self._state(feature.entity), code)
        sent.answer = await connection.call(order.name, feature.entity, order.data | ({"code": code} if code else {}))
        self._awaited.add(sent)
        try:
            await asyncio.wait([sent.answer], timeout=_PROMPTLY)
        finally:
            self._awaited.discard(sent)
        if sent.answer.done():
            check(sent.answer.result(), code)
        self._last[feature.key] = sent

    async def confirm(self, feature: EntityFeature) -> None:
        sent = self._last.pop(feature.key)
        self._awaited.add(sent)
        try:
            check(await asyncio.shield(sent.answer), sent.code)
            await self._until_shown(sent)
        except asyncio.CancelledError:  # by the caller's deadline, for which this is the better answer
            raise self._unconfirmed(feature, "yet") from None
        finally:
            self._awaited.discard(sent)

    async def _until_shown(self, sent: _Sent) -> None:
        loop, feature = asyncio.get_running_loop(), sent.feature
        seen, deadline = None, 0.0
        while not (sent.was_shown or self._shows(sent)):
            state = self._state(feature.entity)
            if state.state == "jammed" and state is not sent.before:
                raise peis.Refused("it is jammed")
            if not state.is_available:
                raise peis.OutcomeUnknown(f"it was sent, and then {self.outage or 'it was offline'}")
            progress = state.state, self._value(feature), _reached(sent.order, state)
            if progress != seen or state.state in _UNDER_WAY:
                seen, deadline = progress, loop.time() + _TO_SHOW
            if loop.time() >= deadline:
                raise self._unconfirmed(feature, f"after {_TO_SHOW:g} s")
            sent.news.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout_at(deadline):
                    await sent.news.wait()

    def _shows(self, sent: _Sent) -> bool:
        order, state = sent.order, self._state(sent.feature.entity)
        if not state.is_available:
            return False
        if order.is_stamped:
            return state.state != sent.before.state
        if order.value is not None:
            return sent.feature.shows(self, order.value, self._value(sent.feature))
        if order.reaches and (reached := _reached(order, state)) is not None and abs(reached - order.reaches[1]) > 1:
            return False
        return not order.shown or state.state in order.shown

    def _unconfirmed(self, feature: EntityFeature, when: str) -> peis.OutcomeUnknown:
        shown = self._value(feature) if feature.attribute else self._state(feature.entity).state
        return peis.OutcomeUnknown(f"it was sent, but the state does not show it {when}: {feature.key} is {shown}")


def _reached(order: Service, state: State) -> float | None:
    percent = state.attributes.get(order.reaches[0]) if order.reaches else None
    return percent if isinstance(percent, int | float) else None


def _is_new(state: State, before: State) -> bool:
    """An event's state is its time. An entity that returns has the time of its last one, which is no new press."""
    if state.state == before.state:
        return False
    try:
        return before.is_available or 0 < before.changed <= datetime.fromisoformat(state.state).timestamp()
    except ValueError:
        return False


def _colour(value: Any) -> dict[str, Any]:
    for name, fields in (_MIXES | COLOURS).items():
        if isinstance(value, dict) and all(each in value for each in fields):
            return {name: [value[each] for each in fields]}
    raise peis.Refused("a colour has the fields r, g and b, or h and s, or x and y")
