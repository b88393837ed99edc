"""Forms for writable tuples and actions, made from their JSON Schemas."""

from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from nicegui import ui

from peis.console.values import brief
from peis.console.widgets import Tab, box, text
from peis.errors import Error, Invalid, Refused
from peis.operate.text import as_json, parse_value

Schema = dict[str, Any]

_OMITTED = object()
_ACTION_SECONDS = 60
_PLAIN = ("string", "number", "integer")


def set_form(tab: Tab, address: str, schema: Schema) -> Callable[[Any], None]:
    """Return a function that shows the tuple's value, unless the user has typed another."""

    async def submit(force: bool) -> str:
        if (given := field.read()) is _OMITTED:
            raise Invalid("give a value")
        await tab.desk.set(address, given, force=force)
        field.accept()
        return "Set."

    with box("form") as form:
        field = _Field(address.partition("/")[2], schema, schema, required=True)
        form.on("keydown.enter", _submitter(tab, address, "Set", submit))
    return field.follow


def action_form(tab: Tab, address: str, schema: Schema) -> None:
    async def submit(force: bool) -> str:
        arguments = {name: value for name, field in fields.items() if (value := field.read()) is not _OMITTED}
        reply = await tab.desk.call(address, arguments, force=force, timeout=_ACTION_SECONDS)
        return "Done." if reply is None else brief(reply, 2000)

    with box("action"):
        text(address.partition("/")[2], "code strong")
        if about := schema.get("description"):
            text(str(about).partition("\n")[0], "muted")
        with box("form"):
            fields = _fields("", schema, None)
            _submitter(tab, address, "Call", submit)


def _submitter(
    tab: Tab, address: str, label: str, submit: Callable[[bool], Awaitable[str]]
) -> Callable[[], Awaitable[None]]:
    is_busy = False

    async def press() -> None:
        nonlocal is_busy
        if is_busy:  # a double click must not open a door twice
            return
        is_busy = True
        forced = bool(force.value)
        force.value = False
        outcome.set_text("…")
        try:
            words, kind = await submit(forced), "outcome"
        except Error as error:
            words, kind = str(error), "outcome error"
            force.set_visibility(isinstance(error, Refused) and tab.desk.may_operate() and _is_booked(tab, address))
        finally:
            is_busy = False
        outcome.set_text(words)
        outcome.classes(replace=kind)

    tab.button(label, press, is_allowed=True)  # or there would be no form
    outcome = text("", "outcome")
    force = ui.checkbox("Force it, though a task has booked it").props("dense")
    force.set_visibility(False)
    return press


def _is_booked(tab: Tab, address: str) -> bool:
    """A task books each of its components that uses a resource."""
    name, overview = address.partition("/")[0], tab.desk.overview
    status, advert = overview.statuses().get(name), overview.adverts().get(name)
    return bool(status and status.assignment.tasks and advert and advert.functionality.uses)


def _fields(prefix: str, schema: Schema, root: Schema | None) -> "dict[str, _Field]":
    fields = {}
    for name, each in schema.get("properties", {}).items():
        fields[name] = _Field(prefix + name, each, root or each, name in schema.get("required", ()))
        fields[name].follow(each.get("default"))
    return fields


class _Field:
    """A control for a value, or for a structure one for each of its fields."""

    def __init__(self, label: str, schema: Schema, root: Schema, required: bool) -> None:
        options = [each for each in schema.get("anyOf", [schema]) if each.get("type") != "null"]
        is_nullable = len(options) < len(schema.get("anyOf", ()))
        single = options[0] if len(options) == 1 else {}
        single = root.get("$defs", {}).get(single.get("$ref", "").rpartition("/")[2], single)
        self._label = label
        self._required = required
        self._blank = None if required and is_nullable else _OMITTED
        self._type = single.get("type")
        self._choices = single.get("enum")
        self._parts = _fields(f"{label}.", single, root) if not (is_nullable or "." in label) else {}
        self._shown: Any = None
        self._control: Any = None
        if self._type == "boolean" and is_nullable:
            self._choices = [True, False]
        if self._choices:
            self._control = ui.select(dict(enumerate(map(str, self._choices))), label=label, clearable=is_nullable)
        elif self._type == "boolean":
            self._control = ui.switch(label)
        elif not self._parts:
            bounds = [
                f"{word} {single[key]:g}" for word, key in (("from", "minimum"), ("to", "maximum")) if key in single
            ]
            hint = " ".join(bounds) or single.get("contentEncoding") or ("" if self._type in _PLAIN else "JSON")
            self._control = ui.input(f"{label} ({hint})" if hint else label)
        if self._control:
            self._shown = self._control.props("dense outlined").value

    @property
    def _is_edited(self) -> bool:
        return (
            any(each._is_edited for each in self._parts.values()) if self._parts else self._control.value != self._shown
        )

    def accept(self) -> None:
        for each in self._parts.values():
            each.accept()
        self._shown = self._control and self._control.value

    def follow(self, value: Any) -> None:
        for name, each in self._parts.items():
            if isinstance(value, dict):
                each.follow(value.get(name))
        if self._control and not self._is_edited:
            self._shown = self._spelt(value)
            self._control.value = self._shown

    def _spelt(self, value: Any) -> Any:
        if self._choices:
            return self._choices.index(value) if value in self._choices else None
        if self._type == "boolean":
            return bool(value)
        if value is None:
            return ""
        return str(msgspec.json.decode(as_json(value))) if self._type == "string" else as_json(value).decode()

    def read(self) -> Any:
        if self._parts:
            given = {name: value for name, each in self._parts.items() if (value := each.read()) is not _OMITTED}
            return given if self._required or self._is_edited else _OMITTED
        typed = self._control.value
        if self._choices:
            return self._blank if typed is None else self._choices[typed]
        may_be_empty = self._required and self._blank is _OMITTED
        if self._type == "boolean" or (self._type == "string" and (typed or may_be_empty)):
            return typed
        typed = str(typed or "").strip()
        if not typed:
            return self._blank
        if self._type not in ("number", "integer"):
            return parse_value(typed)
        try:
            return int(typed) if typed.lstrip("+-").isdecimal() else float(typed)
        except ValueError:
            raise Invalid(f"{self._label} must be a number, such as 1.5") from None
