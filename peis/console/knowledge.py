"""Cards for what the ecology means to do and why: each mission's plan, the affordance maps, and the triples."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from peis.console.shapes import MISSHAPEN
from peis.console.widgets import Region, Tab, box, text
from peis.ontology.conditions import spelled

_MOST = 4  # outputs of each type
_LINES = 40

Line = tuple[str, str, str]  # a figure, some words, and their style
Card = tuple[str, list[Line]]


class Knowledge:
    def __init__(self, tab: Tab) -> None:
        self._tab, self._overview = tab, tab.desk.overview
        self._cards = Region(self._draw, "stack knowledge")

    async def refresh(self) -> bool:
        """Return whether there is anything to show."""
        self._cards.show(cards := await self._tab.look(self._read))
        return bool(cards)

    def _read(self) -> list[Card]:
        overview, cards = self._overview, []
        ontology, outputs = overview.ontology(), overview.outputs()
        readers: dict[str, Callable[[Any], list[Card]]] = {"Mission": _plan, "AffordanceMap": _map, "Triples": _triples}
        for type, read in readers.items():
            for address in sorted(each for each, port in outputs.items() if ontology.is_a(port.type, type))[:_MOST]:
                address = f"{address.partition('/')[0]}/progress" if type == "Mission" else address
                if update := overview.feed(address).latest.get(address):
                    with suppress(*MISSHAPEN):
                        cards += [(title, lines[:_LINES]) for title, lines in read(update.value) if lines]
        return cards

    def _draw(self, cards: list[Card]) -> None:
        for title, lines in cards:
            with box("card"):
                text(title, "strong")
                with box("pairs"):
                    for figure, words, style in lines:
                        text(figure, f"figure {style}")
                        text(words, style)


def _plan(progress: dict[str, Any]) -> list[Card]:
    lines = [("!", str(each), "surprise") for each in progress["surprises"]]
    for index, step in enumerate(progress["steps"]):
        is_done = index < progress["done"]
        lines.append(("✓" if is_done else f"{index + 1}", str(step), "current" * (index == progress["done"])))
    lines += [("!", str(progress["problem"]), "surprise")] * bool(progress["problem"])
    return [(f"Plan for {progress['goal']}", lines)]


def _map(map: dict[str, Any]) -> list[Card]:
    lines = []
    for room, acts in map["rooms"].items():
        seen = ", ".join(f"{act} ({count})" for act, count in acts.items() if count)
        states = [[act["state"] for act in each["acts"].values()] for each in map["things"] if each["room"] == room]
        unseen = sum("unseen" in each for each in states)
        words = "; ".join(filter(None, [seen, f"{unseen} to look at" * bool(unseen)]))
        lines.append((str(room), words or "none seen", "muted" * (not seen)))
    return [("Affordances by room", lines)]


def _triples(repository: dict[str, Any]) -> list[Card]:
    rules, cues = [], []
    for each in sorted(repository["triples"], key=lambda each: (not each["act"], -(each["probability"] or 0))):
        outcome = each["act"] or (spelled(each["outcome"]) if each["outcome"] else "the same each time")
        source = f"{each['episodes']} episodes" if each["is_learned"] else f"written; {each['episodes']} episodes"
        words = f"{each['behaviour']} on {spelled(each['cue'])} → {outcome} ({source})"
        words += f", as with {', '.join(each['same_as'])}" * bool(each["same_as"])
        chance = "unknown" if each["probability"] is None else f"{each['probability']:.0%}"
        rules.append((chance, words, "muted" * (not each["act"])))
    for each in repository["cues"]:
        if each["value"] > 0:
            words = f"before {each['action']}: {spelled(each['cue'])}" + " (the earliest cue)" * each["is_earliest"]
            cues.append((f"{each['value']:.2f}", words, "current" * each["is_earliest"]))
    return [("Learned rules", rules), ("Expected reward", cues)]
