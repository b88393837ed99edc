"""What each of Home Assistant's platforms can report and be told. A part of an entity has the key `entity/part`."""

from collections.abc import Callable, Iterator
from typing import Any

from msgspec.structs import replace

from peis_devices.mqtt.classes import boolean_type, number_class
from peis_devices.mqtt.entity import Entity
from peis_devices.mqtt.features import Feature, Order, covering, switching, word
from peis_devices.values import ValueKind

_VACUUM = {"start": "start", "stop": "stop", "pause": "pause", "return_home": "return_to_base", "locate": "locate"}


def _on_off(e: Entity) -> dict[str, bool]:
    on, off = e.payload("payload_on", "ON"), e.payload("payload_off", "OFF")
    return {word(e.payload("state_on", on)): True, word(e.payload("state_off", off)): False}


def _switching(
    on: Order | None, off: Order | None, verbs: tuple[str, str] | None = ("turn_on", "turn_off")
) -> dict[str, Any]:
    return switching(on, off, verbs) if on and off else {}


def _power(e: Entity, type: str) -> Feature:
    on, off = e.order(e.payload("payload_on", "ON")), e.order(e.payload("payload_off", "OFF"))
    ways = _switching(on, off, None) if type == "Flag" else _switching(on, off)
    sources = e.sources("state_topic", "state_value_template", "value_template")
    return Feature(e.key, type, "boolean", sources, words=_on_off(e), **ways)


def _part(e: Entity, prefix: str, type: str, key: str | None = None, **more: Any) -> Feature:
    sources = e.sources(f"{prefix}_state_topic", f"{prefix}_state_template", f"{prefix}_value_template")
    kind: ValueKind = "text" if type in ("Text", "Color", "ClimateMode") else "number"
    return Feature(
        f"{e.key}/{key or prefix}", type, kind, sources, command=e.order(topic=f"{prefix}_command_topic"), **more
    )


def sensor(e: Entity) -> Iterator[Feature]:
    unit, device_class = e.text("unit_of_measurement"), e.text("device_class")
    typed = number_class(e.key, unit, device_class, diagnostic=e.text("entity_category") == "diagnostic")
    if e.key in ("action", "click"):
        yield Feature(e.key, "Button", "text", e.sources(), event=True)
    elif unit or e.text("state_class") or typed["type"] != "Quantity":
        yield Feature(e.key, kind="number", sources=e.sources(), **typed)
    else:
        yield (
            Feature(e.key, "Text", "text", e.sources())
            if device_class == "enum"
            else Feature(e.key, "Data", "any", e.sources())
        )


def binary_sensor(e: Entity) -> Iterator[Feature]:
    delay, words = e.number("off_delay", 0), _on_off(e)
    type = "Open" if e.key == "contact" else boolean_type(e.text("device_class"))
    if e.text("device_class") == "lock":  # on means unlocked
        type, words = "Locked", {spelling: not value for spelling, value in words.items()}
    yield Feature(
        e.key, type, "boolean", e.sources(), words=words, off_delay=delay if delay > 0 and type != "Locked" else None
    )


def switch(e: Entity) -> Iterator[Feature]:
    yield _power(e, "Flag" if e.text("entity_category") or "child_lock" in e.key else "Switch")


def light(e: Entity) -> Iterator[Feature]:
    span, on_off = (0, e.number("brightness_scale", 255) or 255), {"on": True, "off": False}
    warmth: dict[str, Any] = (
        {"type": "Quantity", "unit": "K"} if e.config.get("color_temperature_kelvin") else {"type": "ColorTemperature"}
    )
    if e.text("schema") == "json":
        on, off = (e.order(each, field="state") for each in ("ON", "OFF"))
        yield Feature(e.key, "Light", "boolean", e.fields("state"), words=on_off, **_switching(on, off))
        modes = set(e.choices("supported_color_modes")) - {"onoff"}

        def part(name: str, **more: Any) -> Feature:
            order = e.order(field=name, beside={"state": "ON"})
            return Feature(f"{e.key}/{name}", sources=e.fields(name), command=order, **more)

        if modes or e.config.get("brightness"):
            yield part("brightness", type="Brightness", kind="number", span=span)
        if "color_temp" in modes:
            yield part("color_temp", kind="number", **warmth)
        if modes - {"brightness", "color_temp", "white"}:
            yield part("color", type="Color", kind="any")
    elif e.text("schema") == "template":
        on, off = (e.order(each, template=f"command_{each}_template") for each in ("on", "off"))
        sources = e.sources("state_topic", "state_template")
        yield Feature(e.key, "Light", "boolean", sources, words=on_off, **_switching(on, off))
        if e.text("brightness_template"):
            sources, order = e.sources("state_topic", "brightness_template"), on and replace(on, variable="brightness")
            yield Feature(f"{e.key}/brightness", "Brightness", "number", sources, span=(0, 255), command=order)
    else:
        yield _power(e, "Light")
        yield _part(e, "brightness", "Brightness", span=span)
        yield _part(e, "color_temperature", key="color_temp", **warmth)
        yield _part(e, "rgb", "Color")


def cover(e: Entity) -> Iterator[Feature]:
    states = {
        word(e.payload(f"state_{each}", each)): each for each in ("opening", "closing", "stopped", "open", "closed")
    }
    names = [(f"payload_{verb}", verb.upper()) for verb in ("open", "close", "stop")]
    ways = (None if e.config.get(name, "") is None else e.order(e.payload(name, default)) for name, default in names)
    yield Feature(e.key, "Cover", "text", e.sources(), words=states, **covering(*ways))
    span = e.number("position_closed", 0), e.number("position_open", 100)
    order = e.order(topic="set_position_topic", variable="position")
    yield Feature(
        f"{e.key}/position",
        "Aperture",
        "number",
        e.sources("position_topic", "position_template"),
        span=span if span[0] != span[1] else (0, 100),
        command=order,
    )


def lock(e: Entity) -> Iterator[Feature]:
    states = ("unlocked", "locking", "unlocking", "jammed", "open", "opening", "locked")
    words = {word(e.payload(f"state_{each}", each)): each == "locked" for each in states}
    ways = _switching(
        e.order(e.payload("payload_lock", "LOCK")), e.order(e.payload("payload_unlock", "UNLOCK")), ("lock", "unlock")
    )
    if ways and e.text("payload_open"):
        ways["actions"]["open"] = e.order(e.text("payload_open"))
    yield Feature(e.key, "Locked", "boolean", e.sources(), words=words, **ways)


def climate(e: Entity) -> Iterator[Feature]:
    unit = "°F" if e.text("temperature_unit") == "F" else "°C"
    low, high = (44.6, 95) if unit == "°F" else (7, 35)
    bounds = e.number("min_temperature", low), e.number("max_temperature", high)
    modes = e.choices("modes") or ("auto", "off", "cool", "heat", "dry", "fan_only")
    yield _part(e, "mode", "ClimateMode", choices=modes)
    for prefix, key in (
        ("temperature", "setpoint"),
        ("temperature_low", "setpoint_low"),
        ("temperature_high", "setpoint_high"),
    ):
        yield _part(e, prefix, "Setpoint", key, unit=unit, bounds=bounds)
    for prefix in ("fan_mode", "preset_mode", "swing_mode"):
        yield _part(e, prefix, "Text", choices=e.choices(f"{prefix}s"))
    for key, type, its_unit in (("temperature", "Temperature", unit), ("humidity", "Humidity", "%")):
        sources = e.sources(f"current_{key}_topic", f"current_{key}_template")
        yield Feature(f"{e.key}/{key}", type, "number", sources, unit=its_unit)
    yield Feature(f"{e.key}/action", "Text", "text", e.sources("action_topic", "action_template"))


def fan(e: Entity) -> Iterator[Feature]:
    yield _power(e, "Switch")
    low, high = e.number("speed_range_min", 1), e.number("speed_range_max", 100)
    yield _part(e, "percentage", "Quantity", unit="%", span=(low - 1, max(low, high)))
    yield _part(e, "preset_mode", "Text", choices=e.choices("preset_modes"))


def vacuum(e: Entity) -> Iterator[Feature]:
    verbs = [
        _VACUUM[each] for each in e.choices("supported_features") or ("start", "stop", "return_home") if each in _VACUUM
    ]
    actions = {verb: order for verb in verbs if (order := e.order(e.payload(f"payload_{verb}", verb)))}
    yield Feature(e.key, "VacuumState", "text", e.fields("state"), actions=actions)
    if "battery" in e.choices("supported_features"):
        yield Feature(f"{e.key}/battery", "Battery", "number", e.fields("battery_level"))
    if order := e.order(topic="set_fan_speed_topic"):
        yield Feature(
            f"{e.key}/fan_speed",
            "Text",
            "text",
            e.fields("fan_speed"),
            command=order,
            choices=e.choices("fan_speed_list"),
        )


def select(e: Entity) -> Iterator[Feature]:
    yield Feature(e.key, "Text", "text", e.sources(), command=e.order(), choices=e.choices("options"))


def number(e: Entity) -> Iterator[Feature]:
    typed = number_class(e.key, e.text("unit_of_measurement"), e.text("device_class"), settable=True)
    yield Feature(
        e.key,
        kind="number",
        sources=e.sources(),
        command=e.order(),
        bounds=(e.number("min", 0), e.number("max", 100)),
        **typed,
    )


def button(e: Entity) -> Iterator[Feature]:
    if order := e.order(e.payload("payload_press", e.payload("payload_on", "PRESS"))):
        yield Feature(e.key, "Data", "any", actions={"": order, "press": order})


def event(e: Entity) -> Iterator[Feature]:
    sources = tuple(replace(each, path=(*(each.path or ()), "event_type")) for each in e.sources())
    yield Feature(e.key, "Button", "text", sources, event=True)


def trigger(e: Entity) -> Iterator[Feature]:
    words = {word(payload): e.payload("subtype", payload)} if (payload := e.text("payload")) else {}
    yield Feature(e.key, "Button", "text", e.sources("topic"), event=True, words=words, only_words=bool(words))


def tag(e: Entity) -> Iterator[Feature]:
    yield Feature(e.key, "Tag", "text", e.sources("topic"), event=True)


READERS: dict[str, Callable[[Entity], Iterator[Feature]]] = {
    **{
        each.__name__: each
        for each in (
            binary_sensor,
            switch,
            light,
            cover,
            lock,
            climate,
            fan,
            vacuum,
            select,
            number,
            button,
            event,
            tag,
        )
    },
    "valve": cover,
    "text": select,
    "device_automation": trigger,
}
