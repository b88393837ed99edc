"""Tasmota's announcements: `config` has its relays and topics, and `sensors` a sample of its readings."""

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
    Signal,
    TopicField,
    check_topic,
    word,
)
from peis_devices.roster import check_name
from peis_devices.smart_home.classes import number_class, snake_case
from peis_devices.smart_home.features import switching
from peis_devices.smart_home.platforms import driven

_RELAY, _LIGHT, _SHUTTER = 1, 2, 3
_UNITS = {
    **dict.fromkeys(("Humidity", "Moisture", "Battery"), "%"),
    **dict.fromkeys(("Total", "Today", "Yesterday"), "kWh"),
    "Power": "W",
    "Voltage": "V",
    "Current": "A",
    "Frequency": "Hz",
    "Weight": "kg",
    "Illuminance": "lx",
    "CarbonDioxide": "ppm",
}
_PRESSES = {each: each for each in ("single", "double", "triple", "quad", "penta", "hold", "clear")}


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
    rl: list[int] = []
    btn: list[int] = []
    swc: list[int] = []
    so: dict[str, int] = {}
    lt_st: int = 0


class Sensors(Struct):
    sn: dict[str, Any]


def announcement(config: Config, sensors: Sensors | None) -> AnnouncedDevice:
    full = config.ft.removesuffix("/") + "/"
    for placeholder, value in (("%topic%", config.t), ("%hostname%", config.hn), ("%id%", config.mac[-6:])):
        full = full.replace(placeholder, value)
    command, result, telemetry = (check_topic(full.replace("%prefix%", prefix)) for prefix in config.tp)
    if len(config.state) < 2:
        raise peis.Invalid('"state" lacks the words for off and on')
    will = Signal(TopicField(f"{telemetry}LWT"), (word(config.onln),), (word(config.ofln),))
    features = [
        *_outputs(config, command, result, telemetry),
        *_inputs(config, result, telemetry),
        *_sensors(sensors.sn if sensors else {}, telemetry),
        MqttFeature("refresh", "Data", "any", actions={"": Order(f"{command}STATE", "")}),
    ]
    features = [replace(each, availability=Availability((will,))) for each in features]
    return AnnouncedDevice((config.mac.lower(),), check_name(config.dn), tuple(features), rank=1)


def _outputs(config: Config, command: str, result: str, telemetry: str) -> Iterator[MqttFeature]:
    def reported(*path: str, periodically: str = "STATE") -> tuple[TopicField, ...]:
        return TopicField(f"{result}RESULT", path), TopicField(f"{telemetry}{periodically}", path)

    relays = [(number, kind) for number, kind in enumerate(config.rl, 1) if kind in (_RELAY, _LIGHT)]
    for number, kind in relays:
        names = ["POWER1", "POWER"] if number == 1 else [f"POWER{number}"]
        yield MqttFeature(
            f"state_{number}" if len(relays) > 1 else "state",
            "Light" if kind == _LIGHT or config.so.get("30") else "Switch",
            "boolean",
            sources=tuple(source for name in names for source in (*reported(name), TopicField(result + name))),
            words={word(config.state[1]): True, word(config.state[0]): False},
            **switching(Order(f"{command}POWER{number}", "ON"), Order(f"{command}POWER{number}", "OFF")),
        )
    if config.lt_st and _LIGHT in config.rl:
        yield MqttFeature(
            "brightness",
            "Brightness",
            "number",
            sources=reported("Dimmer"),
            span=(0, 100),
            command=Order(f"{command}Dimmer"),
        )
    for number in range(1, config.rl.count(_SHUTTER) // 2 + 1):  # a shutter takes two relays
        ways = {verb: Order(f"{command}Shutter{verb.title()}{number}", "") for verb in ("open", "close", "stop")}
        yield MqttFeature(f"shutter_{number}", "Cover", "text", **driven("cover", ways))
        position = reported(f"Shutter{number}", "Position", periodically="SENSOR")
        order = Order(f"{command}ShutterPosition{number}")
        yield MqttFeature(
            f"shutter_{number}/position", "Aperture", "number", sources=position, span=(0, 100), command=order
        )


def _inputs(config: Config, result: str, telemetry: str) -> Iterator[MqttFeature]:
    for number in (number for number, is_used in enumerate(config.btn, 1) if is_used and config.so.get("73")):
        source = TopicField(f"{result}RESULT", (f"Button{number}", "Action"))
        yield MqttFeature(f"button_{number}", "Button", "text", sources=(source,), event=True, words=_PRESSES)
    for number in (number for number, mode in enumerate(config.swc, 1) if mode >= 0):
        name = f"Switch{number}"
        sources = TopicField(f"{result}RESULT", (name, "Action")), TopicField(f"{telemetry}SENSOR", (name,))
        words = {word(config.state[1]): True, word(config.state[0]): False}
        yield MqttFeature(f"switch_{number}", "Flag", "boolean", sources=sources, words=words, only_words=True)


def _sensors(sample: dict[str, Any], telemetry: str) -> Iterator[MqttFeature]:
    degrees, pressure = f"°{sample.get('TempUnit', 'C')}", str(sample.get("PressureUnit", "hPa"))
    units = _UNITS | {"Temperature": degrees, "DewPoint": degrees, "Pressure": pressure}
    for sensor, readings in sample.items():
        if not isinstance(readings, dict) or not sensor or "Shutter" in sensor:
            continue
        for quantity, value in readings.items():
            name = snake_case(quantity)
            typed = number_class(name, units.get(quantity), diagnostic=sensor.startswith("ESP32"))
            key = f"{peis.escape(sensor.lower())}/{peis.escape(name)}"
            for phase, each in enumerate(value) if isinstance(value, list) else [(None, value)]:
                if name and (each is None or isinstance(each, int | float)):
                    source = TopicField(f"{telemetry}SENSOR", (sensor, quantity, *([] if phase is None else [phase])))
                    yield MqttFeature(
                        key if phase is None else f"{key}_{phase + 1}", kind="number", sources=(source,), **typed
                    )
