"""Strategies, changing costs, flapping providers and the reasons given, in memory."""

import asyncio
import threading

import pytest
from parts import Thermometer, Thermostat
from test_configurator import WARM, home

import peis
from peis.configurator import decider
from peis.configurator.explain import narrate
from peis.testing import in_memory

HOME = """
configurator: {{strategy: {}}}
components:
  wall: {{use: parts:Thermometer}}
  spare: {{use: parts:Thermometer, cost: 5, on_demand: true}}
  stat: {{use: parts:Thermostat}}
tasks:
  warm: {{want: [{{type: Heating, room: kitchen}}], start: true}}
"""


async def record(me, pattern):
    """Return a list that grows with each later update."""
    updates, seen = await me.subscribe(pattern).__aenter__(), []
    list(iter(updates.take, None))
    updates.reader.wake = lambda: seen.extend(iter(updates.take, None))
    return seen


class Converter(peis.Component):
    mass = peis.Input("Mass")
    reading = peis.Output("Temperature", room="kitchen")

    async def run(self):
        async for t in self.mass:
            self.reading.put(t.value)


class Scale(peis.Component):
    mass = peis.Output("Mass")
    on_demand = True

    async def run(self):
        while True:
            self.mass.put(1)
            await asyncio.sleep(1)


@pytest.mark.parametrize(("strategy", "afterwards"), [("hybrid", "wall"), ("plan", "wall"), ("reactive", "spare")])
@in_memory
async def test_each_strategy_repairs_without_stopping_the_consumer(ecology, lab, strategy, afterwards):
    await ecology.load(lab.write("home.yaml", HOME.format(strategy)))
    assert (await ecology.task("warm", "running", using="wall")).optimal == (strategy != "reactive")
    await ecology.remove("wall")
    await ecology.until("stat/source", "spare")
    await ecology.add("wall", Thermometer())
    await asyncio.sleep(60)
    assert (await ecology.me.get("stat/source")).value == afterwards
    assert await ecology.me.find("stat/stops") == []


@in_memory
async def test_a_repair_comes_at_once_and_the_optimum_after_the_search(ecology, monkeypatch):
    stat = await home(ecology)
    await ecology.add("converter", Converter(), cost=2)
    await ecology.add("scale", Scale(), cost=9)
    assert "converter   usable, but no cheaper: it costs 2, and 9 more for scale" in "\n".join(
        narrate.why(await ecology.task("warm", "running"))
    )
    may_search, search = threading.Event(), decider.search
    monkeypatch.setattr(decider, "search", lambda *arguments: may_search.wait(30) and search(*arguments))
    await ecology.remove("wall")
    await ecology.until("stat/source", "converter")
    may_search.set()
    report = await ecology.task("warm", "running", using="spare")
    assert narrate.why(report)[-6:] == [
        "Proved to be the cheapest.",
        "0 s ago: scale, converter replaced wall, at cost 13, because wall is lost: it left or stopped answering",
        "  scale/mass -> converter/mass",
        "  converter/reading -> stat/temperature",
        "0 s ago: spare replaced scale, converter, at cost 7, because that is cheaper",
        "  spare/reading -> stat/temperature",
    ]
    assert (stat.starts, stat.stops) == (1, 0)


@in_memory
async def test_it_moves_only_for_a_saving_that_is_worth_the_change(ecology):
    await home(ecology, cost=4)
    await ecology.task("warm", "running", using="wall")
    rival = await ecology.add("rival", Thermometer(), cost=3.8)
    await asyncio.sleep(10)
    report = await ecology.task("warm", "running", using="wall")
    assert (report.optimal, report.verdict) == (False, "a cheaper way saves too little to be worth the change")
    assert report.alternatives[0].reason == "usable and cheaper, but not by enough: it costs 3.8"
    assert rival.cost == 3.8
    rival.cost = 3
    assert (await ecology.task("warm", "running", using="rival")).cost == 5
    await ecology.me.set("rival/@cost", 40)
    await ecology.task("warm", "running", using="wall")
    assert rival.cost == 40
    for bad in (-1, float("nan"), "dear"):
        with pytest.raises(peis.Invalid, match="the cost cannot be"):
            rival.cost = bad


class Flapper(peis.Component):
    reading = peis.Output("Temperature", room="kitchen")

    async def run(self):
        self.reading.put(19)
        await asyncio.Future()


async def flap(ecology, wall, way, is_up):
    if way == "condition":
        ecology.me.put("ok", is_up)
    elif way == "value":
        wall.reading.put(19) if is_up else wall.reading.delete()
    elif way == "cost":
        wall.cost = 1 if is_up else 9
    else:
        await (ecology.add("wall", Flapper()) if is_up else ecology.remove("wall"))


class Display(peis.Component):
    temperature = peis.Input("Temperature")
    heating = peis.Output("Heating")


@pytest.mark.parametrize("has_rival", [True, False])
@pytest.mark.parametrize("way", ["condition", "value", "cost", "presence"])
@in_memory
async def test_a_provider_that_flaps_ten_times_a_second_causes_no_storm(ecology, way, has_rival):
    ecology.me.put("ok", True)
    wall = await ecology.add("wall", Flapper(), when={"test/ok": True})
    if has_rival:
        await ecology.add("spare", Thermometer(), cost=5)
    await ecology.add("stat", Display())
    await ecology.start("warm", "Heating")
    await ecology.task("warm", "running", using="wall")
    rewirings = await record(ecology.me, "stat/@link/temperature")
    for number in range(600):
        await flap(ecology, wall, way, is_up=bool(number % 2))
        await asyncio.sleep(0.05)
    assert len(rewirings) <= 3
    assert rewirings or not has_rival
    await ecology.task("warm", "running", using="wall", timeout=3)


@in_memory
async def test_a_provider_that_keeps_failing_is_held_back_for_longer_each_time(ecology):
    ecology.me.put("ok", True)
    await home(ecology, when={"test/ok": True})
    await ecology.task("warm", "running", using="wall")

    async def fail():
        ecology.me.put("ok", False)
        await ecology.task("warm", "running", using="spare")
        ecology.me.put("ok", True)
        began = ecology.now
        await ecology.task("warm", "running", using="wall")
        return round(ecology.now - began)

    assert [await fail() for _ in range(6)] == [0, 1, 2, 4, 8, 8]
    await asyncio.sleep(11)
    assert await fail() == 0


@in_memory
async def test_a_provider_whose_condition_fails_is_left_at_once_even_for_a_slow_spare(ecology):
    class Slow(Flapper):
        async def run(self):
            await asyncio.sleep(3)
            await super().run()

    ecology.me.put("ok", True)
    await ecology.add("wall", Thermometer(), when={"test/ok": True}, on_demand=True)
    await ecology.add("spare", Slow(), cost=5, on_demand=True)
    await ecology.add("stat", Thermostat())
    await ecology.start("warm", WARM)
    await ecology.task("warm", "running")
    ecology.me.put("ok", False)
    await ecology.until("wall/@status", lambda status: status["state"] == "idle", timeout=0.1)
    await ecology.until("stat/source", "spare")


class Camera(peis.Component):
    room: str
    picture = peis.Output("Mass", room="<room>")

    async def run(self):
        self.picture.put(1)
        await asyncio.Future()


class Tracker(peis.Component):
    picture = peis.Input("Mass", room="<room>")
    place = peis.Output("Distance", of="<robot>")
    when = {"test/<robot>/in/<room>": True}

    async def run(self):
        async for t in self.picture:
            self.me.put("tracks", [self.bound["robot"], t.owner])
            self.place.put(0)


class Follower(peis.Component):
    place = peis.Input("Distance", of="<whom>")
    following = peis.Output("Heating", of="<whom>")


@in_memory
async def test_one_functionality_tracks_any_robot_in_any_room_that_it_sees(ecology):
    for room in ("hall", "bath"):
        await ecology.add(f"{room}-camera", Camera(room=room))
    await ecology.add("tracker", Tracker())
    await ecology.add("follower", Follower())
    ecology.me.put("pippi/in/bath", True)
    ecology.me.put("astrid/in/hall", True)
    await ecology.start("follow", {"type": "Heating", "of": "pippi"})
    await ecology.until("tracker/tracks", ["pippi", "bath-camera"])
    ecology.me.put("pippi/in/bath", False)
    ecology.me.put("pippi/in/hall", True)
    await ecology.until("tracker/tracks", ["pippi", "hall-camera"])


@in_memory
async def test_affords_lists_what_can_be_had_now(ecology):
    async def affords(component=None):
        await asyncio.sleep(0.01)
        rows = await ecology.me.call("configurator/affords", {"component": component})
        return {row["output"]: row["reason"] or (row["cost"], *row["components"], *row["busy"]) for row in rows}

    await home(ecology)
    await ecology.add("converter", Converter())
    assert await affords() == {
        "Heating(room=hall)": (2, "hall", "stat(room=hall)", "warm"),
        "Heating(room=kitchen)": (3, "wall", "stat(room=kitchen)"),
        "Temperature(room=hall)": (0, "hall"),
        "Temperature(room=kitchen)": (1, "wall"),
    }
    assert await affords("converter") == {"Mass": "nothing provides it"}
    await ecology.add("scale", Scale())
    assert await affords("converter") == {"Mass": (1, "scale")}
    await ecology.remove("scale")
    assert await affords("converter") == {"Mass": "scale lost: it left or stopped answering"}
    with pytest.raises(peis.Refused, match='Did you mean "stat"'):
        await affords("stta")
