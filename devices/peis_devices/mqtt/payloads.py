"""From a payload to a typed value, and back."""

import math
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

import peis
from peis_devices.mqtt.features import MqttFeature, Order, TopicField, word
from peis_devices.mqtt.messages import Message
from peis_devices.mqtt.templates import Templates
from peis_devices.values import as_number, number_or_text

NOTHING: Any = object()  # the message does not mention it; None means that it is unknown now

_DEPTH = 50
_UNKNOWN = ("none", "null", "unknown", "unavailable", "nan")


class Payloads:
    def __init__(self, bridge: peis.Component, templates: Templates) -> None:
        self._bridge = bridge
        self._templates = templates

    async def pick(self, source: TopicField, message: Message) -> Any:
        if not message.payload:
            return None
        if source.template:
            variables = {"value": message.text}
            with suppress(peis.Invalid):
                variables["value_json"] = message.json
            text = await self._templates.render(source.template, variables)
            if not text and "value_json" in source.template:
                message.json  # noqa: B018  it raises if that was the cause
            if not (text and source.path):
                return text or NOTHING
            message = Message(message.topic, text.encode(), message.time, message.is_live)
        if source.path is None:
            return message.text.strip()
        value: Any = message.json
        if source.path and not isinstance(message.json, dict | list):
            raise peis.Invalid("it is not a JSON object")
        try:
            for step in source.path:
                if isinstance(value, str):
                    return NOTHING
                value = value[step]
        except (LookupError, TypeError):
            return NOTHING
        return value

    async def read(self, feature: MqttFeature, source: TopicField, message: Message) -> Any:
        raw = await self.pick(source, message)
        if raw is NOTHING or raw is None:
            return raw
        if (said := word(raw) if isinstance(raw, str | int | float) else None) in feature.words:
            return feature.words[said]
        if feature.only_words or (said == "" and (feature.event or feature.kind != "text")):
            return NOTHING
        if raw == "None" or (said in _UNKNOWN and feature.kind in ("number", "boolean")):
            return None
        match feature.kind:
            case "number":
                return feature.ours(self._bridge, as_number(raw))
            case "boolean":
                raise peis.Invalid(f"it is none of {', '.join(feature.words)}")
            case "text":
                return raw if isinstance(raw, str) else _json(raw)
        if source.path is None:
            try:
                raw = msgspec.json.decode(raw, type=dict[str, Any] | list[Any])
            except (ValueError, RecursionError):
                return number_or_text(raw)
        if _depth(raw) > _DEPTH:
            raise peis.Invalid(f"it is over {_DEPTH} levels deep, or has a whole number of over 64 bits")
        return raw

    def order(self, feature: MqttFeature, value: Any) -> Order:
        if feature.orders:
            return feature.orders[value]
        assert feature.command
        if feature.span:
            is_raw = feature.command.template and feature.command.variable == "position"  # such a template takes %
            value = round(value if is_raw else feature.theirs(self._bridge, value))
        elif feature.kind == "number":
            value = feature.theirs(self._bridge, value)
        return replace(feature.command, value=value)

    async def write(self, order: Order) -> str:
        if order.template:
            text = await self._templates.render(order.template, {"value": order.value, order.variable: order.value})
            if not text:
                raise peis.Invalid("its template gave no command")
            return text
        if order.field:
            return _json(order.beside | {order.field: order.value})
        return order.value if isinstance(order.value, str) else _json(order.value)


def _depth(value: Any) -> float:
    level, depth = [value], 0
    while level:
        if any(isinstance(each, int) and not -(2**63) <= each < 2**64 for each in level):
            return math.inf
        nested = [each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)]
        level, depth = [item for each in nested for item in each], depth + 1
    return depth


def _json(value: Any) -> str:
    try:
        return msgspec.json.encode(value).decode()
    except (TypeError, RecursionError):
        raise peis.Invalid("it cannot be written as JSON") from None
