"""What each of Home Assistant's domains reports, and which services it takes."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from peis_devices.home_assistant import arguments
from peis_devices.home_assistant.entity import Entity, Features
from peis_devices.home_assistant.features import EntityFeature, Service
from peis_devices.smart_home.platforms import (
    typed,
    typed_binary_sensor,
    typed_number,
    typed_sensor,
    typed_switch,
)

_AT_REST = "open", "closed"
_UNLOCKED = "unlocked", "locking", "unlocking", "jammed", "open", "opening"
_ARMING = {"home": 1, "away": 2, "night": 4, "custom_bypass": 16, "vacation": 32}


def sensor(e: Entity) -> Features:
    yield e.feature(typed_sensor(e.hints))


def binary_sensor(e: Entity) -> Features:
    fields = typed_binary_sensor(e.hints)
    is_inverted = fields["type"] == "Locked"
    yield e.feature(fields, words={"on": not is_inverted, "off": is_inverted})


def switch(e: Entity) -> Features:
    yield e.feature(typed_switch(e.hints, *e.power().values()))


def automation(e: Entity) -> Features:
    yield e.whole("switch", e.power(), type="Flag")


def siren(e: Entity) -> Features:
    yield e.whole("siren", e.power(1, 2) | {"turn_on": e.service("turn_on", "on", bit=1, takes=arguments.sounding)})


def light(e: Entity) -> Features:
    ways = {f"turn_{each}": e.service(f"turn_{each}", each, takes=arguments.fading) for each in ("on", "off")}
    yield e.whole("light", ways)
    modes = set(e.choices("supported_color_modes")) - {"onoff", "unknown"}
    if modes:
        command = e.service("turn_on", field="brightness")
        yield from e.part("light", "brightness", "brightness", command, span=(0, 255), tolerance=2)
    if "white" in modes:  # for which the lamp reports only its brightness
        command = e.service("turn_on", field="white")
        yield from e.part("light", "white", "brightness", command, span=(0, 255), tolerance=2, has_value=False)
    if "color_temp" in modes:
        command = e.service("turn_on", field="color_temp_kelvin")
        bounds = e.number("min_color_temp_kelvin") or None, e.number("max_color_temp_kelvin") or None
        yield from e.part("light", "color_temp", "color_temp_kelvin", command, unit="K", bounds=bounds, tolerance=50)
    if modes - {"brightness", "color_temp", "white"}:
        yield from e.part("light", "color", "rgb_color", e.service("turn_on", "on"))
    yield from e.mode("light", "effect", "effect_list", 4, "turn_on")


def cover(e: Entity) -> Features:
    """Valves too."""
    name = e.domain
    orders = {
        "open": e.service(f"open_{name}", "open", bit=1, reaches=("current_position", 100)),  # ajar is `open` too
        "close": e.service(f"close_{name}", "closed", bit=2),
        "stop": e.service(f"stop_{name}", *_AT_REST, bit=8),
    }
    if name == "cover":
        orders["open_tilt"] = e.service("open_cover_tilt", bit=16, reaches=("current_tilt_position", 100))
        orders["close_tilt"] = e.service("close_cover_tilt", bit=32, reaches=("current_tilt_position", 0))
        orders["stop_tilt"] = e.service("stop_cover_tilt", bit=64)
    yield e.whole(name, orders)
    percent: dict[str, Any] = {"span": (0, 100), "tolerance": 1}
    command = e.service(f"set_{name}_position", bit=4, field="position")
    yield from e.part(name, "position", "current_position", command, **percent)
    if name == "cover":
        command = e.service("set_cover_tilt_position", bit=128, field="tilt_position")
        yield from e.part(name, "tilt", "current_tilt_position", command, **percent)


def lock(e: Entity) -> Features:
    orders = {
        "lock": e.service("lock", "locked"),
        "unlock": e.service("unlock", "unlocked", "open"),
        "open": e.service("open", "open", "unlocked", bit=1),
    }
    words = {"locked": True, **dict.fromkeys(_UNLOCKED, False)}
    yield e.whole("lock", orders, words=words, takes_code=bool(e.description.get("code_format")))


def fan(e: Entity) -> Features:
    yield e.whole("fan", e.power(32, 16))
    command, step = e.service("set_percentage", bit=1, field="percentage"), e.number("percentage_step") or 1
    yield from e.part("fan", "percentage", "percentage", command, span=(0, 100), step=step)
    yield from e.part("fan", "oscillation", "oscillating", e.service("oscillate", bit=2, field="oscillating"))
    command = e.service("set_direction", bit=4, field="direction")
    yield from e.part("fan", "direction", "direction", command, choices=("forward", "reverse"))
    yield from e.mode("fan", "preset_mode", "preset_modes", 1 | 8)


def _heats(e: Entity, modes: tuple[str, ...], mode: Service | None, on: int, off: int) -> Features:
    """Yield what a thermostat and a water heater share."""
    turn_on = e.service("turn_on", *(each for each in modes if each != "off"), bit=on)
    yield e.whole(e.domain, {"turn_on": turn_on, "turn_off": e.service("turn_off", "off", bit=off)}, has_value=False)
    yield EntityFeature(command=mode, choices=modes, **typed(e.domain, e.id, "mode"))
    yield from _setpoint(e, "setpoint", "temperature", 1)
    yield from e.part(e.domain, "temperature", "current_temperature", unit=_degrees(e))


def _degrees(e: Entity) -> str:
    return str(e.description.get("temperature_unit") or e.degrees)


def _setpoint(e: Entity, name: str, attribute: str, bit: int, partner: str | None = None) -> Features:
    command = e.service("set_temperature", bit=bit, field=attribute, partner=partner)
    step = max(e.number("target_temp_step") or 0.5, 1 if _degrees(e) == "°F" else 0.1)
    bounds = e.number("min_temp"), e.number("max_temp")
    yield from e.part(e.domain, name, attribute, command, unit=_degrees(e), bounds=bounds, tolerance=step / 2)


def _humidity(e: Entity, action: str, bit: int | None) -> Features:
    command, bounds = e.service("set_humidity", bit=bit, field="humidity"), ("min_humidity", "max_humidity")
    step = e.number("target_humidity_step") or 1
    yield from e.part(
        e.domain, "target_humidity", "humidity", command, bounds=tuple(map(e.number, bounds)), tolerance=step / 2
    )
    yield from e.part(e.domain, "humidity", "current_humidity")
    yield from e.part(e.domain, "action", action)


def climate(e: Entity) -> Features:
    yield from _heats(e, e.choices("hvac_modes"), e.service("set_hvac_mode", field="hvac_mode"), 256, 128)
    yield from _setpoint(e, "setpoint_low", "target_temp_low", 2, "target_temp_high")
    yield from _setpoint(e, "setpoint_high", "target_temp_high", 2, "target_temp_low")
    yield from _humidity(e, "hvac_action", 4)
    for name, bit in (("fan_mode", 8), ("preset_mode", 16), ("swing_mode", 32), ("swing_horizontal_mode", 512)):
        yield from e.mode("climate", name, f"{name}s", bit)


def water_heater(e: Entity) -> Features:
    mode = e.service("set_operation_mode", bit=2, field="operation_mode")
    yield from _heats(e, e.choices("operation_list"), mode, 8, 8)


def humidifier(e: Entity) -> Features:
    yield e.whole("humidifier", e.power())
    yield from _humidity(e, "action", None)
    yield from e.mode("humidifier", "mode", "available_modes", 1)


def alarm_control_panel(e: Entity) -> Features:
    orders = {f"arm_{name}": e.service(f"alarm_arm_{name}", f"armed_{name}", bit=bit) for name, bit in _ARMING.items()}
    orders["disarm"] = e.service("alarm_disarm", "disarmed")
    orders["trigger"] = e.service("alarm_trigger", "pending", "triggered", bit=8)
    yield e.whole("alarm_control_panel", orders, takes_code=True)


def vacuum(e: Entity) -> Features:
    orders = {
        "start": e.service("start", "cleaning", bit=8192),
        "stop": e.service("stop", "idle", "paused", "docked", "returning", bit=8),
        "pause": e.service("pause", "paused", "idle", "docked", bit=4),
        "return_to_base": e.service("return_to_base", "returning", "docked", bit=16),
        "locate": e.service("locate", bit=512),
        "clean_spot": e.service("clean_spot", "cleaning", bit=1024),
        "send_command": e.service("send_command", bit=256, takes=arguments.commanding),
    }
    yield e.whole("vacuum", orders)
    yield from e.part("vacuum", "battery", "battery_level")
    yield from e.mode("vacuum", "fan_speed", "fan_speed_list", 32)


def lawn_mower(e: Entity) -> Features:
    orders = {
        "start_mowing": e.service("start_mowing", "mowing", bit=1),
        "pause": e.service("pause", "paused", "idle", "docked", bit=2),
        "dock": e.service("dock", "returning", "docked", bit=4),
        "stop": e.service("stop", "idle", "paused", "docked", "returning", bit=8),
    }
    yield e.whole("lawn_mower", orders)


def number(e: Entity) -> Features:
    command, bounds = e.service("set_value", field="value"), (e.number("min"), e.number("max"))
    yield e.feature(typed_number(e.hints), command=command, bounds=bounds, tolerance=(e.number("step") or 0) / 2)


def counter(e: Entity) -> Features:
    actions = {verb: Service(f"counter.{verb}") for verb in ("increment", "decrement", "reset")}
    yield replace(next(number(e)), bounds=(e.number("minimum"), e.number("maximum")), tolerance=0, actions=actions)


def select(e: Entity) -> Features:
    yield e.whole("select", command=e.service("select_option", field="option"), choices=e.choices("options"))


def text(e: Entity) -> Features:
    yield e.whole("text", command=e.service("set_value", field="value"))


def moment(e: Entity) -> Features:
    """A date, a time or both. Home Assistant spells them its own way, so no state is waited for."""
    name, field = "set_value", e.domain
    if e.domain == "input_datetime":
        parts = [each for each in ("date", "time") if e.description.get(f"has_{each}")]
        name, field = "set_datetime", "".join(parts)
    yield e.whole("text", command=e.service(name, field=field, is_respelt=True))


def timer(e: Entity) -> Features:
    ends = {"start": "active", "pause": "paused", "cancel": "idle", "finish": "idle"}
    yield e.whole("text", actions={verb: e.service(verb, shown) for verb, shown in ends.items()})


def button(e: Entity) -> Features:
    press = e.service("press", is_stamped=True)
    yield e.whole("button", {"": press, "press": press}, has_value=False)


def scene(e: Entity) -> Features:
    """Scripts too."""
    start = e.service("turn_on", is_stamped=e.domain == "scene")
    yield e.whole("scene", {"": start, "turn_on": start}, has_value=False)


def notify(e: Entity) -> Features:
    send = e.service("send_message", takes=arguments.telling, is_stamped=True)
    yield e.whole("notify", {"": send, "send_message": send}, has_value=False)


def event(e: Entity) -> Features:
    yield e.whole("event", attribute="event_type")


def other(e: Entity) -> Features:
    yield e.whole("text", in_room=False)


_NAMED = (
    *(sensor, binary_sensor, switch, automation, siren, light, cover, lock, fan, climate, water_heater, humidifier),
    *(alarm_control_panel, vacuum, lawn_mower, number, counter, select, text, timer, button, scene, notify, event),
)
DOMAINS: dict[str, Callable[[Entity], Features]] = {
    **{each.__name__: each for each in _NAMED},
    **{f"input_{each.__name__}": each for each in (number, select, text, button)},
    **dict.fromkeys(("date", "time", "datetime", "input_datetime"), moment),
    "input_boolean": switch,
    "remote": automation,
    "schedule": binary_sensor,
    "valve": cover,
    "script": scene,
}
# Services, firmware, pictures and news feeds, which are no part of a home's state.
LEFT_OUT = frozenset(
    {"ai_task", "camera", "conversation", "geo_location", "image", "stt", "tts", "update", "wake_word"}
)
