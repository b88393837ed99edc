"""One device of a home as a component: its outputs, what can be set, and its actions."""

import asyncio
import functools
import inspect
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic

import peis
from peis_devices.roster import literal
from peis_devices.smart_home.features import FeatureT
from peis_devices.smart_home.placing import Placed

UNREAD = "its state is not known yet"


@dataclass
class Reading:
    value: Any
    time: float


class Device(peis.Component, Generic[FeatureT]):
    """A bridge derives from this, calls `offer` as it starts to run, and calls `store` with what the device reports."""

    is_steady: ClassVar[bool] = False  # whether silence means that nothing has changed

    def __init__(self, bridge: peis.Component, placed: Placed[FeatureT]) -> None:
        super().__init__()
        self.cost, self.ontology = placed.cost, bridge.ontology
        self.outage = UNREAD  # from the start, or a task could take it and lose it again
        self.label = placed.label
        self.features = {each.key: each for each in placed.features}
        self.readings: dict[str, Reading] = {}
        self.changed = asyncio.Event()
        self._asked: dict[str, float] = {}  # the number that each key was last set to
        self._outputs: dict[str, peis.Output] = {}
        for each in placed.features:
            if each.is_read or (each.is_settable and not each.is_second):
                self._add_output(each, placed.rooms[each.key])

    def _add_output(self, feature: FeatureT, room: str | None) -> None:
        properties = {
            "device": self.label,
            "room": room if feature.in_room else None,
            "unit": None if self.ontology.unit(feature.type) else feature.unit,
            "guess": feature.guess,
        }
        known: dict[str, Any] = {name: literal(value) for name, value in properties.items() if value}
        output = self.add(feature.key, peis.Output(feature.type, event=feature.event, **known))
        if feature.is_settable and not (feature.event or feature.is_second):
            output.accept(functools.partial(Device._set, feature=feature))
        self._outputs[feature.key] = output

    # What each bridge adds

    def is_available(self, feature: FeatureT) -> bool:
        raise NotImplementedError

    def order(self, feature: FeatureT, value: Any) -> Any:
        """Return the order that sets a key to a value."""
        raise NotImplementedError

    async def send(self, feature: FeatureT, order: Any, code: str | None = None) -> None:
        raise NotImplementedError

    async def confirm(self, feature: FeatureT) -> None:
        """Wait until the device shows the order that has just been sent, if the bridge can tell."""

    def is_one_step(self, feature: FeatureT, asked: float, reported: float) -> bool:
        """Tell whether two of our numbers are the same to the device."""
        return bool(feature.span and self.order(feature, asked) == self.order(feature, reported))

    # Reading

    def store(self, feature: FeatureT, value: Any, time: float) -> None:
        """None means that it is unknown now."""
        if value is not None:
            self.ontology.check_value(feature.type, value)
            asked = self._asked.get(feature.key)
            if asked is not None and self.is_one_step(feature, asked, value):
                value = asked  # 1 % is step 3 of 254, which would come back as 1.2 % and so seem ignored
        if self.is_steady and feature.key in self.readings and self.readings[feature.key].value == value:
            return
        self.readings[feature.key] = Reading(value, time)
        self.show(feature)
        self.changed.set()

    def show(self, feature: FeatureT) -> None:
        reading, output = self.readings.get(feature.key), self._outputs[feature.key]
        age = max(0, asyncio.get_running_loop().time() - reading.time) if reading else 0
        left = feature.expire_after - age if feature.expire_after else None
        is_there = self.is_available(feature) and not self.outage
        if reading and reading.value is not None and is_there and (left is None or left > 0):
            output.put(reading.value, ttl=left, age=0 if self.is_steady else age, steady=self.is_steady)
        else:
            output.delete()

    async def emit(self, key: str, value: Any) -> None:
        await self._outputs[key].emit(value)

    # Driving

    def offer(self) -> None:
        verbs = Counter((verb, each.is_second) for each in self.features.values() for verb in each.actions)
        for key, each in self.features.items():
            if each.is_settable:
                send = functools.partial(self._set, feature=each)
                confirm = functools.partial(self.confirm, each)
                self.me.allow_set(key, each.accepts(self), send, store=False, alias=each.is_second, confirm=confirm)
            for verb, order in each.actions.items():
                is_only = verbs[verb, each.is_second] == 1 and not (each.is_second and verbs[verb, False])
                is_plain = verb and is_only and verb != "press" and verb not in self.features
                action = self._action(each, order)  # one function, so that a role's right covers both its names
                self.me.serve(f"{key}/{verb}".removesuffix("/"), action)
                if is_plain:
                    self.me.serve(verb, action)

    def _action(self, feature: FeatureT, order: Any) -> Callable[..., Awaitable[None]]:
        async def act() -> None:
            await act_with_code()

        async def act_with_code(code: str | int | None = None) -> None:
            await self.send(feature, order, None if code is None else str(code))
            await self.confirm(feature)

        return act_with_code if feature.takes_code else act

    async def _set(self, value: Any, feature: FeatureT) -> None:
        if feature.kind == "number":
            self._asked[feature.key] = value
        await self.send(feature, self.order(feature, value))


def action_taking(
    parameters: Sequence[inspect.Parameter], act: Callable[[dict[str, Any]], Awaitable[None]]
) -> Callable[..., Awaitable[None]]:
    """Make an action with these parameters. `act` gets the arguments by name."""
    signature = inspect.Signature(parameters)

    async def action(*args: Any, **kwargs: Any) -> None:
        await act(signature.bind(*args, **kwargs).arguments)

    action.__signature__ = signature  # type: ignore[attr-defined]
    action.__annotations__ = {each.name: each.annotation for each in parameters}
    return action
