"""The ecology as it stood at a past moment, in the shape of the present, so that the same views can draw it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from peis.console.access.sight import CONFIGURATOR, SUPERVISOR
from peis.console.access.visitor import Visitor, VisitorsOverview
from peis.console.past.answers import history_of, journal_of
from peis.errors import NotFound
from peis.history.journal.queries import Journal
from peis.history.journal.store import Topic
from peis.ontology.types import Ontology
from peis.operate.overview import Overview
from peis.runtime import system
from peis.runtime.member.subscription import Tuple
from peis.runtime.member.view import View
from peis.runtime.system import Advert, Presence
from peis.space import wire
from peis.space.address import Trie


@dataclass
class Moment:
    tuples: dict[str, Tuple]
    addresses: Trie[str]
    caveat: str = ""


def moment(me: Visitor, at: float) -> Moment:
    """Rebuild its tuples from this host's files. It blocks."""
    found = Moment({}, Trie())

    def add(address: str, value: Any, stamp: float) -> None:
        update = Tuple(wire.Record(wire.STATE, address, 0, 0, stamp, 0, b"", ()), 0, lambda: at)
        update.value = value
        found.tuples[address] = update
        found.addresses.add(address, address)

    with journal_of(me) as journal:
        for address, value, time in _described(journal, at):
            add(address, value, time)
        gap = journal.timeline.gap_at(at)
        if journal.timeline.at(at) is None or (gap and not gap.is_step):
            found.caveat = "This host has no record of that moment."
    try:
        with history_of(me) as history:
            steady = {each.address for each in history.series() if each.is_steady}
            for each in history.state("**", at):
                add(each.address, each.value, each.time + (wire.STEADY if each.address in steady else 0))
    except NotFound:
        found.caveat = found.caveat or "Past values need “history:” in the ecology file."
    return found


def _described(journal: Journal, at: float) -> Iterator[tuple[str, Any, float]]:
    """Yield the system tuples that the journal was made from, each with when it was written."""
    statuses, members, devices = (journal.state(topic, at) for topic in (Topic.COMPONENT, Topic.MEMBER, Topic.DEVICE))
    for entry in journal.standing(Topic.TASK, at):
        yield f"{CONFIGURATOR}/{system.TASK}/{entry.subject}", entry.data, entry.time
    for name, functionality in journal.state(Topic.PORTS, at).items():
        yield f"{name}/{system.FUNCTIONALITY}", Advert(name, functionality), at
    for name, status in statuses.items():
        yield f"{name}/{system.STATUS}", status, at
        for key, source in (status.assignment.links | status.pinned).items():
            yield f"{name}/{system.LINK}/{key}", source, at
    # The journal leaves unlisted members out, and their absence must not read as a loss.
    ever_seen = {*journal.subjects(Topic.COMPONENT), *journal.subjects(Topic.MEMBER)}
    for name, device in devices.items():
        yield f"{SUPERVISOR}/{system.DEVICE}/{name}", device, at
        for each in device.components:
            if each in statuses or each not in ever_seen:
                members.setdefault(each, Presence(name, device.pid or 0, listed=False))
    for name, presence in members.items():
        yield f"{name}/{system.MEMBER}", presence, at


class PastOverview(VisitorsOverview):
    def __init__(self, me: Visitor, present: Overview) -> None:
        super().__init__(me)
        self._present = present
        self._stills: dict[tuple[str, Any], View[Any]] = {}
        self.moment = Moment({}, Trie())

    def turn_to(self, moment: Moment) -> None:
        if moment is not self.moment:
            self.moment, self._stills = moment, {}

    def feed(self, pattern: str, type: Any = Any) -> View[Any]:
        if (pattern, type) not in self._stills:
            updates = (self.moment.tuples[each] for each in self.moment.addresses.select(pattern))
            self._stills[pattern, type] = self.me.view(type=type).fill(updates)
        return self._stills[pattern, type]

    async def addresses(self) -> set[str]:
        return set(self.moment.addresses.select("**"))

    def ontology(self) -> Ontology:
        return self._present.ontology()
