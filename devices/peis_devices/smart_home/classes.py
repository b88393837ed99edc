"""Which type a device's value is. One table serves Home Assistant's device classes and others' property names."""

import re
from typing import Any

import peis

_NUMBERS = {
    "temperature": "Temperature",
    "humidity": "Humidity",
    "moisture": "SoilMoisture",
    "soil_moisture": "SoilMoisture",
    "atmospheric_pressure": "Pressure",
    "pressure": "Pressure",
    "illuminance": "Illuminance",
    "illuminance_lux": "Illuminance",
    "carbon_dioxide": "CarbonDioxide",
    "co2": "CarbonDioxide",
    "pm25": "FineDust",
    "sound_pressure": "SoundLevel",
    "battery": "Battery",
    "power": "Power",
    "energy": "Energy",
    "voltage": "Voltage",
    "current": "Current",
    "frequency": "Frequency",
    "duration": "Duration",
    "signal_strength": "SignalStrength",
    "weight": "Mass",
    "distance": "Distance",
}
# These units give the type away, whatever the name.
_BY_UNIT = ("Temperature", "Power", "Energy", "Voltage", "Current", "Frequency", "Duration", "Distance", "Illuminance")

_BOOLEANS = {
    **dict.fromkeys(("door", "window", "opening", "garage_door"), "Open"),
    **dict.fromkeys(("moisture", "water_leak"), "Leak"),
    **dict.fromkeys(("battery", "battery_low"), "LowBattery"),
    **{name.lower(): name for name in ("Motion", "Occupancy", "Presence", "Smoke", "Gas", "Vibration", "Tamper")},
    "carbon_monoxide": "CarbonMonoxide",
}


def _any_word(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])({pattern})(?![a-z])")


_SECRET = re.compile(r"pin_?code|passw|secret|token|credential|(admin|master|user|guest|action|access|lock)_code")
_SETPOINT = _any_word("setpoint|target")
_NO_READING = _any_word("min|max|minimum|maximum|limit|offset|calibration|threshold|delta|hysteresis|deadzone")
_ELECTRONICS = _any_word("device|cpu|chip|mcu|internal|board|esp|relay|battery")
_ELSEWHERE = _any_word(
    "outdoor|outside|external|floor|water|soil|dew|dewpoint|probe|boiler|flow|return|supply|exhaust|pipe|tank"
    "|oven|fridge|freezer|motor|index"
)


def is_secret(name: str) -> bool:
    """A lock's codes and a camera's password stay with the device."""
    return bool(_SECRET.search(snake_case(name)))


def number_class(
    name: str,
    unit: str | None,
    device_class: str | None = None,
    *,
    title: str = "",
    settable: bool = False,
    diagnostic: bool = False,
) -> dict[str, Any]:
    """Return a number's `type`, `unit` and `in_room`. A setting or a limit is never taken for a measurement."""
    name = snake_case(name)
    named = _NUMBERS.get(device_class or name)
    candidates = [each for each in (named, *_BY_UNIT) if each and unit and converts(unit, each)]
    type = "Quantity"
    if candidates:
        type = candidates[0]
    elif device_class and named and not unit:
        type = named
    if type != "Duration" and (settable or _NO_READING.search(name) or device_class == "temperature_delta"):
        is_setpoint = type == "Temperature" and _SETPOINT.search(name) and not _NO_READING.search(name)
        type = "Setpoint" if is_setpoint else "Quantity"
    elif type == "Temperature" and _SETPOINT.search(name):
        type = "Setpoint"
    elif type == "Temperature" and (diagnostic or _ELECTRONICS.search(name)):
        type = "DeviceTemperature"
    is_ambient = device_class or name in ("temperature", "local_temperature", "current_temperature", "room_temperature")
    in_room = not is_elsewhere(type, name)
    return {"type": type, "unit": unit, "in_room": in_room and bool(is_ambient or type != "Temperature")}


def is_elsewhere(type: str, name: str) -> bool:
    return type in ("Temperature", "Humidity") and bool(_ELSEWHERE.search(snake_case(name)))


def snake_case(name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()


def boolean_type(name: str | None) -> str:
    return _BOOLEANS.get(name or "", "Flag")


def device_class(type: str, *, boolean: bool) -> str | None:
    """Go the other way, for what is exported."""
    return next((name for name, each in (_BOOLEANS if boolean else _NUMBERS).items() if each == type), None)


def converts(unit: str, type: str) -> bool:
    try:
        peis.Component.ontology.in_unit_of(type, 0, unit)
    except peis.Invalid:
        return False
    return True
