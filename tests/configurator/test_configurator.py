"""The real configurator and real components, in memory."""

import asyncio

import pytest
from parts import Relay, Thermometer, Thermostat

import peis
from peis.configurator.deploy.deployment import Deployment
from peis.configurator.explain import narrate
from peis.runtime.component.component import functionality_of
from peis.runtime.system import Assignment, Status
from peis.testing import in_memory

WARM = {"type": "Heating", "room": "kitchen"}


async def home(ecology, **wall):
    await ecology.add("wall", Thermometer(), **wall)
    await ecology.add("spare", Thermometer(), cost=5)
    await ecology.add("hall", Thermometer(room="hall"), cost=0)
    stat = await ecology.add("stat", Thermostat())
    await ecology.start("warm", WARM)
    return stat


@in_memory
async def test_it_picks_the_cheapest_and_binds_the_variable(ecology):
    stat = await home(ecology)
    report = await ecology.task("warm", "running")
    assert (report.cost, report.components) == (3, ["wall", "stat"])
    assert stat.bound["room"] == "kitchen"
    await ecology.stop("warm")
    await ecology.task("warm", "stopped")
    assert stat.stops == 1


@pytest.mark.parametrize(
    ("mode", "reason"),
    [("raises", "failed: OSError: the bus is down"), ("hangs", "not usable: wall/reading is older than 5 s")],
)
@in_memory
async def test_it_repairs_and_moves_back_without_stopping_the_consumer(ecology, mode, reason):
    stat = await home(ecology)
    await ecology.until("stat/source", "wall")
    await ecology.me.set("wall/mode", mode)
    report = await ecology.task("warm", "running", using="spare")
    assert report.alternatives[0].reason.startswith(reason)
    async with ecology.me.subscribe("stat/@link/temperature") as links:
        await anext(links)
        await asyncio.sleep(120)
        assert links.take() is None
    await ecology.me.set("wall/mode", "works")
    await ecology.until("stat/source", "wall")
    assert (stat.starts, stat.stops) == (1, 0)


@in_memory
async def test_a_condition_is_watched_and_does_not_hold_for_an_absent_tuple(ecology):
    await home(ecology, when={"test/battery": {"above": 20}, "test/open": False})
    ecology.me.put("battery", 50)
    report = await ecology.task("warm", "running", using="spare")
    assert report.alternatives[0].reason == "not usable: test/open is absent"
    ecology.me.put("open", False)
    await ecology.until("stat/source", "wall")
    for value in (20, "full"):
        ecology.me.put("battery", value)
        await ecology.until("stat/source", "spare")
        ecology.me.put("battery", 21)
        await ecology.until("stat/source", "wall")


@in_memory
async def test_with_no_provider_it_waits_says_why_and_resumes(ecology):
    stat = await home(ecology)
    await ecology.task("warm", "running")
    await ecology.me.set("spare/mode", "raises")
    await asyncio.sleep(0.2)
    await ecology.remove("wall")
    assert narrate.standing((await ecology.task("warm", "waiting")).aged(4)) == [
        "warm is waiting: stat needs Temperature(room=kitchen)",
        "  spare   failed: OSError: the bus is down (peis logs spare)",
        "  wall    lost 4 s ago: it left or stopped answering",
    ]
    await ecology.until("stat/stops", 1)
    await ecology.add("new", Thermometer())
    await ecology.task("warm", "running", using="new")
    assert stat.starts == 2


class Slow(peis.Component):
    warm_up: float
    reading = peis.Output("Temperature", room="kitchen")
    on_demand = True

    async def run(self):
        await asyncio.sleep(self.warm_up)
        while True:
            self.reading.put(19)
            await asyncio.sleep(1)


@pytest.mark.parametrize("warm_up", [3, 30])
@in_memory
async def test_the_consumer_stays_on_the_old_source_until_the_new_one_has_a_value(ecology, warm_up):
    stat = await home(ecology, cost=2)
    await ecology.task("warm", "running")
    await ecology.add("slow", Slow(warm_up=warm_up))
    await ecology.until("stat/source", "slow", timeout=200)
    assert (stat.starts, stat.stops) == (1, 0)


@in_memory
async def test_a_provider_that_never_delivers_is_replaced(ecology):
    await ecology.add("mute", Slow(warm_up=1e9), cost=0)
    await home(ecology)
    await ecology.until("stat/source", "wall")


@in_memory
async def test_a_slow_provider_with_no_rival_is_waited_for(ecology):
    await ecology.add("slow", Slow(warm_up=300))
    await ecology.add("stat", Thermostat())
    await ecology.start("warm", WARM)
    assert "slow/reading is absent" in (await ecology.task("warm", "waiting")).reason
    await ecology.task("warm", "running", timeout=301)


@in_memory
async def test_a_subtype_fits_and_a_supertype_does_not(ecology):
    class Radiator(peis.Component):
        heating = peis.Output("RadiatorHeating", room="kitchen")

    ecology.add_types(RadiatorHeating="Heating", FloorHeating="Heating")
    await ecology.add("radiator", Radiator())
    await ecology.start("any", "Heating")
    await ecology.start("floor", "FloorHeating")
    await ecology.task("any", "running")
    assert "nothing provides" in (await ecology.task("floor", "waiting")).reason
    with pytest.raises(peis.Refused, match='Did you mean "Heating"'):
        await ecology.start("typo", "Haeting")


@in_memory
async def test_a_resource_goes_to_the_more_urgent_task_only_after_its_holder_has_stopped(ecology):
    class Heater(peis.Component):
        room: str
        heating = peis.Output("Heating", room="<room>")
        uses = ["boiler"]
        on_demand = True

        async def run(self):
            history.append(f"{self.room} on")
            try:
                await asyncio.Future()
            finally:
                await asyncio.sleep(3)
                history.append(f"{self.room} off")

    history = []
    for room in ("hall", "bath"):
        await ecology.add(room, Heater(room=room))
    await ecology.start("background", {"type": "Heating", "room": "hall"})
    await ecology.task("background", "running")
    await ecology.start("urgent", {"type": "Heating", "room": "bath"}, priority=5)
    await ecology.task("urgent", "running")
    report = await ecology.task("background", "waiting")
    assert report.alternatives[0].reason == "not usable: bath holds boiler for urgent"
    await ecology.stop("urgent")
    await ecology.task("background", "running")
    assert history == ["hall on", "hall off", "bath on", "bath off", "hall on"]


@in_memory
async def test_a_variable_has_one_value_at_a_time(ecology):
    await home(ecology)
    await ecology.task("warm", "running")
    await ecology.start("also", {"type": "Heating", "room": "hall"})
    report = await ecology.task("also", "waiting")
    assert report.alternatives[0].reason == "not usable: warm uses stat(room=kitchen)"
    await ecology.stop("warm")
    assert (await ecology.task("also", "running")).chosen == ["hall", "stat(room=hall)"]
    await ecology.until("stat/source", "hall")


@in_memory
async def test_a_shared_provider_runs_until_its_last_task_stops(ecology):
    await ecology.add("slow", Slow(warm_up=0))
    for name in ("one", "two"):
        await ecology.start(name, "Temperature")
        await ecology.task(name, "running")
    await ecology.stop("one")
    await ecology.task("one", "stopped")
    assert await ecology.me.find("slow/reading")
    await ecology.stop("two")
    await ecology.task("two", "stopped")
    assert not await ecology.me.find("slow/reading")


@in_memory
async def test_a_link_made_by_hand_is_never_rewired(ecology):
    await home(ecology)
    await ecology.task("warm", "running")
    await ecology.me.set("stat/@link/temperature", "spare/reading")
    assert (await ecology.task("warm", "running", using="spare")).cost == 7
    await ecology.remove("spare")
    await ecology.task("warm", "waiting")
    await ecology.me.set("stat/@link/temperature", None)
    await ecology.task("warm", "running", using="wall")


@in_memory
async def test_handing_a_link_back_does_not_restart_the_consumer(ecology):
    stat = await home(ecology)
    await ecology.task("warm", "running")
    for source in ("spare/reading", None):
        await ecology.me.set("stat/@link/temperature", source)
        await ecology.task("warm", "running", using="spare" if source else "wall")
    assert (stat.starts, stat.stops) == (1, 0)


@in_memory
async def test_a_task_is_done_when_its_goal_returns_and_can_run_again(ecology):
    class Once(peis.Component):
        result = peis.Output("Mass")
        on_demand = True
        runs = 0

        async def run(self):
            self.runs += 1
            await asyncio.sleep(1)
            self.result.put(self.runs)

    await ecology.add("scale", Once())
    for runs in (1, 2):
        await ecology.start("weigh", "Mass")
        await ecology.task("weigh", "done")
        await asyncio.sleep(60)
        assert (await ecology.me.get("scale/result")).value == runs


@in_memory
async def test_a_task_whose_goal_raises_has_failed_until_it_recovers(ecology):
    await ecology.add("wall", Thermometer())
    await ecology.me.set("wall/mode", "raises")
    await ecology.start("measure", "Temperature")
    await ecology.task("measure", "failed")
    await ecology.me.set("wall/mode", "works")
    await ecology.task("measure", "running")


@in_memory
async def test_links_outlive_the_configurator_and_its_successor_changes_nothing(ecology):
    stat = await home(ecology)
    await ecology.task("warm", "running")
    await ecology.remove("configurator")
    await ecology.add("equal", Thermometer())
    await asyncio.sleep(60)
    await ecology.start("other", "Mass")
    assert (await ecology.task("warm", "running")).components == ["wall", "stat"]
    assert (stat.starts, stat.stops) == (1, 0)


@in_memory
async def test_nonsense_from_a_member_does_not_stop_it(ecology):
    await home(ecology)
    for key in ("@functionality", "@status", "@request/x", "@device/x", "@types"):
        ecology.me.put(key, [1, "nonsense"])
    await ecology.remove("wall")
    await ecology.task("warm", "running", using="spare")


class Burst(peis.Component):
    on_demand = True
    hint = peis.Input("Distance", optional=True)
    told = peis.Output("Temperature", event=True)


class Counter(peis.Component):
    on_demand = True
    heard = peis.Input("Mass", optional=True)
    total = peis.Output("Distance")


@pytest.mark.parametrize("loop", [{}, {"hint": "counter/total"}])
def test_a_source_of_events_waits_even_for_an_optional_input_but_never_for_itself(loop):
    parts = {"burst": Burst(), "relay": Relay(), "counter": Counter()}
    links = {"burst": loop, "relay": {"heard": "burst/told"}, "counter": {"heard": "relay/told"}}
    desired = {name: Assignment(tasks=["t"], rounds={"t": "1"}, links=links[name]) for name in parts}
    functionalities = {name: functionality_of(part) for name, part in parts.items()}
    statuses = dict.fromkeys(parts, Status()) | {"relay": Status("waiting", assignment=desired["relay"])}
    for name in ("counter", "burst"):
        assert list(Deployment(desired, statuses, functionalities, [], [], []).next_steps()) == [name]
        statuses[name] = Status("running", assignment=desired[name])
