"""Commanded devices: who holds them, what they are sent, and what makes them safe."""

import asyncio
import math

import pytest
from home_parts import Bridge

import peis
from peis.runtime.commands.channel import Channel
from peis.runtime.system import Wish
from peis.testing import in_memory


class Plug(peis.Component):
    follows: bool = True
    state = peis.Output("Heating", room="bath", writable=True)

    def setup(self):
        self.sent = []

    @state.accept
    async def send(self, value):
        self.sent.append(value)
        if self.follows:
            self.state.put(value)

    @peis.action
    def blink(self):
        return self.name


class Heat(peis.Component):
    on_demand = True
    heater = peis.Command("Heating", room="bath", safe=False)
    comfort = peis.Output("Flag")

    async def run(self):
        await self.heater.set(True)
        self.comfort.put(True)
        await asyncio.Future()


class HeatAll(Heat):
    heater = peis.Commands("Heating", room="bath", safe=False)


async def heating(ecology, **settings):
    plug, heat = await ecology.add("plug", Plug(**settings)), await ecology.add("heat", Heat())
    await ecology.start("warm", "Flag")
    await ecology.task("warm", "running")
    await asyncio.sleep(0.1)
    return plug, heat


@in_memory
async def test_a_device_that_has_not_reported_is_commanded_once_and_made_safe_once(ecology):
    plug, heat = await heating(ecology)
    await heat.heater.set(True)
    await asyncio.sleep(600)
    assert (plug.sent, heat.heater.latest.value, heat.heater.unmet) == ([True], True, {})
    assert await heat.heater.call("blink") == "plug"
    await ecology.stop("warm")
    await ecology.until("plug/state", False, timeout=0.5)
    await asyncio.sleep(600)
    assert plug.sent == [True, False]
    assert not await ecology.me.find("plug/@owed/*")


@in_memory
async def test_it_is_made_safe_when_its_commander_goes_though_no_configurator_is_left(ecology):
    plug, _ = await heating(ecology)
    await ecology.remove("configurator")
    await asyncio.sleep(30)
    assert plug.sent == [True]
    await ecology.remove("heat")
    await ecology.until("plug/state", False, timeout=0.5)


@in_memory
async def test_a_driver_that_stops_is_made_safe_first_and_owes_it_until_it_is_seen(ecology):
    plug, _ = await heating(ecology)
    plug.follows = False
    await ecology.remove("plug")
    assert plug.sent == [True, False]
    await ecology.remove("heat")
    await asyncio.sleep(3600)
    again = await ecology.add("plug", Plug())
    await asyncio.sleep(600)
    assert again.sent == [False]


@in_memory
async def test_an_ignored_command_is_reported_and_retried_at_a_bounded_rate(ecology):
    plug, heat = await heating(ecology, follows=False)
    await asyncio.sleep(600)
    assert 5 <= len(plug.sent) <= 15
    report = await ecology.task("warm", "running")
    assert str(report.unmet["plug/state"]) == "plug/state has not followed the command to be true"
    plug.follows = True
    await asyncio.sleep(61)
    assert heat.heater.unmet == (await ecology.task("warm", "running")).unmet == {}


@in_memory
async def test_a_wish_is_repeated_after_a_return_and_follows_a_rebinding(ecology):
    plug, _ = await heating(ecology)
    plug.outage = "offline"
    await ecology.task("warm", "waiting")
    plug.outage = ""
    await ecology.until("plug/state", True)
    spare = await ecology.add("spare", Plug(), cost=5)
    plug.outage = "offline"
    await ecology.until("spare/state", True)
    await ecology.stop("warm")
    await asyncio.sleep(3600)
    plug.sent.clear()
    plug.outage = ""
    await asyncio.sleep(600)
    assert (plug.sent, spare.sent) == ([False], [True, False])


@in_memory
async def test_a_person_needs_force_and_then_has_the_say_until_the_wish_changes(ecology):
    plug, heat = await heating(ecology)
    with pytest.raises(peis.Refused, match="heat commands plug/state"):
        await ecology.me.set("plug/state", False)
    with pytest.raises(peis.Refused, match="heat commands plug/state"):
        await ecology.me.call("plug/blink")
    await ecology.me.set("plug/state", False, force=True)
    await heat.heater.set(True)
    await asyncio.sleep(600)
    assert plug.sent == [True, False]
    await heat.heater.set(False)
    await heat.heater.set(True)
    await ecology.until("plug/state", True)
    await ecology.stop("warm")
    await ecology.until("plug/state", False)
    await ecology.me.set("plug/state", True)
    await asyncio.sleep(600)
    assert plug.sent[-2:] == [False, True]


@in_memory
async def test_two_components_never_command_one_device(ecology):
    class Dry(Heat):
        comfort = peis.Output("Text")

        async def run(self):
            await self.heater.set(False)
            await asyncio.Future()

    plug, _ = await heating(ecology)
    await ecology.add("dry", Dry())
    await ecology.start("dry", "Text")
    report = await ecology.task("dry", "waiting")
    assert "heat commands plug/state for warm" in report.alternatives[0].reason
    await ecology.start("dry", priority=5)
    await ecology.task("warm", "waiting")
    await ecology.add("second", Plug())
    await ecology.task("warm", "running", using="second")
    await asyncio.sleep(60)
    assert plug.sent[0] is True and not any(plug.sent[1:])


@in_memory
async def test_of_two_that_were_linked_by_hand_the_first_keeps_the_device(ecology):
    plug = await ecology.add("plug", Plug())
    await ecology.add("z", Heat(), links={"heater": "plug/state"}, on_demand=False)
    await ecology.until("plug/state", True)
    late = await ecology.add("a", Heat(), links={"heater": "plug/state"}, on_demand=False)
    await asyncio.sleep(1)
    await late.heater.set(False)
    await asyncio.sleep(60)
    assert (plug.sent, str(late.heater.unmet["plug/state"])) == ([True], "z commands plug/state")
    await ecology.remove("a")
    await asyncio.sleep(60)
    assert plug.sent == [True]


@in_memory
async def test_commands_reach_every_device_also_one_that_comes_later(ecology):
    heat = await ecology.add("heat", HeatAll())
    first = await ecology.add("a", Plug())
    await ecology.start("warm", "Flag")
    await ecology.until("a/state", True)
    await ecology.add("b", Plug())
    await ecology.until("b/state", True)
    assert await heat.heater.call("blink") == {"a/state": "a", "b/state": "b"}
    await ecology.remove("b")
    await asyncio.sleep(60)
    assert first.sent == [True]


@in_memory
async def test_without_a_safe_value_the_last_wish_of_a_short_run_arrives(ecology):
    class Once(peis.Component):
        on_demand = True
        heater = peis.Command("Heating")
        done = peis.Output("Flag")

        async def run(self):
            await self.heater.set(True)

    plug = await ecology.add("plug", Plug())
    await ecology.add("once", Once())
    await ecology.start("t", "Flag")
    await ecology.task("t", "done")
    await asyncio.sleep(600)
    assert plug.sent == [True]
    await ecology.me.set("plug/state", False)


@in_memory
async def test_a_device_s_own_condition_refuses_a_wish_but_never_the_safe_value(ecology):
    ecology.me.put("ok", True)
    plug = await ecology.add("plug", Plug(), when={"test/ok": True})
    await ecology.add("heat", Heat(), links={"heater": "plug/state"}, on_demand=False)
    await ecology.until("plug/state", True)
    ecology.me.put("ok", False)
    await asyncio.sleep(60)
    assert plug.sent == [True, False]


@in_memory
async def test_mistakes_are_named(ecology):
    class Wrong(Heat):
        heater = peis.Command("Heating", safe="off")

    with pytest.raises(peis.Invalid, match='the safe value of "heater" is a Heating, which must be'):
        await ecology.add("wrong", Wrong())
    _, heat = await heating(ecology)
    with pytest.raises(peis.Invalid, match="commands a Heating, which must be"):
        await heat.heater.set("on")


def test_a_send_that_fails_after_the_device_has_followed_leaves_nothing_due():
    channel, wishes = Channel("plug/state"), {"heat": Wish("1", True, False)}
    aim = channel.step(wishes, None, True, 0)
    channel.step(wishes, True, True, 6)
    channel.failed(aim, "it timed out", 7)
    assert channel.step(wishes, True, True, 9) is None
    assert (channel.next_step, channel.unmet) == (math.inf, None)  # a moment in the past would be a busy loop


@in_memory
async def test_a_bridge_that_stops_leaves_every_device_safe_though_one_is_slow(ecology):
    class Slow(Plug):
        state = peis.Output("Heating", room="bath", writable=True)

        @state.accept
        async def send(self, value):
            await asyncio.sleep(0.3)
            self.state.put(value)

    class Metered(Plug):
        energy = peis.Output("Quantity")

    bridge = await ecology.add("bridge", Bridge())
    quick = await bridge.find("quick", Metered())
    await bridge.find("slow", Slow())
    await ecology.add("heat", HeatAll())
    await ecology.start("warm", "Flag")
    await asyncio.sleep(60)
    asyncio.get_running_loop().call_later(0.1, quick.energy.put, 1)  # any news makes its daemon look again
    await ecology.remove("bridge")
    assert quick.sent[:2] == [True, False] and not any(quick.sent[2:])
