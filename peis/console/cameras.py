"""A card for each camera, with its picture and a button that stops it."""

import functools
from collections.abc import Mapping

from peis.console.pictures import picture, pixels_of
from peis.console.widgets import STATIC, Drawing, Region, Tab, box, state, text
from peis.operate.overview import LIVE
from peis.runtime.member.subscription import Tuple
from peis.runtime.system import Verb


class _Picture(Drawing, component=STATIC / "camera.js"):
    update_shown: Tuple | None = None


class Cameras:
    def __init__(self, tab: Tab) -> None:
        self._desk = tab.desk
        self._tab = tab
        self._element = box("cameras")
        self._cards: dict[str, tuple[_Picture, Region]] = {}

    def show(self, frames: Mapping[str, Tuple | None], states: Mapping[str, str]) -> None:
        if list(frames) != list(self._cards) and not self._element.is_deleted:
            self._cards.clear()
            with self._element.clear():
                for address in frames:
                    with box("card camera"):
                        self._cards[address] = _Picture(), Region(self._draw_caption, "head")
        for address, (card, caption) in self._cards.items():
            name = address.partition("/")[0]
            update = frames[address] if states[name] in LIVE else None  # an event is never deleted
            if update is not card.update_shown:
                card.update_shown = update
                pixels = pixels_of(update.value) if update else None
                card.show(name=name, picture="" if pixels is None else picture(pixels, 400))
            caption.show(name, states[name])

    def _draw_caption(self, name: str, standing: str) -> None:
        with box("grow"):
            text(name, "strong")
            state(standing)
        verb: Verb = "start" if standing == "stopped" else "stop"
        label = {"start": "Mend", "stop": "Break"}[verb] if self._desk.is_demo else verb.title()
        self._tab.button(label, functools.partial(self._desk.control, name, verb), is_primary=verb == "start")
