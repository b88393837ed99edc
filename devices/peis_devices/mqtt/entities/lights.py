"""Lamps, in Home Assistant's three schemas. It counts brightness in levels from 0 to 255, and so do its roundings."""

import colorsys
from collections.abc import Callable, Iterator
from typing import Any

import peis
from peis_devices.mqtt.entities import readings
from peis_devices.mqtt.entities.entity import Entity
from peis_devices.mqtt.features import NOTHING, Known, MqttFeature, Order, Plan, Read, TopicField, as_json
from peis_devices.smart_home.platforms import Flash, Seconds, driven
from peis_devices.values import as_number

Orders = list[Order | None]

_FULL = 255
_RGB = ("red", "green", "blue")
_CHANNELS = {  # as templates call them
    "rgb": _RGB,
    "rgbw": (*_RGB, "white"),
    "rgbww": (*_RGB, "cold_white", "warm_white"),
    "hs": ("hue", "sat"),
    "xy": ("x", "y"),
}
_LETTERS = {"rgb": "rgb", "rgbw": "rgbw", "rgbww": "rgbcw", "hs": "hs", "xy": "xy"}  # as JSON calls them
_MIXES = "rgb", "rgbw", "rgbww"
_HIGHEST = {"hs": (360, 100), "xy": (1, 1)}


def light(e: Entity) -> Iterator[MqttFeature]:
    schema = e.payload("schema", "basic").lower()
    if schema not in ("json", "template"):
        e.one_of("schema", "basic", "default")
    return {"json": _json, "template": _template}.get(schema, _basic)(e)


# What the schemas share


def _level(percent: float) -> int:
    return round(_FULL * percent / 100)


def _scale(e: Entity, name: str) -> int:
    if (scale := e.whole(name, _FULL)) < 1:
        e.refuse(f'its "{name}" is below 1')
    return scale if scale > 0 else _FULL


def _step(level: int, scale: int) -> int:
    return max(1, round(level * scale / _FULL))


def _percent(step: float, scale: int) -> float:
    return min(100, step if scale == 100 else round(100 * step / scale, 1))


def _brightness(scale: int) -> Read:
    """A brightness of 0 says nothing: the lamp is off, and will come back as bright as it was."""

    def read(said: str, known: Known) -> Any:
        if not (step := readings.number(low=0)(said, known)) or step is NOTHING:
            return None if step is None else NOTHING
        known["level"] = max(1, min(_FULL, round(step / scale * _FULL)))
        return _percent(step, scale)

    return read


def _dimmer(e: Entity, dim: Callable[[Known, int], Orders], off: Orders, scale: int = _FULL) -> dict[str, Any]:
    def make(known: Known, value: float) -> Orders:
        return dim(known, level) if (level := _level(value)) else off

    plan = e.plan(make, echo=lambda value: _percent(_step(_level(value), scale), scale) if _level(value) else 0)
    return {"span": (0, 100), "command": plan}


def _warmth(e: Entity, sources: tuple[TopicField, ...], command: Plan | None) -> MqttFeature:
    """The bounds only keep kelvins from being taken for mireds. Home Assistant leaves the range to the lamp."""
    unit, bounds = ("K", (1000, 40000)) if e.flag("color_temp_kelvin") else (None, (25, 1000))
    return e.feature("color_temp", sources, command=command, unit=unit, bounds=bounds)


def _channels(mode: str, colour: Any) -> tuple[Any, ...]:
    """Take a colour as a list, or as text with commas."""
    items = colour.split(",") if isinstance(colour, str) else colour
    names = _CHANNELS[mode]
    if not isinstance(items, list | tuple) or len(items) != len(names):
        raise peis.Invalid(f"it must be {','.join(names)}")
    numbers = tuple((int if mode in _MIXES else float)(as_number(each)) for each in items)
    for name, number, highest in zip(names, numbers, _HIGHEST.get(mode, [_FULL] * len(names)), strict=True):
        if not 0 <= number <= highest:
            raise peis.Invalid(f"its {name} must be from 0 to {highest}")
    return numbers


def _joined(channels: Any) -> str:
    return ",".join(map(str, channels))


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


# A topic for each part


def _basic(e: Entity) -> Iterator[MqttFeature]:
    timing = e.one_of("on_command_type", "last", "first", "brightness")
    on, off = e.power(template=None).values()
    scale, is_dimmer = _scale(e, "brightness_scale"), bool(e.text("brightness_command_topic"))
    mixes = [mode for mode in _MIXES if e.text(f"{mode}_command_topic")]
    if timing == "brightness" and not (is_dimmer or mixes):
        e.refuse('its "on_command_type" is brightness, and it has no topic for that')
    is_level_assumed = e.assumed("brightness_state_topic" if is_dimmer else "rgb_state_topic", {"": True})

    def reported(part: str, read: Read) -> tuple[TopicField, ...]:
        return e.sources(read, f"{part}_state_topic", f"{part}_value_template", falls_back=False)

    def told(part: str, value: Any, **more: Any) -> Order | None:
        return e.order(value, f"{part}_command_topic", f"{part}_command_template", **more)

    def coloured(mode: str, channels: tuple[Any, ...], level: int, assumes: Known) -> Order | None:
        if mode in _MIXES:
            channels = tuple(int(each * level / _FULL) for each in channels)
        variables = dict(zip(_CHANNELS[mode], channels, strict=True))
        return told(mode, _joined(channels), variables=variables, assumes=assumes)

    def dimmed(known: Known, level: int, but: str = "") -> Order | None:
        """A lamp with no topic for its brightness is dimmed through its colour."""
        assumes = {"level": level} if is_level_assumed else {}
        if is_dimmer:
            return told("brightness", _step(level, scale), assumes=assumes)
        if not (mode := next((each for each in mixes if each != but), None)):
            return None
        channels = tuple(map(int, known[mode].split(","))) if known.get(mode) else (_FULL,) * len(_CHANNELS[mode])
        return coloured(mode, channels, level, assumes)

    def lit(known: Known, before: Order | None = None, after: Order | None = None, but: str = "") -> Orders:
        """Add whatever turns the lamp on. Home Assistant sends a colour before a brightness, and the rest after it."""
        if timing == "brightness":
            return [before, dimmed(known, known.get("level", _FULL), but), after]
        return [on, before, after] if timing == "first" else [before, after, on]

    def alone(known: Known, order: Order | None) -> Orders:
        return [order] if timing == "brightness" else lit(known, order)

    def colour(mode: str) -> MqttFeature:
        def make(known: Known, value: Any) -> Orders:
            channels = _channels(mode, value)
            assumes = e.assumed(f"{mode}_state_topic", {mode: _joined(channels)})
            level = _FULL if is_dimmer else known.get("level", _FULL)
            return lit(known, coloured(mode, channels, level, assumes), but=mode)

        def read(said: str, known: Known) -> Any:
            channels = _channels(mode, said) if said else ()
            if channels and mode in _MIXES and not e.text("brightness_state_topic"):  # it tells the brightness too
                channels = tuple(round(each / max(channels) * _FULL) for each in channels) if any(channels) else ()
            return _joined(channels) or NOTHING

        return e.feature(mode, reported(mode, read), command=e.plan(make, f"{mode}_command_topic"))

    def brightness_of(mode: str) -> Read:
        return lambda said, known: _brightness(_FULL)(str(max(_channels(mode, said))), known) if said else NOTHING

    def whiten(known: Known, level: int) -> Orders:
        step = round(level * _scale(e, "white_scale") / _FULL)
        return alone(known, e.order(step, "white_command_topic", assumes={"level": level} if is_level_assumed else {}))

    def turn_on(known: Known) -> Orders:
        return lit(known)

    sources = e.sources(readings.on_off(e), "state_topic", "state_value_template", "value_template")
    yield e.feature("", sources, **driven("light", {"turn_on": e.plan(turn_on), "turn_off": off}))
    sources = reported("brightness", _brightness(scale))
    sources = sources or tuple(each for mode in _MIXES for each in reported(mode, brightness_of(mode)))
    dimmer = _dimmer(e, lambda known, level: alone(known, dimmed(known, level)), [off], scale if is_dimmer else _FULL)
    yield e.feature("brightness", sources, **dimmer if is_dimmer or mixes else {})
    warm = e.plan(lambda known, value: lit(known, after=told("color_temp", int(value))), "color_temp_command_topic")
    yield _warmth(e, reported("color_temp", readings.number(low=1)), warm)
    yield from map(colour, _CHANNELS)
    effects = e.choices("effect_list")
    play = e.plan(lambda known, value: lit(known, after=told("effect", value)), "effect_command_topic")
    yield e.feature("effect", reported("effect", readings.text), command=play if effects else None, choices=effects)
    if e.text("white_command_topic"):
        yield e.feature("white", **_dimmer(e, whiten, [off]))


# One JSON object each way


def _json(e: Entity) -> Iterator[MqttFeature]:
    modes, scale = e.choices("supported_color_modes"), _scale(e, "brightness_scale")
    if new := next(
        (each for each in modes if each not in (*_CHANNELS, "onoff", "brightness", "color_temp", "white")), None
    ):
        e.refuse(f"it has the colour mode {new!r:.40}, which the bridge does not know")
    colours = [each for each in modes if each in _CHANNELS]
    flashes = {"short": e.whole("flash_time_short", 2), "long": e.whole("flash_time_long", 10)}

    def message(state: str = "ON", **fields: Any) -> Orders:
        return [e.order(as_json({"state": state, **fields}))]

    def switching(state: str) -> Plan | None:
        def make(known: Known, transition: Seconds | None = None, flash: Flash | None = None) -> Orders:
            transition = transition if e.flag("transition", True) else None
            seconds = flashes[flash] if flash and e.flag("flash", True) else None
            return message(state, **_given(transition=transition, flash=seconds))

        return e.plan(make)

    def reported(read: Callable[[dict[str, Any], Known], Any]) -> tuple[TopicField, ...]:
        def checked(said: str, known: Known) -> Any:
            if not said:
                return NOTHING
            if "state" not in (fields := readings.whole_object(said)):
                raise peis.Invalid('it has no "state"')
            return read(fields, known)

        return e.sources(checked)

    def field(name: str, read: Read) -> tuple[TopicField, ...]:
        return reported(lambda fields, known: read(str(fields[name]), known) if name in fields else NOTHING)

    def warmth(fields: dict[str, Any], known: Known) -> Any:
        is_meant = fields.get("color_mode") == "color_temp" and "color_temp" in fields
        return readings.number(low=1)(str(fields["color_temp"]), known) if is_meant else NOTHING

    def colour(fields: dict[str, Any], known: Known) -> Any:
        if (mode := fields.get("color_mode")) not in colours:
            return NOTHING
        said = fields.get("color")
        if not (isinstance(said, dict) and set(_LETTERS[mode]) <= said.keys()):
            raise peis.Invalid(f'its "color" lacks some of {", ".join(_LETTERS[mode])}')
        return spelt(mode, said)

    def spelt(mode: str, colour: dict[str, Any]) -> dict[str, Any]:
        return dict(zip(_LETTERS[mode], _channels(mode, [colour[each] for each in _LETTERS[mode]]), strict=True))

    def paint(known: Known, value: Any) -> Orders:
        for mode in colours:
            if isinstance(value, dict) and value.keys() == set(_LETTERS[mode]):
                return message(color=spelt(mode, value))
        raise peis.Invalid(f"it must have the fields {' or '.join(', '.join(_LETTERS[each]) for each in colours)}")

    sources = field("state", readings.words(("ON", True), ("OFF", False), ("None", None)))
    yield e.feature("", sources, **driven("light", {"turn_on": switching("ON"), "turn_off": switching("OFF")}))
    if set(modes) - {"onoff"} if modes else e.flag("brightness"):
        dimmer = _dimmer(e, lambda _, level: message(brightness=_step(level, scale)), message("OFF"), scale)
        yield e.feature("brightness", field("brightness", _brightness(scale)), **dimmer)
    if "color_temp" in modes:
        yield _warmth(e, reported(warmth), e.plan(lambda known, value: message(color_temp=int(value))))
    if colours:
        yield e.feature("color", reported(colour), command=e.plan(paint))
    if "white" in modes:
        white = _scale(e, "white_scale")
        yield e.feature("white", **_dimmer(e, lambda _, level: message(white=_step(level, white)), message("OFF")))
    if e.flag("effect"):
        sources = field("effect", lambda said, _: None if said == "None" else said)
        yield e.feature("effect", sources, command=e.plan(lambda known, value: message(effect=value)))


# A template for on, one for off, and one to read each part


def _template(e: Entity) -> Iterator[MqttFeature]:
    if not (e.text("command_on_template") and e.text("command_off_template")):
        e.refuse('it needs both "command_on_template" and "command_off_template"')

    def message(is_on: bool = True, **variables: Any) -> Orders:
        template = "command_on_template" if is_on else "command_off_template"
        assumes = e.assumed("state_topic" if e.text("state_template") else "state_template", {"": is_on})
        return [e.order(None, template=template, variables={"state": is_on, **variables}, assumes=assumes)]

    def reported(part: str, read: Read) -> tuple[TopicField, ...]:
        return e.sources(read, "state_topic", f"{part}_template")

    def turn_on(known: Known, transition: Seconds | None = None, flash: Flash | None = None) -> Orders:
        return message(**_given(transition=transition, flash=flash))

    def turn_off(known: Known, transition: Seconds | None = None) -> Orders:
        return message(False, **_given(transition=transition))

    def paint(known: Known, value: Any) -> Orders:
        hue, saturation = _hue_and_saturation(_channels("rgb", value))
        channels = dict(zip(_RGB, _at_full(hue, saturation), strict=True))
        return message(True, **channels, hue=hue, sat=saturation)

    def channel(name: str) -> Read:
        """Each channel has its own template. The colour is known when the last has been read."""

        def read(said: str, known: Known) -> Any:
            known[name] = said
            texts = [known.pop(each, "") for each in _RGB] if name == _RGB[-1] else [""]
            if not all(texts):
                return NOTHING
            return None if set(texts) == {"None"} else _joined(_at_full(*_hue_and_saturation(_channels("rgb", texts))))

        return read

    sources = reported("state", readings.words(("on", True), ("off", False), ("None", None)))
    yield e.feature("", sources, **driven("light", {"turn_on": e.plan(turn_on), "turn_off": e.plan(turn_off)}))
    has_colour = all(e.text(f"{each}_template") for each in _RGB)
    if has_colour or e.text("brightness_template") or e.text("color_temp_template"):
        sources = reported("brightness", _brightness(_FULL)) if e.text("brightness_template") else ()
        yield e.feature("brightness", sources, **_dimmer(e, lambda _, level: message(brightness=level), message(False)))
    if e.text("color_temp_template"):
        warm = e.plan(lambda known, value: message(color_temp=int(value)))
        yield _warmth(e, reported("color_temp", readings.number(low=1)), warm)
    if has_colour:
        sources = tuple(each for name in _RGB for each in reported(name, channel(name)))
        yield e.feature("rgb", sources, command=e.plan(paint))
    if effects := e.choices("effect_list"):
        sources = reported("effect", readings.among(effects)) if e.text("effect_template") else ()
        yield e.feature("effect", sources, command=e.plan(lambda known, value: message(effect=value)))


def _hue_and_saturation(channels: tuple[int, ...]) -> tuple[float, float]:
    hue, saturation, _ = colorsys.rgb_to_hsv(*(each / _FULL for each in channels))
    return round(hue * 360, 3), round(saturation * 100, 3)


def _at_full(hue: float, saturation: float) -> list[int]:
    return [round(each * _FULL) for each in colorsys.hsv_to_rgb(hue / 360, saturation / 100, 1)]
