"""Forms for writable tuples and actions, made from their JSON Schemas."""

from collections.abc import Awaitable, Callable
from typing import Any

from nicegui import ui

from peis.console.values import brief
from peis.console.widgets import Tab, box, text
from peis.errors import Error, Invalid, Refused
from peis.operate.text import as_json, parse_value

Schema = dict[str, Any]

_OMITTED = object()
_ACTION_SECONDS = 60


def set_form(tab: Tab, address: str, schema: Schema, value: Any) -> None:
    async def submit(force: bool) -> str:
        if (given := read()) is _OMITTED:
            raise Invalid("give a value")
        await tab.desk.set(address, given, force=force)
        return "Set."

    with box("form"):
        read = _field(address.partition("/")[2], schema, value, required=True)
        _submitter(tab, "Set", submit)


def action_form(tab: Tab, address: str, schema: Schema) -> None:
    async def submit(force: bool) -> str:
        arguments = {name: value for name, read in readers.items() if (value := read()) is not _OMITTED}
        reply = await tab.desk.call(address, arguments, force=force, timeout=_ACTION_SECONDS)
        return "Done." if reply is None else brief(reply, 2000)

    with box("action"):
        text(address.partition("/")[2], "code strong")
        if about := schema.get("description"):
            text(str(about).partition("\n")[0], "muted")
        with box("form"):
            readers = {
                name: _field(name, each, each.get("default"), name in schema.get("required", ()))
                for name, each in schema.get("properties", {}).items()
            }
            _submitter(tab, "Call", submit)


def _submitter(tab: Tab, label: str, submit: Callable[[bool], Awaitable[str]]) -> None:
    is_busy = False

    async def press() -> None:
        nonlocal is_busy
        if is_busy:  # a double click must not open a door twice
            return
        is_busy, forced, force.value = True, bool(force.value), False
        outcome.set_text("…")
        try:
            words, kind = await submit(forced), "outcome"
        except Error as error:
            words, kind = str(error), "outcome error"
            force.set_visibility(isinstance(error, Refused) and "use force" in words)
        finally:
            is_busy = False
        outcome.set_text(words)
        outcome.classes(replace=kind)

    tab.button(label, press)
    outcome = text("", "outcome")
    force = ui.checkbox("Force it, though a task has booked it").props("dense")
    force.set_visibility(False)


def _field(label: str, schema: Schema, value: Any, required: bool) -> Callable[[], Any]:
    """Add a control, and return a function that reads it."""
    options = [each for each in schema.get("anyOf", [schema]) if each.get("type") != "null"]
    blank = None if required and len(options) < len(schema.get("anyOf", ())) else _OMITTED
    single = options[0] if len(options) == 1 else {}
    single = schema.get("$defs", {}).get(single.get("$ref", "").rpartition("/")[2], single)
    if choices := single.get("enum"):
        chosen = choices.index(value) if value in choices else None
        select = ui.select(dict(enumerate(map(str, choices))), label=label, value=chosen).props("dense outlined")
        return lambda: blank if select.value is None else choices[select.value]
    if single.get("type") == "boolean":
        switch = ui.switch(label, value=bool(value)).props("dense")
        return lambda: switch.value

    is_text, is_number = single.get("type") == "string", single.get("type") in ("number", "integer")
    bounds = [f"{word} {single[key]:g}" for word, key in (("from", "minimum"), ("to", "maximum")) if key in single]
    hint = " ".join(bounds) or ("" if is_text or is_number else "JSON")
    written = "" if value is None else value if is_text else as_json(value).decode()
    entry = ui.input(f"{label} ({hint})" if hint else label, value=written).props("dense outlined")
    if is_number:
        entry.props("type=number step=any")

    def read() -> Any:
        typed = str(entry.value if entry.value is not None else "")
        if is_text and (typed or required):
            return typed
        if not typed.strip():
            return blank
        return (int(number) if (number := float(typed)).is_integer() else number) if is_number else parse_value(typed)

    return read
