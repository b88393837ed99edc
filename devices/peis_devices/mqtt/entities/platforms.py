"""Which topics and payloads each of Home Assistant's platforms reads and writes."""

from collections.abc import Callable, Iterator
from typing import Any

from msgspec.structs import replace

from peis_devices.mqtt.entities.entity import Entity
from peis_devices.mqtt.features import MqttFeature, word
from peis_devices.smart_home.platforms import (
    Hints,
    driven,
    typed,
    typed_binary_sensor,
    typed_number,
    typed_sensor,
    typed_switch,
)

_VACUUM = {"start": "start", "stop": "stop", "pause": "pause", "return_home": "return_to_base", "locate": "locate"}


def _hints(e: Entity) -> Hints:
    names = "device_class", "unit_of_measurement", "state_class", "entity_category"
    return Hints(e.key, e.text("name") or "", *map(e.text, names))


def _on_off(e: Entity) -> dict[str, bool]:
    on, off = e.payload("payload_on", "ON"), e.payload("payload_off", "OFF")
    return {word(e.payload("state_on", on)): True, word(e.payload("state_off", off)): False}


def _power(e: Entity, platform: str) -> MqttFeature:
    on, off = e.order(e.payload("payload_on", "ON")), e.order(e.payload("payload_off", "OFF"))
    ways = typed(platform, e.key) | driven(platform, {"turn_on": on, "turn_off": off})
    sources = e.sources("state_topic", "state_value_template", "value_template")
    fields = typed_switch(_hints(e), on, off) if platform == "switch" else ways
    return MqttFeature(sources=sources, words=_on_off(e), **fields)


def _part(e: Entity, platform: str, name: str, prefix: str | None = None, **more: Any) -> MqttFeature:
    prefix = prefix or name
    sources = e.sources(f"{prefix}_state_topic", f"{prefix}_state_template", f"{prefix}_value_template")
    command = e.order(topic=f"{prefix}_command_topic")
    return MqttFeature(sources=sources, command=command, **typed(platform, e.key, name) | more)


def sensor(e: Entity) -> Iterator[MqttFeature]:
    yield MqttFeature(sources=e.sources(), **typed_sensor(_hints(e)))


def binary_sensor(e: Entity) -> Iterator[MqttFeature]:
    delay, words, fields = e.number("off_delay", 0), _on_off(e), typed_binary_sensor(_hints(e))
    if fields["type"] == "Locked":
        delay, words = 0, {spelling: not value for spelling, value in words.items()}
    yield MqttFeature(sources=e.sources(), words=words, off_delay=delay if delay > 0 else None, **fields)


def switch(e: Entity) -> Iterator[MqttFeature]:
    yield _power(e, "switch")


def light(e: Entity) -> Iterator[MqttFeature]:
    span, on_off = (0, e.number("brightness_scale", 255) or 255), {"on": True, "off": False}
    warmth: dict[str, Any] = {"unit": "K"} if e.config.get("color_temperature_kelvin") else {}
    if e.text("schema") == "json":
        ways = driven("light", {f"turn_{each}": e.order(each.upper(), field="state") for each in on_off})
        yield MqttFeature(sources=e.fields("state"), words=on_off, **typed("light", e.key), **ways)
        modes = set(e.choices("supported_color_modes")) - {"onoff"}

        def part(name: str, **more: Any) -> MqttFeature:
            order = e.order(field=name, beside={"state": "ON"})
            return MqttFeature(sources=e.fields(name), command=order, **typed("light", e.key, name) | more)

        if modes or e.config.get("brightness"):
            yield part("brightness", span=span)
        if "color_temp" in modes:
            yield part("color_temp", **warmth)
        if modes - {"brightness", "color_temp", "white"}:
            yield part("color")
    elif e.text("schema") == "template":
        on, off = (e.order(each, template=f"command_{each}_template") for each in on_off)
        sources, ways = e.sources("state_topic", "state_template"), driven("light", {"turn_on": on, "turn_off": off})
        yield MqttFeature(sources=sources, words=on_off, **typed("light", e.key), **ways)
        if e.text("brightness_template"):
            sources, order = e.sources("state_topic", "brightness_template"), on and replace(on, variable="brightness")
            yield MqttFeature(sources=sources, span=(0, 255), command=order, **typed("light", e.key, "brightness"))
    else:
        yield _power(e, "light")
        yield _part(e, "light", "brightness", span=span)
        yield _part(e, "light", "color_temp", "color_temperature", **warmth)
        yield _part(e, "light", "rgb", kind="text")


def cover(e: Entity) -> Iterator[MqttFeature]:
    states = {
        word(e.payload(f"state_{each}", each)): each for each in ("opening", "closing", "stopped", "open", "closed")
    }
    verbs = [verb for verb in ("open", "close", "stop") if e.config.get(f"payload_{verb}", "") is not None]
    ways = driven("cover", {verb: e.order(e.payload(f"payload_{verb}", verb.upper())) for verb in verbs})
    yield MqttFeature(sources=e.sources(), words=states, **typed("cover", e.key), **ways)
    span = e.number("position_closed", 0), e.number("position_open", 100)
    yield MqttFeature(
        sources=e.sources("position_topic", "position_template"),
        span=span if span[0] != span[1] else (0, 100),
        command=e.order(topic="set_position_topic", variable="position"),
        **typed("cover", e.key, "position"),
    )


def lock(e: Entity) -> Iterator[MqttFeature]:
    states = ("unlocked", "locking", "unlocking", "jammed", "open", "opening", "locked")
    words = {word(e.payload(f"state_{each}", each)): each == "locked" for each in states}
    orders = {verb: e.order(e.payload(f"payload_{verb}", verb.upper())) for verb in ("lock", "unlock")}
    if e.text("payload_open"):
        orders["open"] = e.order(e.text("payload_open"))
    yield MqttFeature(sources=e.sources(), words=words, **typed("lock", e.key), **driven("lock", orders))


def climate(e: Entity) -> Iterator[MqttFeature]:
    unit = "°F" if e.text("temperature_unit") == "F" else "°C"
    low, high = (44.6, 95) if unit == "°F" else (7, 35)
    bounds = e.number("min_temperature", low), e.number("max_temperature", high)
    modes = e.choices("modes") or ("auto", "off", "cool", "heat", "dry", "fan_only")
    yield _part(e, "climate", "mode", choices=modes)
    for end in ("", "_low", "_high"):
        yield _part(e, "climate", f"setpoint{end}", f"temperature{end}", unit=unit, bounds=bounds)
    for name in ("fan_mode", "preset_mode", "swing_mode"):
        yield _part(e, "climate", name, choices=e.choices(f"{name}s"))
    for name, its_unit in (("temperature", unit), ("humidity", "%")):
        sources = e.sources(f"current_{name}_topic", f"current_{name}_template")
        yield replace(MqttFeature(sources=sources, **typed("climate", e.key, name)), unit=its_unit)
    yield MqttFeature(sources=e.sources("action_topic", "action_template"), **typed("climate", e.key, "action"))


def fan(e: Entity) -> Iterator[MqttFeature]:
    yield _power(e, "fan")
    low, high = e.number("speed_range_min", 1), e.number("speed_range_max", 100)
    yield _part(e, "fan", "percentage", span=(low - 1, max(low, high)))
    yield _part(e, "fan", "preset_mode", choices=e.choices("preset_modes"))


def vacuum(e: Entity) -> Iterator[MqttFeature]:
    supported = e.choices("supported_features") or ("start", "stop", "return_home")
    verbs = [_VACUUM[each] for each in supported if each in _VACUUM]
    ways = driven("vacuum", {verb: e.order(e.payload(f"payload_{verb}", verb)) for verb in verbs})
    yield MqttFeature(sources=e.fields("state"), **typed("vacuum", e.key), **ways)
    if "battery" in supported:
        yield MqttFeature(sources=e.fields("battery_level"), **typed("vacuum", e.key, "battery"))
    if order := e.order(topic="set_fan_speed_topic"):
        fields = typed("vacuum", e.key, "fan_speed")
        yield MqttFeature(sources=e.fields("fan_speed"), command=order, choices=e.choices("fan_speed_list"), **fields)


def select(e: Entity) -> Iterator[MqttFeature]:
    yield MqttFeature(sources=e.sources(), command=e.order(), choices=e.choices("options"), **typed("select", e.key))


def number(e: Entity) -> Iterator[MqttFeature]:
    bounds = e.number("min", 0), e.number("max", 100)
    yield MqttFeature(sources=e.sources(), command=e.order(), bounds=bounds, **typed_number(_hints(e)))


def button(e: Entity) -> Iterator[MqttFeature]:
    order = e.order(e.payload("payload_press", e.payload("payload_on", "PRESS")))
    yield MqttFeature(**typed("button", e.key), **driven("button", {"": order, "press": order}))


def event(e: Entity) -> Iterator[MqttFeature]:
    sources = tuple(replace(each, path=(*(each.path or ()), "event_type")) for each in e.sources())
    yield MqttFeature(sources=sources, **typed("event", e.key))


def trigger(e: Entity) -> Iterator[MqttFeature]:
    words = {word(payload): e.payload("subtype", payload)} if (payload := e.text("payload")) else {}
    yield MqttFeature(sources=e.sources("topic"), words=words, only_words=bool(words), **typed("event", e.key))


def tag(e: Entity) -> Iterator[MqttFeature]:
    yield MqttFeature(e.key, "Tag", "text", sources=e.sources("topic"), event=True)


_NAMED = binary_sensor, switch, light, cover, lock, climate, fan, vacuum, select, number, button, event, tag
READERS: dict[str, Callable[[Entity], Iterator[MqttFeature]]] = {
    **{each.__name__: each for each in _NAMED},
    "valve": cover,
    "text": select,
    "device_automation": trigger,
}
