"""From a payload to a typed value, and back."""

import ast
import math
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

import peis
from peis_devices.mqtt.features import (
    NOTHING,
    UNKNOWN,
    Known,
    MqttFeature,
    Order,
    Plan,
    TopicField,
    as_json,
    spelt_unit,
    word,
)
from peis_devices.mqtt.messages import Message
from peis_devices.mqtt.templates import Templates
from peis_devices.values import as_number, number_or_text

_DEPTH = 50


class Payloads:
    def __init__(self, bridge: peis.Component, templates: Templates) -> None:
        self._bridge = bridge
        self._templates = templates

    async def pick(self, source: TopicField, message: Message) -> Any:
        if source.is_shared and not message.payload.startswith(b"{"):
            return NOTHING
        if not message.payload:
            return None
        if source.template:
            text = await self._templates.render(source.template, _of(message, message.text))
            if not text and "value_json" in source.template:
                message.json  # noqa: B018  it raises if that was the cause
            return text or NOTHING
        if source.path is None:
            return message.text.strip()
        if source.path and not isinstance(message.json, dict | list):
            raise peis.Invalid("it is not a JSON object")
        return _at(message.json, source.path)

    async def said(self, source: TopicField, message: Message, variables: dict[str, Any]) -> Any:
        """Return what Home Assistant takes from a message: text, or a value in its JSON."""
        assert source.meaning
        encoding = source.meaning.encoding
        if encoding not in ("utf-8", ""):
            message = _recoded(message, encoding)
        if source.template:
            variables = (
                variables | source.meaning.variables | _of(message, message.text if encoding else message.payload)
            )
            if (text := await self._templates.render(source.template, variables)) is not None:
                return text
        elif source.path is None:
            return message.text
        else:
            with suppress(peis.Invalid):
                if _at(message.json, source.path[:-1]) is not NOTHING:
                    found = _at(message.json, source.path)
                    return "" if found is NOTHING else found.strip() if isinstance(found, str) else found
        if source.meaning.falls_back and not message.payload.startswith(b"{"):  # whose other fields may be secret
            return message.text
        if message.payload:
            message.json  # noqa: B018  it raises if that was the cause
        return NOTHING

    async def _check(self, text: str, pattern: str, problem: str) -> None:
        """A regular expression is outside input, as a template is."""
        if await self._templates.render("{{ text is match(pattern) }}", {"text": text, "pattern": pattern}) != "True":
            raise peis.Invalid(f"{problem} {pattern!r:.60}")

    async def read(self, feature: MqttFeature, source: TopicField, message: Message, known: Known) -> Any:
        if not (source.meaning and feature.origin):
            raw = await self.pick(source, message)
            if source.unit and raw not in (None, NOTHING) and (unit := _at(message.json, source.unit)) is not NOTHING:
                feature = replace(feature, unit=spelt_unit(unit))
            return self._typed(feature, source, raw)
        value = await self.said(source, message, feature.origin.variables(known) if source.template else {})
        if value is NOTHING:
            return NOTHING
        if source.meaning.fits:
            await self._check(str(value), source.meaning.fits, "it does not fit")
        if value in ("unknown", "unavailable") and not feature.part and _takes_text(feature):
            ours = None  # as these are Home Assistant's own words for no state
        elif source.meaning.read is None:
            ours = "" if value == "" and _takes_text(feature) else self._typed(feature, source, value)
        elif (value := source.meaning.read(str(value), known)) is NOTHING or value is None:
            ours = value
        elif feature.kind == "number":
            ours = feature.ours(self._bridge, as_number(value))
        else:
            ours = self._typed(feature, source, value) if feature.words else value
        if ours is not NOTHING:
            known[feature.part] = None if ours is None else value
        return ours

    def _typed(self, feature: MqttFeature, source: TopicField, raw: Any) -> Any:
        if raw is NOTHING or raw is None:
            return raw
        if (said := word(raw) if isinstance(raw, str | int | float) else None) in feature.words:
            return feature.words[said]
        if feature.only_words or (said == "" and (feature.event or feature.kind != "text")):
            return NOTHING
        if raw == "None" or (said in UNKNOWN and feature.kind in ("number", "boolean")):
            return None
        match feature.kind:
            case "number":
                return feature.ours(self._bridge, as_number(raw))
            case "boolean":
                raise peis.Invalid(f"it is none of {', '.join(feature.words)}")
            case "text":
                return raw if isinstance(raw, str) else as_json(raw)
        if source.path is None:
            try:
                raw = msgspec.json.decode(raw, type=dict[str, Any] | list[Any])
            except (ValueError, RecursionError):
                return number_or_text(raw)
        if _depth(raw) > _DEPTH:
            raise peis.Invalid(f"it is over {_DEPTH} levels deep, or has a whole number of over 64 bits")
        return raw

    def order(self, feature: MqttFeature, value: Any) -> Order | Plan:
        if feature.orders:
            return feature.orders[value]
        assert feature.command
        if feature.kind == "number":
            value = feature.theirs(self._bridge, value)
        if isinstance(feature.command, Plan):
            return feature.command.given(value=value)
        return replace(feature.command, value=round(value) if feature.span else value)

    async def write(self, feature: MqttFeature, order: Order, known: Known) -> bytes:
        if order.must_fit:
            await self._check(*order.must_fit, "it must be given a text or a `code` that fits")
        if order.template:
            variables = feature.origin.variables(known) if feature.origin else {}
            text = await self._templates.render(order.template, variables | {"value": order.value} | order.variables)
            if text is None or (text in ("", "None") and not order.may_be_empty):
                raise peis.Invalid("its template gave no command")
            if (binary := _spelt_bytes(text)) is not None:
                return binary
        elif order.field:
            text = as_json(order.beside | {order.field: order.value})
        else:
            text = order.value if isinstance(order.value, str) else as_json(order.value)
        encoding = feature.origin.encoding if feature.origin else "utf-8"
        try:
            return text.encode(encoding)
        except (LookupError, ValueError):
            raise peis.Invalid(f"its command cannot be written in the encoding {encoding!r:.40}") from None


def _of(message: Message, value: str | bytes) -> dict[str, Any]:
    """Return what a template sees of a message."""
    try:
        return {"value": value, "value_json": message.json}
    except peis.Invalid:
        return {"value": value}


def _at(value: Any, path: tuple[str | int, ...]) -> Any:
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return NOTHING
    return value


def _recoded(message: Message, encoding: str) -> Message:
    try:
        return Message(message.topic, message.payload.decode(encoding).encode(), message.time, message.is_live)
    except (LookupError, ValueError):
        raise peis.Invalid(f"it is not text in the encoding {encoding!r:.40}") from None


def _takes_text(feature: MqttFeature) -> bool:
    return feature.kind in ("text", "any") and not feature.event


def _spelt_bytes(text: str) -> bytes | None:
    """A template gives bytes as Python writes them."""
    if text.startswith(("b'", 'b"')):
        with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            if isinstance(found := ast.literal_eval(text), bytes):
                return found
    return None


def _depth(value: Any) -> float:
    level, depth = [value], 0
    while level:
        if any(isinstance(each, int) and not -(2**63) <= each < 2**64 for each in level):
            return math.inf
        nested = [each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)]
        level, depth = [item for each in nested for item in each], depth + 1
    return depth
