import asyncio
import threading
from contextlib import closing

import pytest
from parts import Thermometer, Thermostat

import peis
from peis.configurator.deploy.courier import Courier
from peis.configurator.model.observation import Census
from peis.runtime.system import Assignment
from peis.testing import in_memory


def state(name):
    return lambda status: status["state"] == name


def test_settings_are_typed_and_every_mistake_is_named():
    assert Thermometer(value="21.5").value == 21.5
    with pytest.raises(peis.Invalid, match=r'Did you mean "room"\?; the setting "value" cannot be \'warm\''):
        Thermometer(rom="hall", value="warm")


@in_memory
async def test_it_runs_while_linked_and_carries_on_when_the_link_is_rebound(ecology):
    await ecology.add("cold", Thermometer(value=10))
    await ecology.add("hot", Thermometer(value=30))
    stat = await ecology.add("stat", Thermostat())
    await asyncio.sleep(10)
    assert stat.starts == 0
    await ecology.me.set("stat/@link/temperature", "cold/reading")
    await ecology.until("stat/heating", True)
    await ecology.me.set("stat/@link/temperature", "hot/reading")
    await ecology.until("stat/heating", False)
    assert (stat.starts, stat.stops) == (1, 0)
    await ecology.me.set("stat/@link/temperature", None)
    await ecology.until("stat/@status", state("idle"))
    assert stat.stops == 1
    assert await ecology.me.find("stat/heating") == await ecology.me.find("stat/@link/*") == []
    assert await ecology.me.find("stat/@functionality")


@pytest.mark.parametrize(("fault", "seconds"), [("absent", 1), ("stale", 6)])
@in_memory
async def test_its_own_daemon_stops_it_after_the_grace_and_restarts_it(ecology, fault, seconds):
    stat = await ecology.add("stat", Thermostat(), links={"temperature": "test/t"})
    ecology.me.put("t", 19)
    await ecology.until("stat/heating", True)
    if fault == "absent":
        ecology.me.delete("t")
    await ecology.until("stat/stops", 1)
    assert ecology.now == pytest.approx(seconds, abs=0.05)
    await ecology.until("stat/@status", lambda status: "test/t is" in status["reason"])
    ecology.me.put("t", 25)
    await ecology.until("stat/heating", False)
    assert stat.starts == 2


def assign(ecology, source, **rest):
    assignment = {"tasks": ["warm"], "rounds": {"warm": "1"}, "links": {"temperature": source}, **rest}
    return asyncio.ensure_future(ecology.me.call("stat/@assign", {"assignment": assignment if source else {}}))


async def thermostat_cut_off_from_wall(ecology):
    stat = await ecology.add("stat", Thermostat())
    ecology.me.put("t", 19)
    await assign(ecology, "test/t")
    await ecology.until("stat/source", "test")
    ecology.me.node.space.directory.dropped["wall"] = None
    return stat


@in_memory
@pytest.mark.parametrize(("returns_after", "starts"), [(1.2, 1), (4.4, 1), (6, 2)])
async def test_it_stays_on_its_source_for_a_while_if_the_new_one_is_still_cut_off(ecology, returns_after, starts):
    async def insist():
        while stat.temperature.source != "wall/reading":
            ecology.me.put("t", 19)
            await assign(ecology, "wall/reading")

    stat = await thermostat_cut_off_from_wall(ecology)
    assigning = asyncio.create_task(insist())
    await asyncio.sleep(returns_after)
    await ecology.add("wall", Thermometer())
    await assigning
    await ecology.until("stat/source", "wall")
    assert stat.starts == starts


@in_memory
async def test_it_does_not_stay_for_a_source_that_is_asleep_as_its_own_may_be_forbidden(ecology):
    stat = await thermostat_cut_off_from_wall(ecology)
    began = ecology.now
    await assign(ecology, "sleeper/reading")
    assert stat.temperature.source == "sleeper/reading" and ecology.now - began < 0.1


@in_memory
async def test_a_move_that_was_called_off_does_not_shorten_the_wait_for_a_later_one(ecology):
    stat = await thermostat_cut_off_from_wall(ecology)
    for _ in range(2):
        await assign(ecology, "wall/reading")
        await assign(ecology, "wall/reading")
        for _ in range(60):
            ecology.me.put("t", 19)
            await asyncio.sleep(1)
        assert (stat.temperature.source, stat.stops) == ("test/t", 0)


class Listener(peis.Component):
    readings = peis.Inputs("Temperature")


@in_memory
async def test_an_assignment_that_only_adds_a_source_waits_for_nothing(ecology):
    """A program that sends events is started only once its consumers listen."""
    part = await ecology.add("stat", Listener())
    ecology.me.put("t", 19)
    ecology.me.node.space.directory.dropped["wall"] = None
    links = {"readings/test/t": "test/t"}
    await assign(ecology, "test/t", links=links)
    await ecology.until("stat/@status", state("running"))
    began = ecology.now
    await assign(ecology, "wall/reading", links=links | {"readings/wall/reading": "wall/reading"})
    assert part.readings.sources == ["test/t", "wall/reading"] and ecology.now - began < 0.1


@in_memory
async def test_an_assignment_that_waits_for_its_source_never_undoes_a_later_release(ecology):
    stat = await thermostat_cut_off_from_wall(ecology)
    assigning = assign(ecology, "wall/reading")
    await asyncio.sleep(0.1)
    await assign(ecology, None)
    await ecology.add("wall", Thermometer())
    await assigning
    await asyncio.sleep(3)
    assert (await ecology.me.get("stat/@status")).value["state"] == "idle" and stat.starts == 1


@in_memory
@pytest.mark.parametrize("change", [{"rounds": {"warm": "2"}}, {"bound": {"room": "bath"}}])
async def test_an_assignment_to_other_work_waits_for_no_source(ecology, change):
    await thermostat_cut_off_from_wall(ecology)
    began = ecology.now
    await assign(ecology, "wall/reading", **change)
    assert ecology.now - began < 0.1


class Motor(peis.Component):
    command = peis.Input("VelocityCommand", max_age=0.3)

    async def run(self):
        try:
            async for t in self.command:
                self.me.put("speed", t.value["linear"])
        finally:
            self.me.put("speed", 0)


class Dimmer(peis.Component):
    command = peis.Command("Light")


@in_memory
@pytest.mark.parametrize("kind", [Motor, Dimmer])
async def test_a_link_that_controls_something_changes_without_waiting_for_the_new_end(ecology, kind):
    part = await ecology.add("stat", kind())
    ecology.me.put("go", {"linear": 1, "angular": 0})
    await assign(ecology, "test/go", links={"command": "test/go"})
    await ecology.until("stat/@status", lambda status: status["state"] == "running")
    ecology.me.node.space.directory.dropped["wall"] = None
    began = ecology.now
    await assign(ecology, "wall/go", links={"command": "wall/go"})
    assert part.command.sources == ["wall/go"] and ecology.now - began < 0.1


class Regulator(Dimmer):
    temperature = peis.Input("Temperature")


@in_memory
async def test_a_change_of_the_commanded_device_overtakes_an_assignment_that_waits_for_its_source(ecology):
    part = await ecology.add("stat", Regulator())
    ecology.me.node.space.directory.dropped["wall"] = None
    ecology.me.put("t", 19)
    with closing(Courier(ecology.me, lambda: None)) as courier:
        for source, lamp in [("test/t", "test/old"), ("wall/reading", "test/old"), ("wall/reading", "test/new")]:
            step = Assignment(["warm"], {"temperature": source, "command": lamp}, rounds={"warm": "1"})
            courier.deliver({"stat": step}, Census(owners={"stat": "stat"}))
            await asyncio.sleep(0.1)
            assert part.command.sources == [lamp]
            assert part.temperature.source == (source if lamp == "test/new" else "test/t")


@in_memory
async def test_an_input_that_moves_something_gets_no_grace(ecology):
    await ecology.add("motor", Motor(), links={"command": "test/go"})
    ecology.me.put("go", {"linear": 1, "angular": 0})
    await ecology.until("motor/speed", 1)
    await ecology.until("motor/speed", 0)
    assert ecology.now == pytest.approx(0.3, abs=0.01)


@in_memory
async def test_an_input_that_moves_something_needs_a_max_age(ecology):
    class Reckless(peis.Component):
        command = peis.Input("VelocityCommand")

    with pytest.raises(peis.Invalid, match="needs a max_age"):
        await ecology.add("motor", Reckless())


@in_memory
async def test_an_event_that_came_while_it_was_stopped_is_never_acted_on(ecology):
    class Opener(peis.Component):
        button = peis.Input("Button")
        allowed = peis.Input("Switch")

        async def run(self):
            async for t in self.button:
                opened.append(t.value)

    opened = []
    await ecology.add("opener", Opener(), links={"button": "test/button", "allowed": "test/allowed"})
    await ecology.me.emit("button", "too early")
    await asyncio.sleep(1)
    await ecology.me.emit("button", "too early")
    await asyncio.sleep(1)
    ecology.me.put("allowed", True)
    await ecology.until("opener/@status", state("running"))
    await ecology.me.emit("button", "single")
    await ecology.me.emit("button", "single")
    await asyncio.sleep(1)
    assert opened == ["single", "single"]


@pytest.mark.parametrize(
    ("misuse", "reason"),
    [
        (lambda self: self.reading.put("warm"), "is a Temperature, which must be a number"),
        (lambda self: exit(3), "it called exit(3)"),
        (lambda self: 1 / 0, "ZeroDivisionError"),
    ],
)
@in_memory
async def test_one_that_raises_fails_alone_and_is_retried_ever_more_slowly(ecology, misuse, reason):
    class Broken(peis.Component):
        reading = peis.Output("Temperature")

        async def run(self):
            starts.append(round(ecology.now, 1))
            self.reading.put(1)
            misuse(self)

    starts = []
    await ecology.add("broken", Broken())
    await ecology.add("sound", Thermometer())
    await asyncio.sleep(10)
    assert starts == [0, 0.5, 1.5, 3.5, 7.5]
    assert reason in (await ecology.until("broken/@status", state("failed")))["reason"]
    assert [t.owner for t in await ecology.me.find("*/reading")] == ["sound"]


@in_memory
async def test_a_writable_tuple_is_checked_and_its_owner_may_refuse(ecology):
    class Lamp(peis.Component):
        brightness = peis.Writable(float, default=0, min=0, max=1)

        @brightness.accept
        async def _check(self, value):
            if value == 0.13:
                raise peis.Refused("it flickers")

        async def run(self):
            async for t in self.brightness:
                self.me.put("watts", t.value * 10)

    lamp = await ecology.add("lamp", Lamp())
    await ecology.me.set("lamp/brightness", 0.4)
    await ecology.until("lamp/watts", 4)
    for value, complaint in ((2, "<= 1"), ("dim", "expected float"), (float("nan"), ">= 0"), (0.13, "it flickers")):
        with pytest.raises(peis.Refused, match=complaint):
            await ecology.me.set("lamp/brightness", value)
    assert lamp.brightness.value == 0.4


@in_memory
async def test_blocking_work_leaves_the_daemon_answering(ecology):
    release = threading.Event()

    class Slow(peis.Component):
        async def run(self):
            self.me.put("result", await self.blocking(release.wait, timeout=30))

        @peis.action
        async def finish(self):
            release.set()

    await ecology.add("slow", Slow())
    await ecology.me.call("slow/finish")
    assert await ecology.until("slow/result", lambda _: True) is True


@in_memory
async def test_a_wait_that_cannot_end_names_the_last_value(ecology):
    await ecology.add("wall", Thermometer())
    with pytest.raises(TimeoutError, match="it is 19"):
        await ecology.until("wall/reading", 25)


@in_memory
async def test_unread_events_survive_a_relink(ecology):
    class Counter(peis.Component):
        button = peis.Input("Button")

        async def run(self):
            async for t in self.button:
                heard.append(t.value)
                await asyncio.sleep(1)

    heard = []
    await ecology.add("counter", Counter(), links={"button": "test/a"})
    await ecology.me.emit("b", "unlinked")
    for value in "123":
        await ecology.me.emit("a", value)
    await ecology.me.set("counter/@link/button", "test/b")
    await ecology.me.emit("b", "4")
    await asyncio.sleep(10)
    assert heard == ["1", "2", "3", "4"]


@in_memory
async def test_release_does_not_cut_short_a_finally_that_is_already_running(ecology):
    class Valve(peis.Component):
        demand = peis.Input("Switch")

        async def run(self):
            try:
                raise OSError("stuck")
            finally:
                await asyncio.sleep(0.5)
                self.me.put("closed", True)

    ecology.me.put("demand", True)
    await ecology.add("valve", Valve(), links={"demand": "test/demand"})
    await asyncio.sleep(0.1)
    await ecology.me.set("valve/@link/demand", None)
    await ecology.until("valve/closed", True)
    assert "stuck" in (await ecology.until("valve/@status", state("failed")))["reason"]


@in_memory
async def test_a_finally_cannot_overtake_blocking_work(ecology):
    class Relay(peis.Component):
        demand = peis.Input("Switch")

        async def run(self):
            try:
                await self.blocking(lambda: released.wait(30) and switched.append("on"))
            finally:
                switched.append("off")

    switched, released = [], threading.Event()
    ecology.me.put("demand", True)
    await ecology.add("relay", Relay(), links={"demand": "test/demand"})
    await ecology.me.set("relay/@link/demand", None)
    for _ in range(10):
        await asyncio.sleep(0)
    released.set()
    await ecology.until("relay/@status", state("idle"))
    assert switched == ["on", "off"]


@in_memory
async def test_of_two_configurators_that_have_yet_to_meet_it_obeys_the_first_by_name(ecology):
    def assign(by):
        return ecology.me.call("wall/@assign", {"assignment": {"tasks": [by]}, "by": by})

    await ecology.add("wall", Thermometer())
    await assign("b")
    async with peis.join("a"):
        await assign("a")
        with pytest.raises(peis.Refused):
            await assign("b")
    await assign("b")


@in_memory
async def test_assigning_to_a_port_fails_and_says_what_to_write(ecology):
    class Slip(peis.Component):
        level = peis.Output("Temperature")

        async def run(self):
            self.level = 21.0
            await super().run()

    await ecology.add("slip", Slip())
    await ecology.until("slip/@status", lambda status: "write self.level.put(...)" in status["reason"])
