"""Tasmota's announcements: `config` has its relays and topics, and `sensors` a sample of its readings."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

import peis
from peis_devices.mqtt.features import (
    AnnouncedDevice,
    Availability,
    MqttFeature,
    Order,
    Plan,
    Signal,
    TopicField,
    check_topic,
    spelt_unit,
    word,
)
from peis_devices.roster import check_name
from peis_devices.smart_home.classes import number_class, snake_case
from peis_devices.smart_home.features import switching
from peis_devices.smart_home.platforms import driven, typed

_NONE, _RELAY, _LIGHT, _SHUTTER = range(4)  # what a relay is
_TWO_WHITES, _RGBW, _RGB_TWO_WHITES = 2, 4, 5  # kinds of light
_INVERTED = 1  # a bit among a shutter's options
_PULSED = 13, 14  # the SwitchModes that report only ON
_PRESSED = 0, *range(3, 13)  # those that report toggles and holds
_PULSE = 1.0

# SetOptions
_BY_COMMAND, _SWAPS_PRESSES, _SINGLE_PRESSES, _AS_LIGHTS = "4", "11", "13", "30"
_BY_CHANNEL, _SENDS_PRESSES, _NARROW_WHITES = "68", "73", "82"

_UNITS = {
    **dict.fromkeys(("Humidity", "Moisture", "Battery"), "%"),
    **dict.fromkeys(("Total", "Today", "Yesterday", "Energy", "ImportActive", "ExportActive"), "kWh"),
    **dict.fromkeys(("TotalTariff", "ExportTariff"), "kWh"),
    **dict.fromkeys(("Power", "ActivePower"), "W"),
    **dict.fromkeys(("Illuminance", "Ambient"), "lx"),
    **dict.fromkeys(("CarbonDioxide", "eCO2"), "ppm"),
    **dict.fromkeys(("PM1", "PM2.5", "PM10"), "µg/m³"),
    "Voltage": "V",
    "Current": "A",
    "Frequency": "Hz",
    "Weight": "kg",
    "Distance": "cm",
}
_UNIT_FIELDS = {  # for what a setting gives the unit of: the field that names it, and its default
    **dict.fromkeys(("Temperature", "DewPoint"), ("TempUnit", "C")),
    **dict.fromkeys(("Pressure", "SeaPressure"), ("PressureUnit", "hPa")),
}
_PRESSES = {each: each for each in ("single", "double", "triple", "quad", "penta", "hold", "clear")}
_HOLDS = {each: each for each in ("inc_dec", "inv", "clear", "double")}


class Config(Struct):
    mac: str
    t: str  # its topic
    ft: str  # the full topic, with placeholders
    tp: tuple[str, str, str]  # the prefixes of commands, results and telemetry
    dn: str = "Tasmota"
    hn: str = ""
    onln: str = "Online"
    ofln: str = "Offline"
    state: list[str] = msgspec.field(default_factory=lambda: ["OFF", "ON"])
    rl: list[int] = []  # relays
    btn: list[int] = []
    swc: list[int] = []  # the mode of each switch, or -1
    swn: list[str | None] = []  # their names
    so: dict[str, int] = {}
    lt_st: int = 0  # its kind of light
    lk: int = 1  # whether colour and white are one light
    ty: int = 0  # whether a Tuya chip does the dimming
    is_fan: int = msgspec.field(default=0, name="if")
    sho: list[int] = []  # each shutter's options
    sht: list[tuple[int, int, int]] = []  # and its least angle, greatest angle and time to tilt
    bat: int = 0
    dslp: int = 0  # whether it sleeps between reports
    ver: int = 1

    @property
    def on_off(self) -> dict[str, bool]:
        return {word(self.state[1]): True, word(self.state[0]): False}


class Sensors(Struct):
    sn: dict[str, Any]


class _Topics:
    def __init__(self, config: Config) -> None:
        full = config.ft.removesuffix("/") + "/"
        for placeholder, value in (("%topic%", config.t), ("%hostname%", config.hn), ("%id%", config.mac[-6:])):
            full = full.replace(placeholder, value)
        self._command, self.stat, self.tele = (check_topic(full.replace("%prefix%", prefix)) for prefix in config.tp)
        # With this option, each answer has the topic of its command.
        self._results = self.stat + ("+" if config.so.get(_BY_COMMAND) else "RESULT")

    def order(self, command: str, payload: str | None = None) -> Order:
        return Order(self._command + command, payload)

    def answered(self, *path: str) -> TopicField:
        return TopicField(self._results, path, is_shared=True)

    def state(self, *path: str) -> tuple[TopicField, ...]:
        status = TopicField(f"{self.stat}STATUS11", ("StatusSTS", *path))
        return self.answered(*path), TopicField(f"{self.tele}STATE", path), status

    def sensed(self, *path: str | int, unit: str | None = None) -> tuple[TopicField, ...]:
        places = {f"{self.tele}SENSOR": (), f"{self.stat}STATUS10": ("StatusSNS",)}
        return tuple(
            TopicField(topic, (*top, *path), unit=(*top, unit) if unit else None) for topic, top in places.items()
        )


def announcement(config: Config, sensors: Sensors | None) -> AnnouncedDevice:
    if len(config.state) < 2:
        raise peis.Invalid('"state" lacks the words for off and on')
    topics = _Topics(config)
    features = [
        *_relays(config, topics),
        *_lights(config, topics),
        *_shutters(config, topics),
        *_buttons(config, topics),
        *_switches(config, topics),
        *_sensors(sensors.sn if sensors else {}, topics),
    ]
    if config.is_fan:
        speed = MqttFeature("fan_speed", "Quantity", "number", choices=(0, 1, 2, 3))
        features.append(replace(speed, sources=topics.state("FanSpeed"), command=topics.order("FanSpeed")))
    if config.bat:
        features.append(MqttFeature("battery", "Battery", "number", sources=topics.state("BatteryPercentage")))
    features.append(_refresh(features, topics))
    will = Signal(TopicField(f"{topics.tele}LWT"), (word(config.onln),), (word(config.ofln),))
    for index, each in enumerate(features):
        is_driven = each.is_settable or each.actions
        if is_driven and config.ver != 1:
            each = replace(each, refusal=f"its announcement has version {config.ver}, and peis knows only 1")
        # One that sleeps is offline between its reports. Those stand, but a command would be lost.
        features[index] = replace(each, availability=Availability((will,))) if is_driven or not config.dslp else each
    return AnnouncedDevice((config.mac.lower(),), check_name(config.dn), tuple(features), rank=1)


def _refresh(features: list[MqttFeature], topics: _Topics) -> MqttFeature:
    """Outputs and sensors are asked for apart."""
    read = {source.topic for each in features for source in each.sources}
    asking = {"STATE": topics.order("STATE", ""), "SENSOR": topics.order("STATUS", "10")}
    orders = [order for report, order in asking.items() if topics.tele + report in read] or [asking["STATE"]]
    return MqttFeature("refresh", "Data", "any", actions={"": Plan(lambda _: orders)})


def _relays(config: Config, topics: _Topics) -> Iterator[MqttFeature]:
    relays = [(number, kind) for number, kind in enumerate(config.rl, 1) if kind not in (_NONE, _SHUTTER)]
    for number, kind in relays:
        names = ["POWER1", "POWER"] if number == 1 else [f"POWER{number}"]
        off, on = (topics.order(f"POWER{number}", said) for said in config.state[:2])
        yield MqttFeature(
            f"state_{number}" if len(relays) > 1 else "state",
            "Light" if kind == _LIGHT or config.so.get(_AS_LIGHTS) else "Switch",
            "boolean",
            sources=tuple(source for name in names for source in (*topics.state(name), TopicField(topics.stat + name))),
            words=config.on_off,
            only_words=bool(config.so.get(_BY_COMMAND)),  # the word and the JSON then share a topic
            refusal="" if kind in (_RELAY, _LIGHT) else f"peis does not know Tasmota's kind of relay {kind}",
            **switching(on, off),
        )


def _lights(config: Config, topics: _Topics) -> Iterator[MqttFeature]:
    numbers = [number for number, kind in enumerate(config.rl, 1) if kind == _LIGHT]
    if not (config.lt_st and numbers) or config.is_fan:
        return
    refusal = "" if config.lt_st <= _RGB_TWO_WHITES else f"peis does not know Tasmota's kind of light {config.lt_st}"

    def dimmer(number: int | None, reported: str, command: str) -> MqttFeature:
        key = f"brightness_{number}" if number and len(numbers) > 1 else "brightness"
        plain = MqttFeature(key, "Brightness", "number", span=(0, 100), refusal=refusal)
        return replace(plain, sources=topics.state(reported), command=topics.order(command))

    if config.so.get(_BY_CHANNEL):
        yield from (dimmer(number, f"Channel{number}", f"Channel{number}") for number in numbers)
        return
    if config.lt_st >= _RGBW and not config.lk:  # the colours are one light, and the white is the next
        yield from (dimmer(number, f"Dimmer{nth}", f"Dimmer{nth}") for nth, number in enumerate(numbers[:2], 1))
    else:
        yield dimmer(None, "Dimmer", "Dimmer3" if config.ty else "Dimmer")
    if config.lt_st in (_TWO_WHITES, _RGB_TWO_WHITES):
        yield MqttFeature(
            "color_temp",
            "ColorTemperature",
            "number",
            sources=topics.state("CT"),
            command=Plan(lambda _, value: [topics.order("CT", str(round(value)))]),
            bounds=(200, 380) if config.so.get(_NARROW_WHITES) else (153, 500),
        )


def _shutters(config: Config, topics: _Topics) -> Iterator[MqttFeature]:
    runs = [len(list(run)) for kind, run in itertools.groupby(config.rl) if kind == _SHUTTER]
    refusal = "its shutters' relays do not come in pairs" if any(each % 2 for each in runs) else ""
    for index in range(math.ceil(sum(runs) / 2)):
        yield from (replace(each, refusal=refusal) for each in _shutter(config, topics, index))


def _shutter(config: Config, topics: _Topics, index: int) -> Iterator[MqttFeature]:
    number, key = index + 1, f"shutter_{index + 1}"

    def reported(field: str) -> tuple[TopicField, ...]:
        return topics.answered(f"Shutter{number}", field), *topics.sensed(f"Shutter{number}", field)

    # Inverting changes the numbers, and not what ShutterOpen does.
    span = (100, 0) if index < len(config.sho) and config.sho[index] & _INVERTED else (0, 100)
    states = {str(position): "closed" if position == span[0] else "open" for position in range(101)}
    ways = {verb: topics.order(f"Shutter{verb.title()}{number}", "") for verb in ("open", "close", "stop")}
    yield MqttFeature(
        **typed("cover", key), sources=reported("Position"), words=states, only_words=True, **driven("cover", ways)
    )
    order = topics.order(f"ShutterPosition{number}")
    yield MqttFeature(**typed("cover", key, "position"), sources=reported("Position"), span=span, command=order)
    least, greatest, seconds = config.sht[index] if index < len(config.sht) else (0, 0, 0)
    if seconds and least != greatest:
        order = topics.order(f"ShutterTilt{number}")
        yield MqttFeature(
            **typed("cover", key, "tilt"), sources=reported("Tilt"), span=(least, greatest), command=order
        )


def _buttons(config: Config, topics: _Topics) -> Iterator[MqttFeature]:
    words = _PRESSES | {word(said): "hold" for said in config.state[3:4]}
    if config.so.get(_SWAPS_PRESSES) and not config.so.get(_SINGLE_PRESSES):
        words |= {"single": "double", "double": "single"}
    for number, is_used in enumerate(config.btn, 1):
        if is_used and config.so.get(_SENDS_PRESSES):
            source = topics.answered(f"Button{number}", "Action")
            yield MqttFeature(f"button_{number}", "Button", "text", sources=(source,), event=True, words=words)


def _switches(config: Config, topics: _Topics) -> Iterator[MqttFeature]:
    presses = _HOLDS | dict(zip(map(word, config.state[2:]), ("toggle", "hold"), strict=False))
    for index, mode in enumerate(config.swc):
        if mode < 0:
            continue
        name = (config.swn[index] if index < len(config.swn) else None) or f"Switch{index + 1}"
        changes = (topics.answered(name, "Action"),)
        switch = MqttFeature(f"switch_{index + 1}", "Flag", "boolean", words=config.on_off, only_words=True)
        if mode in _PULSED:
            yield replace(switch, sources=changes, off_delay=_PULSE)
        else:
            yield replace(switch, sources=changes + topics.sensed(name))
        if mode in _PRESSED:
            key = f"{switch.key}/action"
            yield MqttFeature(key, "Button", "text", sources=changes, event=True, words=presses, only_words=True)


def _sensors(sample: dict[str, Any], topics: _Topics) -> Iterator[MqttFeature]:
    for sensor, readings in sample.items():
        if not isinstance(readings, dict) or not sensor or "Shutter" in sensor:
            continue
        for quantity, *rest in _numbers(readings):
            if not (name := snake_case(quantity)):
                continue
            plain = quantity if quantity in _UNITS else quantity.rstrip("0123456789")  # as in ANALOG's Temperature1
            field, default = _UNIT_FIELDS.get(plain, (None, None))
            unit = spelt_unit(sample.get(field, default)) if field else _UNITS.get(plain)
            kind = "pm25" if quantity == "PM2.5" else None
            found = number_class(name, unit, kind, title=sensor, diagnostic=sensor.startswith("ESP32"))
            steps = [str(each + 1) if isinstance(each, int) else snake_case(each) for each in rest]
            key = f"{peis.escape(sensor.lower())}/{peis.escape('_'.join([name, *steps]))}"
            yield MqttFeature(key, kind="number", sources=topics.sensed(sensor, quantity, *rest, unit=field), **found)


def _numbers(value: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[Any, ...]]:
    """Yield the path to each number, such as one phase's power. A sensor that has failed gives null."""
    if isinstance(value, dict | list) and len(path) < 3:
        for step, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _numbers(each, (*path, step))
    elif value is None or isinstance(value, int | float):
        yield path
