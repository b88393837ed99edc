"""Thermostats, water heaters, humidifiers and fans."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import peis
from peis_devices.mqtt.entities import readings
from peis_devices.mqtt.entities.entity import Entity
from peis_devices.mqtt.features import Known, MqttFeature, Order, Read
from peis_devices.smart_home.platforms import driven

_MODES = "auto", "off", "cool", "heat", "dry", "fan_only"
_ACTIONS = "cooling", "defrosting", "drying", "fan", "heating", "idle", "off", "preheating"
_HEATER_MODES = "eco", "electric", "gas", "heat_pump", "high_demand", "performance", "off"


def _templates(e: Entity, own: str) -> tuple[str, ...]:
    """On these two platforms, `value_template` stands in for any template that is not given."""
    return (own, "value_template") if e.platform in ("climate", "water_heater") else (own,)


def _part(
    e: Entity, part: str, prefix: str, read: Read, convert: Callable[[Any], Any] = str, **fields: Any
) -> MqttFeature:
    is_value = prefix == "preset_mode" or e.platform == "fan"
    topic, template = f"{prefix}_state_topic", f"{prefix}_{'value' if is_value else 'state'}_template"
    command = e.setter(part, f"{prefix}_command_topic", f"{prefix}_command_template", topic, convert)
    return e.feature(part, e.sources(read, topic, *_templates(e, template)), **{"command": command} | fields)


def _choice(e: Entity, part: str, choices: tuple[str, ...], reset: str = "None") -> MqttFeature:
    return _part(e, part, part, readings.among(choices, reset), choices=choices)


def _reported(e: Entity, part: str, prefix: str, read: Read, **fields: Any) -> MqttFeature:
    return e.feature(part, e.sources(read, f"{prefix}_topic", *_templates(e, f"{prefix}_template")), **fields)


def _temperatures(e: Entity, limits: dict[str, tuple[Any, Any]], *ends: str) -> Iterator[MqttFeature]:
    """`limits` are the default ones, by unit."""
    unit = "°F" if e.one_of("temperature_unit", "C", "F", "c", "f") in "Ff" else "°C"
    low, high = limits[unit]
    bounds = e.number("min_temp", low), e.number("max_temp", high)
    for end in ("", *ends):
        yield _part(e, f"setpoint{end}", f"temperature{end}", readings.number(), float, unit=unit, bounds=bounds)
    yield _reported(e, "temperature", "current_temperature", readings.number(), unit=unit)


def _power(e: Entity) -> dict[str, Order | None]:
    return {
        f"turn_{each}": e.order(
            e.payload(f"payload_{each}", each.upper()), "power_command_topic", "power_command_template"
        )
        for each in ("on", "off")
    }


def climate(e: Entity) -> Iterator[MqttFeature]:
    modes = e.choices("modes", *_MODES)
    yield _choice(e, "mode", modes)
    yield from _temperatures(e, {"°C": (7, 35), "°F": (44.6, 95)}, "_low", "_high")
    yield _choice(e, "fan_mode", e.choices("fan_modes", "auto", "low", "medium", "high"))
    for part in ("swing_mode", "swing_horizontal_mode"):
        yield _choice(e, part, e.choices(f"{part}s", "on", "off"))
    presets = "none", *e.choices("preset_modes")
    read = readings.words(("None", "none"), *((each, each) for each in presets))
    yield _part(e, "preset_mode", "preset_mode", read, choices=presets)
    bounds = e.number("min_humidity", 30), e.number("max_humidity", 99)
    yield _part(e, "target_humidity", "target_humidity", readings.number(), int, bounds=bounds)
    yield _reported(e, "humidity", "current_humidity", readings.number())
    yield _reported(e, "action", "action", readings.among(_ACTIONS))

    def to_mode(*candidates: str) -> Order | None:
        mode = next((each for each in candidates if each in modes), None)
        return e.order(mode, "mode_command_topic", "mode_command_template") if mode else None

    is_plain = len(modes) == 2 and "off" in modes
    on = to_mode(*(set(modes) - {"off"} if is_plain else ("heat_cool", "heat", "cool")))
    orders = _power(e) if e.text("power_command_topic") else {"turn_on": on, "turn_off": to_mode("off")}
    yield e.feature(**driven("climate", orders))


def water_heater(e: Entity) -> Iterator[MqttFeature]:
    yield _choice(e, "mode", e.choices("modes", *_HEATER_MODES))
    yield from _temperatures(e, dict.fromkeys(("°C", "°F"), (None, None)))
    yield e.feature(**driven("water_heater", _power(e)))


def _switched(e: Entity) -> MqttFeature:
    sources = e.sources(readings.on_off(e), "state_topic", "state_value_template")
    return e.feature("", sources, **driven(e.platform, e.power()))


def humidifier(e: Entity) -> Iterator[MqttFeature]:
    yield _switched(e)
    yield _choice(e, "mode", e.choices("modes"), e.payload("payload_reset_mode", "None"))
    reset, bounds = (
        e.payload("payload_reset_humidity", "None"),
        (e.number("min_humidity", 0), e.number("max_humidity", 100)),
    )
    yield _part(e, "target_humidity", "target_humidity", readings.number(*bounds, reset), int, bounds=bounds)
    yield _reported(e, "humidity", "current_humidity", readings.number(0, 100, reset))
    yield _reported(e, "action", "action", readings.among(("humidifying", "drying", "idle", "off")))


def fan(e: Entity) -> Iterator[MqttFeature]:
    yield _switched(e)
    slowest, fastest = e.whole("speed_range_min", 1), e.whole("speed_range_max", 100)
    if not 0 < slowest < fastest:
        e.refuse('its "speed_range_min" must be above 0 and below its "speed_range_max"')
    speeds = readings.span(e, slowest - 1, fastest)

    def speed(percent: float) -> int:
        return math.ceil(speeds.number(percent))  # so that only 0 % is off

    def percent(speed: float) -> int:
        if speed != int(speed):
            raise peis.Invalid("it is not a whole number")
        return speeds.percent(speed)

    def make(known: Known, value: float) -> list[Order | None]:
        return [e.order(speed(value), "percentage_command_topic", "percentage_command_template")]

    read = readings.then(
        readings.number(speeds.low, speeds.high, e.payload("payload_reset_percentage", "None")), percent
    )
    command = e.plan(make, "percentage_command_topic", echo=lambda value: percent(speed(value)))
    yield _part(e, "percentage", "percentage", read, span=(0, 100), command=command)
    yield _choice(e, "preset_mode", e.choices("preset_modes"), e.payload("payload_reset_preset_mode", "None"))
    on, off = (e.payload(f"payload_oscillation_{each}", f"oscillate_{each}") for each in ("on", "off"))
    yield _part(e, "oscillation", "oscillation", readings.words((on, True), (off, False)), {True: on, False: off}.get)
    yield _part(e, "direction", "direction", readings.text)
