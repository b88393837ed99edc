"""A card for each camera, with its picture and a button that stops it."""

from collections.abc import Mapping

from peis.console.commands.controls import Control, Offer, choice
from peis.console.pictures import picture, pixels_of
from peis.console.widgets import STATIC, Drawing, Region, Tab, box, named, state
from peis.operate.overview import LIVE
from peis.runtime.member.subscription import Tuple
from peis.runtime.system import Verb


class _Picture(Drawing, component=STATIC / "camera.js"):
    update_shown: Tuple | None = None


class Cameras:
    def __init__(self, tab: Tab) -> None:
        self._desk = tab.desk
        self._element = box("cameras")
        self._cards: dict[str, tuple[_Picture, Region, Control]] = {}

    def show(self, frames: Mapping[str, Tuple | None], states: Mapping[str, str]) -> None:
        if list(frames) != list(self._cards) and not self._element.is_deleted:
            self._cards.clear()
            with self._element.clear():
                for address in frames:
                    with box("card camera"):
                        card = _Picture()
                        with box("head"):
                            self._cards[address] = card, Region(self._draw_caption, "grow"), Control()
        for address, (card, caption, control) in self._cards.items():
            name = address.partition("/")[0]
            update = frames[address] if states[name] in LIVE else None  # an event is never deleted
            if update is not card.update_shown:
                card.update_shown = update
                pixels = pixels_of(update.value) if update else None
                card.show(name=name, picture="" if pixels is None else picture(pixels, 400))
            caption.show(name, states[name])
            control.offer(self._offer(name, states[name]) if self._desk.may_operate() else None)

    def _draw_caption(self, name: str, standing: str) -> None:
        named(name, "strong")
        state(standing)

    def _offer(self, name: str, standing: str) -> Offer:
        verb: Verb = "start" if standing == "stopped" else "stop"
        label = {"start": "Mend", "stop": "Break"}[verb] if self._desk.is_demo else verb.title()
        return Offer(name, [choice(label, verb, name, is_primary=verb == "start")])
