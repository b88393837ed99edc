"""`lighting` and `thermostat`, among devices that obey at once."""

import asyncio
import math

import pytest
from peis_components.home.lighting import Lighting
from peis_components.home.thermostat import Thermostat

import peis
from peis.ecology.file.load import load
from peis.testing import in_memory


class Sensor(peis.Component):
    type: str
    room: str = "bath"

    def setup(self):
        self.value = self.add("value", peis.Output(self.type, room="<room>"))


class Relay(peis.Component):
    type: str
    room: str = "bath"
    is_on: bool = False

    def setup(self):
        self.state = self.add("state", peis.Output(self.type, writable=True, room="<room>"))
        self.clicks = []

    async def run(self):
        self.me.allow_set("state", bool, self.switch, store=False)
        self.state.put(self.is_on)
        await super().run()

    def switch(self, is_on):
        if is_on != self.is_on:
            self.clicks.append(asyncio.get_running_loop().time())
        self.is_on = is_on
        self.state.put(is_on)


async def report(sensor, value, then=0.1):
    sensor.value.put(value)
    await asyncio.sleep(then)


async def lit_room(ecology, is_on=False, **readings):
    """Return a lamp, two motion sensors and a daylight sensor."""
    lamp = await ecology.add("lamp", Relay(type="Light", is_on=is_on))
    types = {"door": "Motion", "tub": "Occupancy", "lux": "Illuminance"}
    sensors = {name: await ecology.add(name, Sensor(type=type)) for name, type in types.items()}
    for name, value in readings.items():
        await report(sensors[name], value)
    await ecology.add("lights", Lighting(linger="2m"))
    await ecology.start("light", {"type": "Lighting", "room": "bath"})
    await ecology.task("light", "running")
    return lamp, *sensors.values()


@in_memory
async def test_either_sensor_lights_every_lamp_of_its_room_until_both_are_long_quiet(ecology):
    lamp, door, tub, _ = await lit_room(ecology)
    mirror = await ecology.add("mirror", Relay(type="Light"))
    hall = await ecology.add("hall", Relay(type="Light", room="hall"))
    await asyncio.sleep(5)
    for sensor in (door, tub):
        await report(sensor, True, then=600)
        assert lamp.is_on and mirror.is_on
        await report(sensor, False, then=119)
        assert lamp.is_on and mirror.is_on
        await asyncio.sleep(2)
        assert not (lamp.is_on or mirror.is_on)
    await report(door, True)
    await report(tub, True)
    await report(door, False, then=600)
    assert lamp.is_on
    assert hall.clicks == []


@in_memory
async def test_each_movement_starts_the_time_to_linger_again(ecology):
    lamp, door, _, _ = await lit_room(ecology)
    for _ in range(5):
        await report(door, True, then=0.001)
        await report(door, False, then=100)
    assert len(lamp.clicks) == 1
    await report(door, False, then=21)
    assert not lamp.is_on, "a sensor that repeats its silence is no movement"


@in_memory
async def test_daylight_keeps_the_lamp_off_until_dusk_and_its_own_light_does_not(ecology):
    lamp, door, _, lux = await lit_room(ecology, lux=400)
    await report(door, True, then=60)
    assert not lamp.is_on
    await report(lux, 20)
    await report(lux, 300, then=600)
    assert lamp.is_on
    assert len(lamp.clicks) == 1

    await report(door, False, then=125)
    assert not lamp.is_on
    await report(door, True)
    assert lamp.is_on, "the last reading is of the lamp"

    await report(door, False, then=125)
    await report(lux, 400)
    await report(door, True)
    assert not lamp.is_on


@in_memory
async def test_a_steady_reading_of_the_lamp_is_no_daylight(ecology):
    lamp, door, _, lux = await lit_room(ecology)
    await report(door, True)
    lux.me.put("value", 300, steady=True)
    await report(door, False, then=125)
    assert not lamp.is_on
    await report(door, True)
    assert lamp.is_on


@pytest.mark.parametrize("unknown", [None, math.nan, "unavailable"])
@in_memory
async def test_an_unknown_reading_is_neither_daylight_nor_presence_nor_absence(ecology, unknown):
    lamp, door, _, lux = await lit_room(ecology)
    door.me.put("value", unknown)
    lux.me.put("value", unknown)
    await asyncio.sleep(1)
    assert not lamp.is_on
    await report(door, True)
    door.me.put("value", unknown)
    await asyncio.sleep(600)
    assert lamp.is_on


@in_memory
async def test_a_sensor_that_dies_while_it_sees_someone_does_not_hold_the_lamp(ecology):
    lamp, *_ = await lit_room(ecology, door=False, tub=True)
    await asyncio.sleep(1)
    assert lamp.is_on
    await ecology.remove("tub")
    await asyncio.sleep(125)
    assert not lamp.is_on


@pytest.mark.parametrize("readings", [{}, {"tub": True, "lux": 300}])
@in_memory
async def test_a_start_leaves_a_burning_lamp_alone_until_the_room_is_known_to_be_empty(ecology, readings):
    lamp, _, tub, _ = await lit_room(ecology, is_on=True, **readings)
    await asyncio.sleep(600)
    assert lamp.clicks == []
    await report(tub, False, then=121)
    assert not lamp.is_on


async def heated_room(ecology, *readings, **settings):
    """Return a heater, and a thermometer for each reading."""
    heater = await ecology.add("heater", Relay(type="Heating"))
    sensors = [await ecology.add(f"t{number}", Sensor(type="Temperature")) for number in range(len(readings))]
    for sensor, reading in zip(sensors, readings, strict=True):
        await report(sensor, reading)
    await ecology.add("heat", Thermostat(**{"target": 21} | settings))
    await ecology.start("warm", {"type": "Comfort", "room": "bath"})
    await ecology.task("warm", "running")
    await asyncio.sleep(1)
    return heater, *sensors


@pytest.mark.parametrize(
    ("readings", "temperature"),
    [([19, 20], 19.5), ([19, 20, 38], 19.5), ([4, 22, 23], 22.5), ([15, 25], 25), ([19, 85], 19), ([-127, 22], 22)],
)
@in_memory
async def test_it_goes_by_the_thermometers_that_agree(ecology, readings, temperature):
    heater, *_ = await heated_room(ecology, *readings)
    assert (await ecology.me.get("heat/comfort")).value == temperature
    assert heater.is_on == (temperature < 21)
    assert len(heater.clicks) == heater.is_on


@in_memory
async def test_noise_around_the_target_switches_nothing(ecology):
    heater, air = await heated_room(ecology, 21)
    for reading, is_on in [(20.8, False), (20.6, True), (21.2, True), (20.9, True), (21.4, False), (20.8, False)]:
        await report(air, reading, then=60)
        assert heater.is_on == is_on, reading


@in_memory
async def test_a_switching_waits_for_the_least_time_and_needs_no_further_reading(ecology):
    heater, air = await heated_room(ecology, 15, least_time="10m")
    await report(air, 25, then=700)
    await report(air, 15, then=700)
    first, second, third = heater.clicks
    assert (second - first, third - second) == pytest.approx((600, 600), abs=1)


@pytest.mark.parametrize("cause", ["nan", "absurd", "lost", "stopped"])
@in_memory
async def test_the_least_time_never_delays_the_safe_value_but_does_delay_the_next_start(ecology, cause):
    heater, air = await heated_room(ecology, 15, least_time="10m")
    assert heater.is_on
    if cause == "stopped":
        await ecology.stop("warm")
    elif cause == "lost":
        await ecology.remove("t0")
    else:
        air.me.put("value", math.nan if cause == "nan" else -127)
    await asyncio.sleep(3)
    assert not heater.is_on

    await report(await ecology.add("spare", Sensor(type="Temperature")), 15)
    if cause == "stopped":
        await ecology.start("warm", {"type": "Comfort", "room": "bath"})
    await asyncio.sleep(580)
    assert not heater.is_on
    await asyncio.sleep(30)
    assert heater.is_on


@in_memory
async def test_a_silent_thermometer_stops_counting_after_an_hour_and_the_last_stops_the_heater(ecology):
    heater, _, second = await heated_room(ecology, 18, 20)
    await asyncio.sleep(3000)
    await report(second, 20, then=700)
    assert (await ecology.me.get("heat/comfort")).value == 20
    assert len(heater.clicks) == 1
    await asyncio.sleep(3000)
    assert not heater.is_on


@in_memory
async def test_a_new_target_acts_at_once_and_outlasts_a_restart(ecology):
    heater, _ = await heated_room(ecology, 22)
    assert (await ecology.me.get("heat/target")).value == 21
    await ecology.me.set("heat/target", 24)
    await asyncio.sleep(0.1)
    assert heater.is_on
    with pytest.raises(peis.Refused):
        await ecology.me.set("heat/target", 210)
    await ecology.remove("heat")
    await ecology.add("heat", Thermostat(target=21))
    await ecology.until("heat/target", 24)


@pytest.mark.parametrize(
    ("entry", "named"),
    [
        ("{use: thermostat, with: {target: 70}}", "target"),
        ("{use: thermostat, with: {hysteresis: -1}}", "hysteresis"),
        ("{use: lighting, with: {linger: soon}}", "linger"),
        ("{use: lighting, with: {linger: -1}}", "linger"),
    ],
)
def test_a_bad_setting_is_named(lab, entry, named):
    with pytest.raises(peis.Invalid, match=named):
        load(lab.write("home.yaml", f"components: {{it: {entry}}}"))


@pytest.mark.parametrize(("own", "value"), [("Act", True), ("{shape: text}", "dim"), ("Brightness", 40)])
def test_a_file_may_have_types_of_its_own_by_the_same_names(lab, own, value):
    text = f"types: {{Lighting: {own}, Comfort: {own}}}\ncomponents: {{clock: {{use: clock}}}}"
    ontology = peis.Component.ontology.extended(load(lab.write("home.yaml", text)).types)
    for name in ("Lighting", "Comfort"):
        ontology.check_value(name, value)
