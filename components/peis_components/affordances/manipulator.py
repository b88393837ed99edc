"""The one way to have an arm or a gripper do something: its action `perform`."""

import asyncio
from typing import Any

import msgspec
from msgspec import Struct

import peis
from peis_components.affordances.episodes import Stage

_PATIENCE = 120.0  # seconds for one action
_TO_SEE = 15.0  # and for a camera's account of it


class Performance(Struct):
    """What `perform` returns. A device that senses its own effect gives `effect`, and one that is watched, `time`."""

    time: float | None = None  # at which it began, by the cameras' clock
    until: float | None = None  # when the effect was over
    effect: Any = None
    terms: Any = None  # what the numbers of an effect that is a row are called
    stages: list[Stage] | None = None


async def perform(arm: peis.Input, action: str, effects: peis.Input | None = None, **arguments: Any) -> Performance:
    """Have the `Manipulator` at an input do something, such as `perform(self.arm, "lift", place=(1, 2))`.

    If the device tells no effect, take it from `effects`, an input of `EffectFeatures`.
    """
    reply = await arm.call("perform", {"action": action, **arguments}, timeout=_PATIENCE)
    while arm.peek():  # its `Stroke` events are for the cameras, and must not pile up here
        arm.take()
    try:
        done = msgspec.convert(reply, Performance | float | None)
    except msgspec.ValidationError as error:
        raise peis.Error(f"`perform` must return a time, or some of time, effect and stages: {error}") from None
    if not isinstance(done, Performance):
        done = Performance(done)
    if done.effect is None and effects is not None:
        seen = await _effect_of(done.time, effects)
        if "features" not in seen:
            raise peis.Error(seen.get("problem", "its effect was not seen"))
        done.effect, done.terms, done.until = seen["features"], seen.get("terms"), seen["until"]
    return done


async def _effect_of(time: float | None, effects: peis.Input) -> dict[str, Any]:
    if time is None:
        raise peis.Error("`perform` returned neither an effect nor a time at which to look for one")
    try:
        async with asyncio.timeout(_TO_SEE):
            while True:
                seen: dict[str, Any] = (await anext(effects)).value
                if seen["time"] == time:
                    return seen
    except TimeoutError:
        raise peis.Error("its effect was not seen. Did the arm emit a Stroke with the time that it returned?") from None
