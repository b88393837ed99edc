"""An input that takes every source."""

import asyncio
from random import Random

import pytest

import peis
from peis.testing import in_memory


class Sensor(peis.Component):
    room: str = "bath"
    value: float | None = 20
    reading = peis.Output("Temperature", room="<room>")

    async def run(self):
        if self.value is not None:
            self.reading.put(self.value)
        await asyncio.Future()


class Mean(peis.Component):
    at_least: int = 1
    at_most: int | None = None
    wait: bool = True
    mean = peis.Output("Setpoint", room="<room>")
    runs = 0

    def setup(self):
        counts = {"at_least": self.at_least, "at_most": self.at_most, "wait": self.wait}
        self.all = self.add("all", peis.Inputs("Temperature", room="<room>", max_age=100, **counts))

    async def run(self):
        self.runs += 1
        async for latest in self.all.changes():
            self.mean.put(sum(t.value for t in latest.values()) / max(1, len(latest)))


@in_memory
async def test_it_follows_the_sources_of_its_room_as_they_come_and_go(ecology):
    mean = await ecology.add("mean", Mean())
    await ecology.add("a", Sensor(value=10))
    await ecology.add("hall", Sensor(room="hall", value=99))
    await ecology.start("t", "Setpoint(room=bath)")
    await ecology.until("mean/mean", 10)
    b = await ecology.add("b", Sensor(value=20))
    await ecology.until("mean/mean", 15)
    report = await ecology.task("t", "running", using="b")
    assert (sorted(report.components), report.cost) == (["a", "b", "mean"], 3)

    await ecology.remove("a")
    await ecology.until("mean/mean", 20)
    await asyncio.sleep(60)
    assert (list(mean.all.latest), mean.all.missing) == (["b/reading"], ["a/reading"])
    await ecology.add("a", Sensor(value=30))
    await ecology.until("mean/mean", 25)
    await ecology.until("mean/mean", 30, timeout=45)  # b has gone quiet
    assert mean.all.missing == ["b/reading"]
    b.reading.put(10)
    await ecology.until("mean/mean", 20)
    assert mean.runs == 1


@in_memory
async def test_it_runs_only_with_at_least_so_many_and_takes_at_most_so_many(ecology):
    mean = await ecology.add("mean", Mean(at_least=2, at_most=3))
    await ecology.add("a", Sensor(value=10))
    await ecology.start("t", "Setpoint(room=bath)")
    report = await ecology.task("t", "waiting")
    assert report.reason == "mean needs Temperature(room=bath) from 2 sources, and there is only 1"
    for name, cost in (("b", 1), ("c", 1), ("d", 9)):
        await ecology.add(name, Sensor(value=10), cost=cost)
    await asyncio.sleep(5)
    assert mean.all.sources == ["a/reading", "b/reading", "c/reading"]
    await ecology.remove("a")
    await ecology.task("t", "running", using="d")
    await ecology.remove("b")
    await ecology.remove("c")
    await ecology.task("t", "waiting")


@pytest.mark.parametrize("wait", [True, False])
@in_memory
async def test_sources_that_have_yet_to_report_are_enough_only_without_wait(ecology, wait):
    mean = await ecology.add("mean", Mean(wait=wait))
    sensor = await ecology.add("a", Sensor(value=None))
    await ecology.start("t", "Setpoint(room=bath)")
    await asyncio.sleep(30)
    assert mean.runs == (not wait)
    sensor.reading.put(5)
    await ecology.until("mean/mean", 5)


@in_memory
async def test_it_takes_nothing_that_needs_a_resource(ecology):
    class Relay(peis.Component):
        raw = peis.Input("Quantity", of="mast")
        reading = peis.Output("Temperature", room="bath")

    class Mast(peis.Component):
        uses = ["mast"]
        on_demand = True
        raw = peis.Output("Quantity", of="mast")

    mean = await ecology.add("mean", Mean())
    await ecology.add("dear", Sensor(), cost=50)
    await ecology.add("robot", Sensor(), uses=["wheels"], on_demand=True)
    await ecology.add("relay", Relay())
    await ecology.add("mast", Mast())
    await ecology.start("t", "Setpoint(room=bath)")
    await ecology.task("t", "running")
    assert mean.all.sources == ["dear/reading"]


@in_memory
async def test_links_by_hand_may_list_sources(ecology):
    for name, value in (("a", 10), ("b", 20), ("c", 99)):
        await ecology.add(name, Sensor(value=value))
    await ecology.add("mean", Mean(), links={"all": ["a/reading", "b/reading"]})
    await ecology.until("mean/mean", 15)


class Difference(peis.Component):
    first = peis.Input("Temperature")
    second = peis.Input("Temperature")
    difference = peis.Output("Setpoint")

    async def run(self):
        self.difference.put(abs(self.first.latest.value - self.second.latest.value))
        await asyncio.Future()


@in_memory
async def test_two_inputs_of_one_type_never_share_a_source(ecology):
    await ecology.add("difference", Difference())
    await ecology.add("a", Sensor(value=10))
    await ecology.start("t", "Setpoint")
    assert "from 2 sources" in (await ecology.task("t", "waiting")).reason
    await ecology.add("b", Sensor(value=14), cost=30)
    await ecology.until("difference/difference", 4)


@in_memory
async def test_an_input_keeps_off_the_source_that_its_twin_was_given_by_hand(ecology):
    await ecology.add("a", Sensor(value=10))
    await ecology.add("b", Sensor(value=14), cost=30)
    await ecology.add("difference", Difference(), links={"second": "a/reading"})
    await ecology.start("t", "Setpoint")
    await ecology.until("difference/difference", 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"at_least": -1}, "at_least"), ({"at_least": 3, "at_most": 2}, "from 3 up"), ({"at_most": 0}, "from 1 up")],
)
@in_memory
async def test_counts_that_make_no_sense_are_refused(ecology, options, message):
    with pytest.raises(peis.Invalid, match=message):
        await ecology.add("mean", Mean(**options))


class Collector(peis.Component):
    all = peis.Inputs("Temperature", wait=False)


@in_memory
async def test_values_come_oldest_first_and_taking_one_looks_at_few_sources(ecology, monkeypatch):
    keys, me = [f"k{n}" for n in range(100)], ecology.me
    collector = await ecology.add("collector", Collector(), links={"all": [f"test/{key}" for key in keys]})
    await asyncio.sleep(1)
    random, unread, looks = Random(0), [], []
    peek = peis.Input.peek
    monkeypatch.setattr(peis.Input, "peek", lambda self: looks.append(self) or peek(self))
    for number in range(1000):
        if unread and random.random() < 0.3:
            assert (await anext(collector.all)).value == unread.pop(0)[1]
        else:
            me.put(key := random.choice(keys), number)
            unread = [*(each for each in unread if each[0] != key), (key, number)]
            assert collector.all.peek()
    assert [t.value for t in iter(collector.all.take, None)] == [number for _, number in unread]
    assert len(looks) < 10_000
