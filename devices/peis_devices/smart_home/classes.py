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
_CHIPS = "cpu|gpu|soc|mcu|processor|pcb|ssd|hdd|nvme|chipset|mosfet|heat[ _]?sink|(main|mother)board"
# These count only right beside `temperature`.
_PARTS = r"(device|chip|core|internal|board|disk|radio|relay|battery|cell|inverter|module|controller|system)\d*"
_ELECTRONICS = _any_word(rf"{_CHIPS}|{_PARTS}[ _]temp\w*|(^|temp\w*[ _]){_PARTS}$")
_HEATING = r"ch(?![ _]?\d)"  # with a number, it is a radio sensor's channel
_PLUMBING = f"water|boiler|flow|return|supply|dhw|{_HEATING}|pipe|tank|cylinder|buffer|flue|brine|coolant|refrigerant"
_WATER = _any_word(rf"{_PLUMBING}|(vorlauf|r(ü|ue|u)cklauf|kessel|warmwasser|aanvoer|retour)\w*")
_ELSEWHERE = _any_word(
    "outdoor|outside|external|floor|soil|dew|dewpoint|exhaust|inlet|outlet|coil|evaporator|condenser|compressor"
    "|collector|exchanger|discharge|suction|surface|feels|apparent|chill|wet[ _]bulb|forecast"
    r"|pool|oven|fridge|freezer|motor|nozzle|hotend|extruder|food|meat|body|index|(au(ss|ß)en|buiten)\w*"
)
_PROBE = _any_word("probe")  # which may be anywhere, unless its name says where
_APPLIANCE = _any_word(
    "boiler|furnace|heat ?pump|water heater|hot tub|pool|aquarium|tank|fridge|refrigerator|freezer|oven|grill|kettle"
    "|dishwasher|washer|dryer|printer|inverter|router|nas|wallbox"
)
_STOREYS = r"ground|first|second|third|top|upper|lower|main|\d(st|nd|rd|th)"
_PLACE = re.compile(rf"({_STOREYS})[ _]floor|[a-z]+[ _](room|closet)")
# A `living room plug temperature` names the plug's place, and not what is measured.
_AIR = _any_word(r"[a-z]*room(?=[ _](temp|hum|probe))|^room|air(?![ _]?(con|pur|fry))|ambient|indoor")
_SENSOR_CHIP = _any_word(r"ds18\w*|am2\d+|dht\d*|sht\w*|si70\d+|bm[ep]\d+|aht\w*")
_FLUID = _any_word(f"{_PLUMBING}|system|oil|fuel|gas|pump|t[iy]re|filter|differential")
_BAROMETRIC = ("hPa", "mbar", "Pa", "kPa", "inHg", "mmHg")
_COLOUR = _any_word("colou?r|kelvins?|cct|ct|white")
_AMBIENT = ("temperature", "local_temperature", "current_temperature", "room_temperature")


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
    """Return a number's fields as a feature. A setting or a limit is never taken for a measurement."""
    name = snake_case(name)
    words = f"{snake_case(title)} {name}".strip()
    type = _measured(name, words, unit, device_class)
    is_limit = bool(_NO_READING.search(name)) or device_class == "temperature_delta"
    guess = ""
    if type == "Temperature" and _SETPOINT.search(words) and not is_limit:
        type = "Setpoint"
    elif type != "Duration" and (settable or is_limit):
        type = "Quantity"
    elif type == "Temperature" and diagnostic:
        type, guess = "DeviceTemperature", "its device lists it as a diagnostic"
    elif type == "Temperature" and any(_ELECTRONICS.search(snake_case(each)) for each in (name, title)):
        type, guess = "DeviceTemperature", "it is named for a part of its device"
    elif type in ("Temperature", "Humidity") and (word := _elsewhere(words)):
        guess = f'its name has the word "{word}"'
    elif type == "Temperature" and not (device_class or name in _AMBIENT or "temperature" in title.lower()):
        guess = "nothing says that it is the air's"
    return {"type": type, "unit": unit, "title": words, "in_room": not guess, "guess": guess}


def _measured(name: str, words: str, unit: str | None, device_class: str | None) -> str:
    named = _NUMBERS.get(device_class or name)
    candidates = [each for each in (named, *_BY_UNIT) if each and unit and converts(unit, each)]
    type = candidates[0] if candidates else named if device_class and named and not unit else "Quantity"
    if type == "Temperature" and unit == "K" and (device_class != "temperature" or _COLOUR.search(words)):
        return "Quantity"  # in a home, kelvins are a lamp's colour or a difference
    is_fluid = (unit or "hPa") not in _BAROMETRIC or _FLUID.search(words)
    return "Quantity" if type == "Pressure" and is_fluid and device_class != "atmospheric_pressure" else type


def _named(words: str, *patterns: re.Pattern[str]) -> str | None:
    """Return the first word that fits, except in the name of a place, such as `boiler room` or `first floor`."""
    words = _PLACE.sub("", words)
    return next((found[0] for each in patterns if (found := each.search(words))), None)


def _elsewhere(words: str) -> str | None:
    return _named(words, _WATER, _ELSEWHERE) or (None if _AIR.search(words) else _named(words, _PROBE))


def is_elsewhere(type: str, name: str) -> bool:
    return type in ("Temperature", "Humidity") and bool(_elsewhere(snake_case(name)))


def is_water(title: str) -> bool:
    return bool(_named(title, _WATER))


def is_air(title: str, device: str) -> bool:
    """Some entities' names repeat their device's, which says nothing of one among them."""
    if repeated := re.findall(r"[^\W_]+", snake_case(device)):
        title = re.sub(rf"(?<![a-z]){'[ _]'.join(repeated)}(?![a-z])", "-", title)
    return bool(_AIR.search(title) or _SENSOR_CHIP.search(title))


def fluid(name: str) -> str | None:
    """Return the word in a device's name that says that its pressure is not the air's."""
    return _named(snake_case(name), _FLUID)


def appliance(name: str) -> str | None:
    """Return the word in a device's name that says that it measures something other than its room."""
    return _named(snake_case(name), _APPLIANCE)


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
