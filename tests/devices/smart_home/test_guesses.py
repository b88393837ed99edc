"""Which numbers are taken for a room's air."""

import logging

import pytest
from peis_devices.mqtt import entities
from peis_devices.mqtt.discovery import merged
from peis_devices.smart_home.placing import Placing

import peis

AIR = {"device_class": "temperature", "unit_of_measurement": "°C"}
HUMIDITY = "sensor", {"device_class": "humidity", "unit_of_measurement": "%"}
POWER = "sensor", {"device_class": "power", "unit_of_measurement": "W"}
RELAY = "switch", {"command_topic": "set"}


def placed(config, *siblings, key="e", device="node", room="hall", platform="sensor", retype=()):
    announced = []
    for name, (its_platform, own) in [(key, (platform, config)), *((f"s{n}", each) for n, each in enumerate(siblings))]:
        own = {"state_topic": name, "device": {"identifiers": "d", "name": device}} | own
        announced += [(name, each) for each in entities.announcements(its_platform, None, name, own, pytest.fail)]
    bridge = peis.Component()
    bridge.log = logging.getLogger("bridge")
    return Placing(bridge, {room: [device]}, dict(retype), {}).place(merged(announced)["d"], device)


def verdict(*arguments, key="e", part="", **options):
    found = placed(*arguments, key=key, **options)
    feature = next(each for each in found.features if each.key == key + part)
    assert bool(feature.guess) != feature.in_room
    return feature.type, feature.in_room


@pytest.mark.parametrize(
    "name",
    [
        "Temperature ESP8266 Hall",
        "ESP32 temperature",
        "First floor temperature",
        "Boiler room temperature",
        "Battery sensor temperature",
        "Device 3 air temperature",
        "Temperatur",
        "Temperature CH1",
        "Acurite ch 2 temperature",
        "Bedroom temperature probe",
        "Water closet temperature",
    ],
)
def test_a_word_in_a_thermometer_s_name_does_not_refuse_it(name):
    assert verdict(AIR | {"name": name}, key=name.lower().replace(" ", "_")) == ("Temperature", True)
    assert verdict(AIR | {"name": name}) == ("Temperature", True)


@pytest.mark.parametrize(
    ("name", "type"),
    [
        ("Flow temperature", "Temperature"),
        ("CH return", "Temperature"),
        ("DHW temperature", "Temperature"),
        ("Vorlauftemperatur", "Temperature"),
        ("Outdoor air temperature", "Temperature"),
        ("Floor temperature", "Temperature"),
        ("Probe 1 temperature", "Temperature"),
        ("Feels like temperature", "Temperature"),
        ("Heat sink temperature", "DeviceTemperature"),
        ("Module temperature", "DeviceTemperature"),
        ("CPU temperature", "DeviceTemperature"),
        ("Internal Temperature", "DeviceTemperature"),
    ],
)
def test_an_entity_s_name_says_what_else_it_measures(name, type):
    assert verdict(AIR | {"name": name}) == (type, False)


def test_the_rest_of_a_device_is_evidence():
    flow = "sensor", AIR | {"name": "Flow temperature"}
    assert verdict(AIR, RELAY, POWER) == ("DeviceTemperature", False)
    assert verdict(AIR, RELAY, key="analog_temperature") == ("DeviceTemperature", False)
    assert verdict(AIR, RELAY, POWER, HUMIDITY) == ("Temperature", True)
    assert verdict(AIR | {"name": "DS18B20 Temperature"}, RELAY, POWER) == ("Temperature", True)
    for name in ("Living room plug temperature", "Air conditioner temperature", "Bedroom Temperature"):
        assert verdict(AIR | {"name": name}, RELAY, POWER, device="Bedroom") == ("DeviceTemperature", False)
    assert verdict(AIR | {"name": "Bedroom temperature"}, RELAY, POWER) == ("Temperature", True)
    assert verdict(AIR, flow) == ("Temperature", False)
    assert verdict(AIR | {"name": "Room temperature"}, flow, device="Boiler") == ("Temperature", True)
    assert verdict(AIR, HUMIDITY, device="Fridge sensor") == ("Temperature", False)
    assert verdict(AIR, device="Pool sensor", room="pool") == ("Temperature", True)
    assert verdict(AIR, device="Outdoor sensor", room="garden") == ("Temperature", True)
    climate = {"current_temperature_topic": "now", "temperature_command_topic": "set"}
    options = {"platform": "climate", "part": "/temperature"}
    assert verdict(climate, **options) == ("Temperature", True)
    assert verdict(climate | {"min_temp": 30, "max_temp": 80}, **options) == ("Temperature", False)
    assert verdict(AIR, RELAY, POWER, retype={"node/e": "Temperature"}) == ("Temperature", True)


def test_an_appliance_s_humidity_and_a_boiler_s_pressure_are_not_the_room_s():
    pressure, flow = {"device_class": "pressure", "unit_of_measurement": "kPa"}, ("sensor", AIR | {"name": "Flow"})
    assert verdict(pressure) == verdict(pressure, HUMIDITY, device="Boiler sensor") == ("Pressure", True)
    assert verdict(pressure, device="Boiler") == verdict(pressure, flow) == ("Quantity", False)
    assert verdict(pressure, device="Boiler", retype={"Boiler/e": "Pressure"}) == ("Pressure", True)
    assert verdict(HUMIDITY[1], device="Fridge sensor") == ("Humidity", False)
    assert verdict(HUMIDITY[1], flow, RELAY, POWER) == ("Humidity", True)


def test_a_dedicated_thermometer_costs_less_than_one_beside_a_relay():
    assert placed(AIR, HUMIDITY).cost == placed(POWER[1], RELAY).cost == 1 < placed(AIR, RELAY).cost


@pytest.mark.parametrize(
    ("name", "device_class", "unit", "type"),
    [
        ("Pressure", "pressure", "bar", "Quantity"),
        ("Pressure", "pressure", "psi", "Quantity"),
        ("Water pressure", "pressure", "hPa", "Quantity"),
        ("Pressure", "pressure", "hPa", "Pressure"),
        ("Pressure", "atmospheric_pressure", "bar", "Pressure"),
        ("White", None, "K", "Quantity"),
        ("Colour temperature", "temperature", "K", "Quantity"),
        ("Temperature", "temperature", "K", "Temperature"),
    ],
)
def test_a_unit_alone_does_not_make_a_number_the_air_s(name, device_class, unit, type):
    config = {"name": name, "unit_of_measurement": unit} | ({"device_class": device_class} if device_class else {})
    assert verdict(config)[0] == type
