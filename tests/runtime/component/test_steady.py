"""Values that do not age, and a `set` that waits for its device."""

import asyncio

import pytest

import peis
from peis.testing import in_memory


class Steady(peis.Component):
    reading = peis.Output("Temperature")

    async def run(self):
        self.reading.put(19, steady=True)
        await asyncio.Future()


class Reader(peis.Component):
    temperature = peis.Input("Temperature", max_age=5)
    weight = peis.Input("Mass", optional=True)
    copy = peis.Output("Setpoint")

    async def run(self):
        self.runs = getattr(self, "runs", 0) + 1
        async for t in self.temperature:
            self.copy.put(t.value, cause=t)


@in_memory
async def test_a_steady_value_stays_fresh_until_it_is_put_plainly(ecology):
    sensor, reader = await ecology.add("sensor", Steady()), await ecology.add("reader", Reader())
    await ecology.start("t", "Setpoint")
    await asyncio.sleep(600)
    t = reader.temperature.latest
    assert (t.value, t.age, t.is_steady, reader.runs) == (19, 0, True, 1)
    assert t.stood == pytest.approx(600, abs=5)
    assert (await ecology.me.get("reader/copy")).age > 590, "what is made from it ages as ever"

    sensor.reading.put(20)
    await asyncio.sleep(10)
    assert reader.temperature.latest is None


@in_memory
async def test_a_steady_value_is_paired_by_when_it_was_put(ecology):
    me = ecology.me
    async with me.subscribe("test/a") as a, me.subscribe("test/b") as b:
        me.put("a", "steady", steady=True)
        me.put("b", "plain")
        assert [t.value for t in await anext(peis.synchronised(a, b, within=0.05))] == ["steady", "plain"]


@in_memory
async def test_a_set_that_waits_for_its_device_holds_up_no_later_one(ecology):
    me, sent, has_obeyed = ecology.me, [], asyncio.Event()
    me.allow_set("blind", int, sent.append, store=False, confirm=has_obeyed.wait)
    sets = [asyncio.create_task(me.set("test/blind", position)) for position in (10, 90)]
    await asyncio.sleep(5)
    assert sent == [10, 90] and not any(each.done() for each in sets)
    has_obeyed.set()
    await asyncio.gather(*sets)
