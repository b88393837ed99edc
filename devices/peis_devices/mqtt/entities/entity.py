"""One entity's options in Home Assistant's discovery, and how they become sources, orders and features."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import peis
from peis_devices.mqtt.entities.options import spelt_out
from peis_devices.mqtt.features import (
    Availability,
    Known,
    Meaning,
    MqttFeature,
    Order,
    Plan,
    Read,
    Signal,
    TopicField,
    check_topic,
    source,
)
from peis_devices.smart_home.platforms import Hints, typed
from peis_devices.template_sandbox.arithmetic import truth
from peis_devices.template_sandbox.texts import slug
from peis_devices.values import as_number

# What Home Assistant calls the parts of an entity among its attributes.
_ATTRIBUTES = {
    "light": {"brightness": "level", "effect": "effect"},
    "cover": {"current_position": "position", "current_tilt_position": "tilt"},
    "valve": {"current_position": "position"},
    "fan": {"oscillating": "oscillation", **{each: each for each in ("percentage", "preset_mode", "direction")}},
    "humidifier": {"humidity": "target_humidity", "current_humidity": "humidity", "mode": "mode"},
    "water_heater": {"temperature": "setpoint", "current_temperature": "temperature", "operation_mode": "mode"},
    "climate": {
        "temperature": "setpoint",
        "target_temp_low": "setpoint_low",
        "target_temp_high": "setpoint_high",
        "current_temperature": "temperature",
        "current_humidity": "humidity",
        "humidity": "target_humidity",
        "hvac_action": "action",
        **{each: each for each in ("fan_mode", "preset_mode", "swing_mode", "swing_horizontal_mode")},
    },
}
_SHOWN = ("device_class", "unit_of_measurement", "state_class", "options", "min", "max", "step")


@dataclass
class Entity:
    options: dict[str, Any]
    platform: str = ""
    key: str = ""
    node: str = ""  # tells it from others of its device that have the same key
    device: str = ""  # its device's name
    refusal: str = field(default="", compare=False)  # why it takes no commands

    def refuse(self, reason: str) -> None:
        self.refusal = self.refusal or reason

    def is_same(self, other: "Entity") -> bool:
        topics = ("state_topic", "command_topic", "unique_id")
        is_named = self.text("unique_id") and all(self.text(each) == other.text(each) for each in topics)
        return self.platform == other.platform and bool(is_named or self.options == other.options)

    # Options

    def text(self, name: str) -> str | None:
        if isinstance(value := self.options.get(name), dict | list):
            raise peis.Invalid(f'"{name}" must be text')
        return None if value is None else str(value)

    def payload(self, name: str, default: str) -> str:
        return default if (text := self.text(name)) is None else text

    def number(self, name: str, default: float) -> float:
        try:
            return default if self.options.get(name) is None else as_number(self.options[name])
        except peis.Invalid:
            raise peis.Invalid(f'"{name}" must be a number') from None

    def whole(self, name: str, default: int) -> int:
        return int(self.number(name, default))

    def flag(self, name: str, default: bool = False) -> bool:
        try:
            return default if self.options.get(name) is None else truth(self.options[name])
        except ValueError:
            raise peis.Invalid(f'"{name}" must be true or false') from None

    def items(self, name: str) -> list[Any]:
        value = self.options.get(name)
        if value is None:
            return []
        return value if isinstance(value, list) else [value]

    def choices(self, name: str, *default: str) -> tuple[str, ...]:
        return tuple(map(str, self.items(name))) if name in self.options else default

    def one_of(self, name: str, default: str, *others: str) -> str:
        """A newer Home Assistant may know more values."""
        if (value := self.payload(name, default)) not in (default, *others):
            self.refuse(f'its option "{name}" is {value!r:.40}, which the bridge does not know')
        return value

    def topic(self, name: str, *, wildcards: bool = False) -> str | None:
        if not (topic := self.text(name)):
            return None
        return check_topic(re.sub("^~|~$", lambda _: self.text("~") or "~", topic, count=1), wildcards=wildcards)

    @property
    def encoding(self) -> str:
        return "utf-8" if self.platform in ("device_automation", "tag") else self.payload("encoding", "utf-8")

    @property
    def hints(self) -> Hints:
        unit = (self.text("unit_of_measurement") or "").strip() or None
        device_class = (self.text("device_class") or "").lower() or None
        return Hints(
            self.key,
            self.payload("name", ""),
            device_class,
            unit,
            self.text("state_class"),
            self.text("entity_category"),
        )

    # Reading

    def sources(
        self, read: Read | None, topic: str = "state_topic", *templates: str, **how: Any
    ) -> tuple[TopicField, ...]:
        """The first of `templates` that the entity has counts. `how` is for `Meaning`."""
        if not (found := self.topic(topic, wildcards=True)):
            return ()
        template = next(filter(None, map(self.text, templates)), None)
        return (source(found, template, Meaning(read, encoding=self.encoding, **how)),)

    def availability(self) -> Availability:
        shared = {"~": self.text("~"), "encoding": self.encoding}
        own = {"topic": self.text("availability_topic"), "value_template": self.text("availability_template")}
        signals = []
        for entry in [Entity(spelt_out(each) | shared) for each in self.items("availability") or [self.options | own]]:
            for each in entry.sources(None, "topic", "value_template"):
                online = entry.payload("payload_available", "online")
                offline = entry.payload("payload_not_available", "offline")
                leaving = ["disconnected"] if each.topic.endswith("/$state") else []  # Homie's clean shutdown
                signals.append(Signal(each, (online,), (offline, *leaving)))
        match self.payload("availability_mode", "latest"):
            case "all" | "any" | "latest" as mode:
                return Availability(tuple(signals), mode)
        raise peis.Invalid('"availability_mode" must be all, any or latest')

    # Driving

    def order(
        self,
        value: Any,
        topic: str = "command_topic",
        template: str | None = None,
        may_be_empty: bool = True,
        **more: Any,
    ) -> Order | None:
        """Without a template, the payload is the value as Python writes it."""
        if not (found := self.topic(topic)):
            return None
        text = self.text(template) if template else None
        return Order(found, value if text else str(value), template=text, may_be_empty=may_be_empty, **more)

    def plan(
        self, make: Callable[..., Sequence[Order | None]], topic: str = "command_topic", **more: Any
    ) -> Plan | None:
        return Plan(make, **more) if self.topic(topic) else None

    def assumed(self, state_topic: str, values: Known) -> Known:
        """Return what Home Assistant assumes after a command. Later commands build on it, but no tuple shows it."""
        return values if self.flag("optimistic") or not self.text(state_topic) else {}

    def setter(
        self, part: str, topic: str, template: str | None, state_topic: str, convert: Callable[[Any], Any] = str
    ) -> Plan | None:
        def make(known: Known, value: Any) -> list[Order | None]:
            return [self.order(convert(value), topic, template, assumes=self.assumed(state_topic, {part: value}))]

        return self.plan(make, topic)

    def power(self, template: str | None = "command_template") -> dict[str, Order | None]:
        return {
            f"turn_{state}": self.order(
                self.payload(f"payload_{state}", state.upper()),
                template=template,
                assumes=self.assumed("state_topic", {"": state == "on"}),
            )
            for state in ("on", "off")
        }

    def feature(self, part: str = "", sources: tuple[TopicField, ...] = (), **fields: Any) -> MqttFeature:
        """The key and the type come from the table of platforms, unless `fields` gives them."""
        usual = {} if "key" in fields else typed(self.platform, self.key, part)
        return MqttFeature(**usual | fields, part=part, sources=sources)

    # Templates

    def variables(self, known: Known) -> dict[str, Any]:
        """Return what each of its templates sees."""
        title = " ".join(filter(None, (self.device, self.text("name"))))
        object_id = slug(self.payload("default_entity_id", "").partition(".")[2] or title)
        entity_id = f"{self.platform}.{object_id}"
        attributes = {name: self.options[name] for name in _SHOWN if name in self.options} | {"friendly_name": title}
        attributes |= {name: known.get(part) for name, part in _ATTRIBUTES.get(self.platform, {}).items()}
        this = {"entity_id": entity_id, "domain": self.platform, "object_id": object_id, "name": title}
        this |= {"state": self._state(known), "attributes": attributes}  # type: ignore[dict-item]
        return {"this": this, "entity_id": entity_id, "name": self.text("name")}

    def _state(self, known: Known) -> str:
        state = known.get("mode" if self.platform in ("climate", "water_heater") else "")
        if not isinstance(state, bool) or self.platform == "sensor":
            return "unknown" if state is None else str(state)
        if self.platform == "lock":
            return "locked" if state else "unlocked"
        return "on" if state != (self.hints.device_class == "lock") else "off"
