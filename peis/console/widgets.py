"""What the views are built from. Text from the ecology only ever becomes a text node or a Vue property."""

import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from nicegui import background_tasks, ui

from peis.console.access.desk import Desk
from peis.console.place import Place
from peis.console.text import plain
from peis.errors import Error, describe
from peis.operate.overview import Overview

T = TypeVar("T")

STATIC = Path(__file__).with_name("static")
PHONE = 760  # pixels, as in console.css


@dataclass
class Tab:
    """One browser tab."""

    desk: Desk
    overview: Overview  # of the present, or of the moment that the time slider is at
    place: Place
    move: Callable[[Place, bool], None]  # takes a place, and whether Back is to return from it
    wake: Callable[[], None]
    width: int = 1200

    @property
    def is_live(self) -> bool:
        """The past has no controls."""
        return self.place.at is None

    def go(self, **changes: Any) -> None:
        self.move(replace(self.place, **changes), True)

    def adjust(self, **changes: Any) -> None:
        """As `go`, for what changes with each key or each step of a slider."""
        self.move(replace(self.place, **changes), False)

    def inspect(self, address: object) -> None:
        self.go(open=str(address))

    async def look(self, read: Callable[[], T]) -> T:
        """Wait a little for new feeds, so that a view does not flash empty. A slow member must not hold it up."""
        return await self.overview.settled(read, patience=0.2)


class Refreshable(Protocol):
    async def refresh(self) -> None: ...


def box(classes: str = "", tag: str = "div") -> ui.element:
    return ui.element(tag).classes(classes)


def text(words: str, classes: str = "") -> ui.label:
    return ui.label(words).classes(classes)


def named(words: str, classes: str = "") -> ui.label:
    """For a name, or a sentence of ours that holds names."""
    return text(plain(words), classes)


def state(name: str) -> ui.label:
    return text(name, f"state {name}")


def link(place: Place, classes: str = "") -> ui.element:
    element = box(classes, "a")
    element.props["href"] = place.url
    return element


def empty(title: str, advice: str) -> None:
    with box("empty"):
        text(title, "title")
        text(advice)


class Search(ui.input):
    def __init__(self, tab: Tab, placeholder: str) -> None:
        super().__init__(placeholder=placeholder, value=tab.place.search)
        self.on_value_change(lambda: tab.adjust(search=self.value or ""))
        self.props("dense outlined type=search debounce=150").classes("search")
        self.props["aria-label"] = placeholder

    @property
    def words(self) -> list[str]:
        return plain(self.value or "").casefold().split()

    def finder(self) -> Callable[..., bool]:
        """Return a test of whether each word is in one of some texts."""
        words = self.words

        def finds(*texts: str) -> bool:
            haystack = plain(" ".join(texts)).casefold() if words else ""
            return all(word in haystack for word in words)

        return finds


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
        changed = {name: fact for name, fact in facts.items() if self.props.get(name) != fact}
        if changed and not self.is_deleted:
            self.props.update(changed)


class Lookup(Generic[T]):
    """A slow question, asked in the background, and again when its arguments change or its answer has aged."""

    def __init__(self, tab: Tab, ask: Callable[..., Awaitable[T]], period: float, thrift: float = 10) -> None:
        """Between two askings it rests for `period` seconds, or for `thrift` times as long as one took."""
        self._tab, self._ask, self._period, self._thrift = tab, ask, period, thrift
        self._arguments: object = None
        self._due = 0.0
        self.is_asking = False
        self.latest: T | None = None
        self.problem = ""

    def get(self, *arguments: object) -> T | None:
        """Return the answer for these arguments, if there is one yet."""
        if not self.is_asking and (arguments != self._arguments or time.monotonic() >= self._due):
            self.is_asking = True
            background_tasks.create(self._find(arguments))
        return self.latest if arguments == self._arguments else None

    async def _find(self, arguments: tuple[object, ...]) -> None:
        began = time.monotonic()
        try:
            self.latest, self.problem = await self._ask(*arguments), ""
        except Exception as error:
            self.latest, self.problem = None, describe(error)
            if not isinstance(error, Error):
                logging.getLogger("peis").exception("a part of the page could not be read")
        ended = time.monotonic()
        self._arguments, self.is_asking = arguments, False
        self._due = ended + max(self._period, self._thrift * (ended - began))
        self._tab.wake()
