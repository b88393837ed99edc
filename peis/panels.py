"""What a plug-in shows in the console.

A panel turns an output's value into plain data: cards for a page, and shapes for the floor plan. The console draws
those, so text is always shown as text, and a plug-in needs no HTML or JavaScript. A package registers a list of
panels under the entry-point group `peis.panels`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

__all__ = [
    "FLOOR_PLAN",
    "TASKS",
    "Area",
    "Box",
    "Button",
    "Card",
    "Colour",
    "Dot",
    "Figure",
    "Item",
    "Label",
    "NoValue",
    "Page",
    "Panel",
    "Point",
    "Polyline",
    "Ring",
    "Row",
    "Source",
]

Colour = Literal["ink", "muted", "faint", "accent", "good", "warning", "bad", "unsure"] | Sequence[float]
"""A colour of the console's theme, by name, or red, green and blue from 0 to 255."""

Point = Sequence[float]
"""An x and a y."""


@dataclass(frozen=True)
class Page:
    """A page of the console. Panels that name pages with the same title share one.

    Attributes:
        title: Its name in the menu.
        icon: The name of a Material icon.
        advice: What to say while the page has no card.
        cameras: The types of the outputs to show as pictures beside the cards.
    """

    title: str
    icon: str = "extension"
    advice: str = ""
    cameras: Sequence[str] = ()


FLOOR_PLAN = Page("Floor plan", "map")
"""The console's floor plan. Cards go beside it, and it is the only page that draws a `Box`, `Ring` or `Area`."""

HOME = Page("Home", "home")
"""The console's view of the rooms. Cards go above them."""

EVERYWHERE = Page("Everywhere")
"""A strip at the top of every view, for what needs someone's answer now. Yield a card for it only while one does."""

TASKS = Page("Tasks", "checklist")
"""The console's list of tasks. Cards go above it."""


class NoValue(Exception):
    """The output has no value now. The console catches this, and shows nothing for that output."""


class Source:
    """One output that a panel draws, and the other tuples of the same component.

    Args:
        owner: The component's name.
        key: The output's key.
        read: Returns the value at one of the component's keys, or `None`.
        types: The type of each of the component's outputs, followed by its ancestors, by key.
    """

    def __init__(
        self, owner: str, key: str, read: Callable[[str], Any], types: Mapping[str, Sequence[str]] | None = None
    ) -> None:
        self.owner = owner
        self.key = key
        self._read = read
        self._types = types or {}

    @property
    def value(self) -> Any:
        """The output's value. If it has none, this raises `NoValue`."""
        value = self._read(self.key)
        if value is None:
            raise NoValue
        return value

    def read(self, key: str) -> Any:
        """Return the value of another of the component's tuples, or `None`."""
        return self._read(key)

    def output(self, type: str) -> Any:
        """Return the value of the component's output of this type, or `None`."""
        for key, lineage in self._types.items():
            if type in lineage:
                return self._read(key)
        return None


@dataclass(frozen=True)
class Button:
    """A button that calls an action of the component. It is left out for whoever may not call that.

    `typed` names arguments that the user types, each with the caption of its field. Such a button needs its own row.
    """

    label: str
    action: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    primary: bool = False
    typed: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Row:
    """A line of a card: a short label such as a number, some text, and buttons. Each is optional.

    A `title` goes above the text, in bold. Before them go a small `picture`, which is an array of grey or RGB bytes,
    and a `mark`, a dot of some colour that ties the row to a figure.
    """

    text: str = ""
    label: str = ""
    colour: Colour = "ink"
    strong: bool = False
    buttons: Sequence[Button] = ()
    title: str = ""
    picture: Any = None
    mark: Colour | None = None


@dataclass(frozen=True)
class Dot:
    """A dot in a figure, with a hint that shows under the pointer."""

    at: Point
    colour: Colour = "accent"
    hint: str = ""


@dataclass(frozen=True)
class Polyline:
    """Straight lines through some points of a figure."""

    points: Sequence[Point]
    colour: Colour = "accent"
    width: float = 1
    opacity: float = 1


@dataclass(frozen=True)
class Label:
    """Text in a figure, which starts or ends at a point, or has it in the middle."""

    at: Point
    text: str
    align: Literal["start", "middle", "end"] = "start"


@dataclass(frozen=True)
class Figure:
    """A drawing in a card, in units of about a pixel, with y downwards. It is scaled to fit.

    Its `caption` goes below it, and is what a screen reader says of it.
    """

    width: float
    height: float
    marks: Sequence[Dot | Polyline | Label]
    caption: str = ""


@dataclass(frozen=True)
class Card:
    """A card with a title, a note beside the title, rows of text, and figures below those."""

    title: str
    note: str = ""
    rows: Sequence[Row] = ()
    figures: Sequence[Figure] = ()


@dataclass(frozen=True)
class Box:
    """A rectangle on the floor plan, in metres and radians. `meaning` is its entry in the legend.

    Choosing it, by a click or a key, shows its `title` and its `details`, which are lines of text by their labels. It
    also opens the component that `opens` names.
    """

    centre: Point
    size: Point
    heading: float = 0
    colour: Colour = "muted"
    label: str = ""
    opens: str = ""
    faded: bool = False
    meaning: str = ""
    title: str = ""
    details: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Ring:
    """A ring round a place on the floor plan, in metres. `meaning`, `title` and `details` are as for a `Box`."""

    centre: Point
    colour: Colour = "accent"
    meaning: str = ""
    dashed: bool = False
    title: str = ""
    details: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Area:
    """Cells of the floor plan to colour in.

    Attributes:
        grid: A value of the type `Grid`, whose `cells` are true where the colour goes.
        colour: Red, green and blue, from 0 to 255.
        meaning: Its entry in the legend.
        opacity: From 0 to 1.
    """

    grid: Mapping[str, Any]
    colour: Sequence[int] = (120, 128, 140)
    meaning: str = ""
    opacity: float = 1


Item = Card | Box | Ring | Area
"""What a panel's function yields."""


@dataclass(frozen=True)
class Panel:
    """Shows each output of a type, or of a descendant of that type.

    Attributes:
        type: The type's name.
        draw: Yields what to show for one output. It runs in the console's event loop whenever a value that it read
            has changed, so it must be quick. If it raises, a card with the error takes its place.
        pages: Where to show it.
        lasts: Whether to go on showing it while the component is stopped, idle or lost. The function then gets the
            last values that the console saw of the output and of tuples that are no outputs, and the cards say so.
    """

    type: str
    draw: Callable[[Source], Iterable[Item]]
    pages: Sequence[Page]
    lasts: bool = False
