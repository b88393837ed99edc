"""What the one control, `static/control.js`, is told to offer for a button, a tuple or an action."""

from collections.abc import Collection
from typing import Any

import msgspec
from msgspec import Struct

from peis.console.commands import caution, forms
from peis.console.commands.command import Command, Verb
from peis.console.text import plain, reading
from peis.console.widgets import STATIC, Drawing
from peis.operate.text import as_json
from peis.runtime.member.subscription import Tuple
from peis.runtime.reports import Report

_ORDERS = {"Locked": ("Lock", "Unlock"), "Open": ("Open", "Close")}  # for true and for false


class Choice(Struct):
    """One button."""

    label: str
    title: str  # what it does, in words that stand alone
    command: Command
    asks: bool = False
    caveat: str = ""  # goes under the question
    is_primary: bool = False


class Offer(Struct):
    key: str  # an outcome is shown at the controls with its key
    choices: list[Choice] = []
    fields: list[forms.Field] = []
    label: str = ""
    note: str = ""
    opens: str = ""  # what a click on the label inspects
    state: str | None = None  # the device's, in words; empty if it is unknown
    is_on: bool | None = None  # makes it a switch
    is_slider: bool = False
    is_message: bool = False  # its fields are emptied once it is taken


class Control(Drawing, component=STATIC / "control.js"):
    def offer(self, offer: Offer | None) -> None:
        self.show(offer=msgspec.to_builtins(offer))


def choice(label: str, verb: Verb, subject: str, value: Any = None, **looks: Any) -> Choice:
    title = looks.pop("title", f"{label} {plain(subject)}")
    return Choice(label, title, Command(verb, subject, as_json(value).decode()), **looks)


def for_task(report: Report) -> Choice:
    name = report.name
    if report.state not in ("stopped", "done") or report.restarts_itself:
        return choice("Stop", "stop-task", name, title=f"Stop the task {plain(name)}")
    start = choice("Start", "start-task", name, title=f"Start the task {plain(name)}", is_primary=True)
    if report.commands:  # one with `at` too runs at once
        start.asks, start.caveat = True, f"That may command {plain(', '.join(report.commands[:5]))} straight away."
    return start


def for_tuple(
    address: str, label: str, schema: forms.Schema, lineage: Collection[str], update: Tuple | None, unit: str
) -> Offer:
    value = update.value if update else None
    offer = Offer(address, label=label, state=reading(value, lineage, unit))

    def setting(word: str, to: Any, title: str) -> Choice:
        return choice(word, "set", address, to, title=title, asks=caution.before_set(address, lineage, to))

    name = plain(address)
    if schema.get("type") != "boolean":
        offer.fields = forms.of_value(label, schema, value)
        offer.choices = [setting("Set", None, f"Set {name}")]
    elif orders := next((words for type, words in _ORDERS.items() if type in lineage), None):
        name = name.removesuffix("/state")
        offer.choices = [setting(word, to, f"{word} {name}") for word, to in zip(orders, (True, False), strict=True)]
    else:
        name = name.removesuffix("/state")
        offer.choices = [setting("On", True, f"Turn on {name}"), setting("Off", False, f"Turn off {name}")]
        if isinstance(value, bool):
            offer.is_on, offer.choices = value, [offer.choices[value]]
    return offer


def for_action(address: str, schema: forms.Schema, types: Collection[str]) -> Offer:
    return Offer(
        f"call {address}",
        [calling("Call", address, None, types)],
        forms.of_arguments(schema),
        label=plain(address.partition("/")[2]),
        note=str(schema.get("description", "")).partition("\n")[0],
    )


def calling(label: str, address: str, arguments: Any, types: Collection[str], title: str = "") -> Choice:
    asks = caution.before_call(address, types)
    return choice(label, "call", address, arguments, title=title or f"Call {plain(address)}", asks=asks)
