"""A card for each person: the tasks that fit their context, and what they are being asked for."""

import functools
from contextlib import suppress

from peis.console.shapes import MISSHAPEN
from peis.console.widgets import Region, Tab, box, text

_MOST = 12  # people, and offers and requests of each

Person = tuple[str, str, list[str], list[tuple[str, str]]]


class People:
    def __init__(self, tab: Tab) -> None:
        self._tab, self._overview = tab, tab.desk.overview
        self._cards = Region(self._draw, "stack people")

    async def refresh(self) -> None:
        self._cards.show(await self._tab.look(self._read))

    def _read(self) -> list[Person]:
        overview, people = self._overview, []
        ontology = overview.ontology()
        offering = sorted(address for address, port in overview.outputs().items() if ontology.is_a(port.type, "Offers"))
        for address in offering[:_MOST]:
            name = address.partition("/")[0]
            offers, requests = (overview.feed(each).latest.get(each) for each in (address, f"{name}/requests"))
            with suppress(*MISSHAPEN):
                if offers:
                    asked = [
                        (str(each["id"]), str(each["text"])) for each in (requests.value if requests else [])[:_MOST]
                    ]
                    people.append(
                        (name, str(offers.value["context"]), list(map(str, offers.value["tasks"][:_MOST])), asked)
                    )
        return [each for each in people if each[2] or each[3]]

    def _draw(self, people: list[Person]) -> None:
        tab = self._tab
        for name, context, tasks, requests in people:
            with box("card person"):
                text(name, "strong")
                text(context, "muted")
                for task in tasks:
                    tab.button(task, functools.partial(tab.desk.call, f"{name}/choose", {"task": task}))
                for id, words in requests:
                    with box("form request"):
                        text(words)
                        for label, accept in (("Accept", True), ("Decline", False)):
                            answer = functools.partial(tab.desk.call, f"{name}/answer", {"id": id, "accept": accept})
                            tab.button(label, answer, "primary" * accept)
