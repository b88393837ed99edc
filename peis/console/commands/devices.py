"""Commands a device, and waits until it shows that it has followed. A bridge takes a command long before that."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from peis.console.access.desk import Desk
from peis.console.text import brief, reading
from peis.errors import OutcomeUnknown
from peis.ontology.conditions import shows
from peis.runtime.member.subscription import Tuple
from peis.runtime.member.view import View

_ACTION_SECONDS = 60
_TO_FOLLOW = 10  # seconds in which a device must show a change. A motor lock takes most of them.
_GOALS = {  # the state that an action leads to
    ("Cover", "open"): "open",
    ("Cover", "close"): "closed",
    ("Open", "open"): True,
    ("Open", "close"): False,
    ("Locked", "lock"): True,
    ("Locked", "unlock"): False,
    ("Switch", "turn_on"): True,
    ("Switch", "turn_off"): False,
}


async def set(desk: Desk, address: str, value: Any, force: bool) -> str:
    """Return what there is to say beyond that it was done."""
    is_device = address in await desk.overview.settled(desk.overview.outputs, patience=1)
    async with desk.me.view(address) as tuples:
        before = tuples.latest.get(address)
        await desk.set(address, value, force=force)

        def has_followed(now: Tuple) -> bool:
            # A device may round a number, but one that has not moved has not rounded ours.
            is_exact = shows(now.value, value) and (isinstance(value, dict) or now.value == value)
            if now is before or (is_device and before and now.value == before.value):
                return bool(is_exact)
            return shows(now.value, value) or not is_device

        return await _await(desk, tuples, address, before, has_followed)


async def call(desk: Desk, address: str, arguments: Any, force: bool) -> str:
    """Return the reply. A component's own action is done when it returns."""
    overview, owner = desk.overview, address.partition("/")[0]
    advert = (await overview.settled(overview.adverts, patience=1)).get(owner)
    is_bridged = bool(advert and advert.parent)
    if is_bridged and (goal := await overview.settled(lambda: _goal(desk, address), patience=1)):
        state, wanted = goal
        async with desk.me.view(state) as tuples:
            before = tuples.latest.get(state)
            await desk.call(address, arguments, force=force, timeout=_ACTION_SECONDS)
            return await _await(desk, tuples, state, before, lambda now: shows(now.value, wanted))
    reply = await desk.call(address, arguments, force=force, timeout=_ACTION_SECONDS)
    if reply is None:
        return "its bridge has passed it on, but cannot tell what the device did" if is_bridged else ""
    return brief(reply, 2000)


def _goal(desk: Desk, action: str) -> tuple[str, Any] | None:
    """Return the address that an action changes, and to what. `owner/key/verb` is for that key, if there is one."""
    place, _, verb = action.rpartition("/")
    outputs, ontology = desk.overview.outputs(), desk.overview.ontology()
    addresses = [place] if place in outputs else [each for each in outputs if each.startswith(f"{place}/")]
    goals = [
        (address, _GOALS[type, verb])
        for address in addresses
        for type in ontology.lineage(outputs[address].type)
        if (type, verb) in _GOALS
    ]
    return goals[0] if len(goals) == 1 else None


async def _await(
    desk: Desk, tuples: View[Any], address: str, before: Tuple | None, has_followed: Callable[[Tuple], bool]
) -> str:
    if not desk.me.may_read(address):
        raise OutcomeUnknown("it was sent, but your role may not read whether the device followed")
    port, ontology = desk.overview.outputs().get(address), desk.overview.ontology()

    def state() -> str:
        return reading(tuples.get(address), ontology.lineage(port.type) if port else (), "")

    with suppress(TimeoutError):
        async with asyncio.timeout(_ACTION_SECONDS), asyncio.timeout(_TO_FOLLOW) as stillness:
            last = None
            async for _ in tuples:
                if (now := tuples.latest.get(address)) and has_followed(now):
                    return "it showed that already" if now is before else ""
                if state() != last:  # a blind that is on its way gets longer
                    last = state()
                    is_moving = last in ("opening", "closing")
                    stillness.reschedule(None if is_moving else asyncio.get_running_loop().time() + _TO_FOLLOW)
    shown = f"still showed “{state()}”" if state() else "showed no state"
    raise OutcomeUnknown(f"it was sent, but the device {shown}")
