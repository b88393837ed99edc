"""One entity's configuration in Home Assistant's discovery, with its abbreviations spelt out."""

import re
from typing import Any

import peis
from peis_devices.mqtt.features import Availability, Order, Signal, TopicField, check_topic, word
from peis_devices.values import as_number

# Most keys are abbreviated word by word. Long keys go through the same table, so both spellings meet.
_ABBREVIATED = """
    act=action aft=after avail=available avty=availability bri=brightness cat=category cla=class clr=color cls=close
    clsd=closed cmd=command cmps=components cns=connections curr=current dev=device discvry=discovery dly=delay
    ent=entity exp=expire feat=features hi=high hum=humidity ids=identifiers jam=jammed lo=low loc=locate
    meas=measurement migr=migrate ops=options paus=pause pct=percentage pl=payload pos=position pr=preset prs=press
    rng=range scl=scale spd=speed stat=state strt=start stype=subtype sup=supported t=topic temp=temperature
    tpl=template unlk=unlock val=value
"""
_WORDS = dict(pair.split("=") for pair in _ABBREVIATED.split())
_IRREGULAR = {
    "p": "platform",
    "sa": "suggested_area",
    "pl_ret": "payload_return_to_base",
    "sup_clrm": "supported_color_modes",
    "clr_temp_k": "color_temperature_kelvin",
    "fanspd_lst": "fan_speed_list",
}
_STEP = r"""\.([A-Za-z_]\w*)|\[(\d{1,9})\]|\["([^"\\]*)"\]|\['([^'\\]*)'\]"""
_PATH = re.compile(rf"\{{\{{\s*value_json((?:{_STEP})*)\s*\}}\}}")
_TEMPLATE_LENGTH = 20_000


def spelt_out(config: object) -> dict[str, Any]:
    if not isinstance(config, dict):
        raise peis.Invalid("it is not a JSON object")
    return {
        _IRREGULAR.get(key) or "_".join(_WORDS.get(each, each) for each in key.split("_")): value
        for key, value in config.items()
    }


def source(topic: str, template: str | None) -> TopicField:
    """Most templates only pick a field, and need no Jinja."""
    template = (template or "").strip()
    if len(template) > _TEMPLATE_LENGTH:
        raise peis.Invalid(f"a template is over {_TEMPLATE_LENGTH:,} characters")
    if not template or re.fullmatch(r"\{\{\s*value\s*\}\}", template):
        return TopicField(topic)
    if found := _PATH.fullmatch(template):
        steps = re.findall(_STEP, found[1])
        return TopicField(
            topic, tuple(int(index) if index else name or one or other for name, index, one, other in steps)
        )
    return TopicField(topic, template=template)


class Entity:
    def __init__(self, config: dict[str, Any], key: str) -> None:
        self.config = config
        self.key = key

    def text(self, name: str) -> str | None:
        if isinstance(value := self.config.get(name), dict | list):
            raise peis.Invalid(f'"{name}" must be text')
        return None if value is None else str(value)

    def payload(self, name: str, default: str) -> str:
        return default if (text := self.text(name)) is None else text

    def number(self, name: str, default: float) -> float:
        try:
            return default if self.config.get(name) is None else as_number(self.config[name])
        except peis.Invalid:
            raise peis.Invalid(f'"{name}" must be a number') from None

    def list(self, name: str) -> list[Any]:
        value = self.config.get(name)
        if value is None:
            return []
        return value if isinstance(value, list) else [value]

    def choices(self, name: str) -> tuple[str, ...]:
        return tuple(map(str, self.list(name)))

    def topic(self, name: str, *, wildcards: bool = False) -> str | None:
        if not (topic := self.text(name)):
            return None
        base = self.text("~") or "~"
        if topic.startswith("~"):
            topic = base + topic[1:]
        elif topic.endswith("~"):
            topic = topic[:-1] + base
        return check_topic(topic, wildcards=wildcards)

    def sources(self, topic: str = "state_topic", *templates: str) -> tuple[TopicField, ...]:
        template = next(filter(None, map(self.text, templates or ["value_template"])), None)
        return (source(found, template),) if (found := self.topic(topic, wildcards=True)) else ()

    def fields(self, *path: str) -> tuple[TopicField, ...]:
        return tuple(TopicField(each.topic, path) for each in self.sources())

    def order(
        self, value: Any = None, topic: str = "command_topic", template: str | None = None, **more: Any
    ) -> Order | None:
        found, text = self.topic(topic), self.text(template or topic.replace("_topic", "_template"))
        return Order(found, value, template=text, **more) if found else None

    def availability(self) -> Availability:
        entries = [spelt_out(each) | {"~": self.text("~")} for each in self.list("availability")]
        own = {"topic": self.text("availability_topic"), "value_template": self.text("availability_template")}
        signals = []
        for entry in (Entity(each, self.key) for each in entries or [self.config | own]):
            for each in entry.sources("topic"):
                online, offline = (
                    entry.payload("payload_available", "online"),
                    entry.payload("payload_not_available", "offline"),
                )
                leaving = ["disconnected"] if each.topic.endswith("/$state") else []  # Homie's clean shutdown
                signals.append(Signal(each, (word(online),), (word(offline), *leaving)))
        match self.payload("availability_mode", "latest"):
            case "all" | "any" | "latest" as mode:
                return Availability(tuple(signals), mode)
        raise peis.Invalid('"availability_mode" must be all, any or latest')
