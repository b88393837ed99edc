"""What the views are built from. Text from the ecology only ever becomes a text node or a Vue property."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol, TypeVar

from nicegui import ui

from peis.console.access.desk import Desk
from peis.errors import Error
from peis.reasons import Reason

T = TypeVar("T")

STATIC = Path(__file__).with_name("static")


@dataclass
class Tab:
    """One browser tab."""

    desk: Desk
    inspect: Callable[[str], None]
    wake: Callable[[], None]
    width: int = 1200
    selected: str | None = None  # the component in the inspector

    async def look(self, read: Callable[[], T]) -> T:
        """Wait a little for new feeds, so that a view does not flash empty. A slow member must not hold it up."""
        return await self.desk.overview.settled(read, patience=0.2)

    def button(
        self,
        label: str,
        command: Callable[[], Awaitable[object]],
        is_primary: bool = False,
        is_allowed: bool | None = None,
    ) -> None:
        """Add a button that changes something, if it is allowed. By default it is for tokens that have no role."""
        if self.desk.may_operate() if is_allowed is None else is_allowed:
            with box("button primary" if is_primary else "button", "button").on(
                "click", lambda: self.carry_out(command)
            ):
                text(label)

    async def carry_out(self, command: Callable[[], Awaitable[object]]) -> None:
        """Run a button's command, and show why if it fails."""
        client = ui.context.client  # the button may be gone by the time that the answer comes
        try:
            outcome = await command()
        except Error as error:
            outcome = error
        if isinstance(outcome, Error | Reason):
            kind: Literal["negative", "warning"] = "negative" if isinstance(outcome, Error) else "warning"
            with client:
                ui.notify(str(outcome), type=kind, position="top", multi_line=True)


class Refreshable(Protocol):
    async def refresh(self) -> None: ...


def box(classes: str = "", tag: str = "div") -> ui.element:
    return ui.element(tag).classes(classes)


def text(words: str, classes: str = "") -> ui.label:
    return ui.label(words).classes(classes)


def state(name: str) -> ui.label:
    return text(name, f"state {name}")


def empty(title: str, advice: str) -> None:
    with box("empty"):
        text(title, "title")
        text(advice)


class Region:
    """A part of the page that is drawn again only when its facts change."""

    def __init__(self, draw: Callable[..., object], classes: str = "") -> None:
        self._draw = draw
        self._facts: object = None
        self.element = box(classes)

    def show(self, *facts: object) -> None:
        if facts != self._facts and not self.element.is_deleted:
            self._facts = facts
            with self.element.clear():
                self._draw(*facts)


class Drawing(ui.element):
    """A Vue component of our own, for what changes too often or has too many parts to be NiceGUI elements."""

    def show(self, **facts: Any) -> None:
        if changed := {name: fact for name, fact in facts.items() if self.props.get(name) != fact}:
            self.props.update(changed)
