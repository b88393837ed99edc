"""`when:` is enforced by the component's own daemon, and an unknown value satisfies no condition."""

import asyncio
import math

import pytest
from parts import Thermometer

import peis
from peis.testing import in_memory

SHUT = {"test/open": False}
UNKNOWN = [None, math.nan, "unavailable", "Unknown"]


class Heater(peis.Component):
    temperature = peis.Input("Temperature", room="<room>")
    heating = peis.Output("Heating", room="<room>")
    target = peis.Writable(float, default=20)
    flame = peis.Writable(float, default=0)
    enabled = peis.Writable(bool, default=True)
    is_on = False

    @flame.accept
    @enabled.accept
    def _command(self, value):
        pass

    async def run(self):
        await self.boost(1e9)

    @peis.action
    async def boost(self, seconds: float = 1):
        try:
            self.is_on = True
            self.heating.put(True)
            await asyncio.sleep(seconds)
        finally:
            self.is_on = False


async def is_on(heater):
    await asyncio.sleep(0.01)
    return heater.is_on


@pytest.mark.parametrize("opening", [True, "absent", *UNKNOWN])
@in_memory
async def test_the_heater_goes_off_at_once_with_no_configurator(ecology, opening):
    ecology.me.put("open", False)
    await ecology.add("wall", Thermometer())
    heater = await ecology.add("heater", Heater(), when=SHUT)
    await ecology.start("warm", "Heating")
    await ecology.task("warm", "running")
    await ecology.remove("configurator")
    ecology.me.delete("open") if opening == "absent" else ecology.me.put("open", opening)
    assert not await is_on(heater)
    assert await ecology.me.find("heater/heating") == []
    assert "test/open is" in (await ecology.me.get("heater/@status")).value["reason"]
    ecology.me.put("open", False)
    assert await is_on(heater)


@pytest.mark.parametrize("address", ["test/kitchen", "test/<room>"])
@in_memory
async def test_it_holds_on_links_made_by_hand(ecology, address):
    ecology.me.put("kitchen", True)
    await ecology.add("wall", Thermometer())
    heater = await ecology.add("heater", Heater(), links={"temperature": "wall/reading"}, when={address: False})
    for is_open in (True, False, True):
        ecology.me.put("kitchen", is_open)
        assert await is_on(heater) is not is_open


@in_memory
async def test_a_condition_whose_variable_has_no_value_does_not_hold(ecology):
    ecology.me.put("degrees", 10)
    heater = await ecology.add("heater", Heater(), links={"temperature": "test/degrees"}, when={"test/<room>": False})
    assert not await is_on(heater)
    assert "<room>" in (await ecology.me.get("heater/@status")).value["reason"]


@in_memory
async def test_the_outputs_of_one_that_has_returned_go_too(ecology):
    class Permit(peis.Component):
        heating = peis.Output("Heating")

        async def run(self):
            self.heating.put(True)
            runs.append(None)

    runs = []
    await ecology.add("permit", Permit(), when=SHUT)
    for is_open in (False, True, False):
        ecology.me.put("open", is_open)
        await asyncio.sleep(0.01)
        assert len(await ecology.me.find("permit/heating")) == (not is_open)
    assert len(runs) == 1


@in_memory
async def test_commands_are_refused_and_cancelled_but_settings_stay_in_reach(ecology):
    me = ecology.me
    me.put("open", False)
    heater = await ecology.add("heater", Heater(), when=SHUT | {"heater/enabled": True})
    boosting = asyncio.create_task(me.call("heater/boost", 5))
    assert await is_on(heater)
    me.put("open", True)
    assert not await is_on(heater)
    with pytest.raises(peis.OutcomeUnknown, match="cancelled midway: test/open is true"):
        await boosting
    for request in (me.call("heater/boost", force=True), me.set("heater/flame", 1, force=True)):
        with pytest.raises(peis.Refused, match="test/open is true"):
            await request
    await me.set("heater/target", 18)
    me.put("open", False)
    for enabled in (False, True):
        await me.set("heater/enabled", enabled)
    await me.call("heater/boost")


@in_memory
async def test_a_sensor_may_be_judged_by_its_own_reading(ecology):
    wall = await ecology.add("wall", Thermometer(value=85), when={"wall/reading": {"below": 60}})
    await ecology.start("measure", "Temperature")
    await ecology.task("measure", "waiting")
    wall.value = 19
    await ecology.task("measure", "running")


def test_an_actuator_whose_condition_is_its_own_output_is_a_mistake(lab):
    text = (
        "components: {a: {run: ['true'], provides: [Heating], uses: [gas], on_demand: false, when: {a/Heating: true}}}"
    )
    assert "reads its own output a/Heating" in lab.peis("check", lab.write("home.yaml", text), code=1)


@pytest.mark.parametrize("value", [*UNKNOWN, "shut", [], {}])
@in_memory
async def test_an_unknown_value_neither_starts_a_heater_nor_ends_a_task(ecology, value):
    ecology.me.put("open", value)
    await ecology.add("wall", Thermometer())
    heater = await ecology.add("heater", Heater(), when={"test/open": {"not": True}})
    await ecology.start("warm", "Heating")
    await ecology.start("fill", "Temperature", until={"test/open": {"not": 0}})
    await asyncio.sleep(5)
    assert not heater.is_on
    await ecology.task("fill", "running")


@pytest.mark.parametrize("value", UNKNOWN)
def test_no_condition_holds_for_an_unknown_value(value):
    tests = [{"not": "open"}, {"not": 1}, {"not": None}, {"above": 0}, {"below": 0}, {"in": [value, 1]}, value]
    assert all(peis.unmet({"x": test}, {"x": value}) for test in tests)


@pytest.mark.parametrize(
    ("test", "holds", "fails"),
    [
        ({"not": None}, [0, False, "", [1]], [None]),
        ({"not": "unavailable"}, ["on", 3], ["unavailable", None]),
        ({"not": "open"}, ["shut"], ["open", False, 3]),
        ({"not": 0}, [1, -0.5, math.inf], [0.0, True, "1"]),
        ({"not": []}, [["tag"]], [[], "tag"]),
        (False, [False], [0, "false", True]),
        ({"in": ["eco", 2]}, ["eco", 2.0], ["2", True]),
    ],
)
def test_a_value_of_another_sort_is_unknown_too(test, holds, fails):
    assert [value for value in holds + fails if peis.unmet({"x": test}, {"x": value}) is None] == holds


def test_check_warns_of_a_condition_that_can_never_hold(lab):
    text = "components: {a: {provides: [Heating], when: {b/state: unavailable}}}"
    assert "no condition holds for one" in lab.peis("check", lab.write("home.yaml", text))


@in_memory
async def test_it_never_keeps_anyone_from_switching_off(ecology):
    class Plug(Heater):
        @peis.action(safe=True)
        async def off(self):
            return "off"

    ecology.me.put("open", True)
    await ecology.add("plug", Plug(), when=SHUT)
    await ecology.me.set("plug/flame", 0)
    assert await ecology.me.call("plug/off") == "off"
