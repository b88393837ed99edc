"""Remembers how a task's configuration changed, and why."""

from collections import deque

from msgspec.structs import replace

from peis.configurator.model.situation import Demand
from peis.configurator.solve.allocation import Allocation
from peis.configurator.solve.configuration import Configuration
from peis.configurator.solve.decision import Decision
from peis.reasons import Kind, Reason, because
from peis.runtime.reports import Change

_KEPT = 10
_LATE_NEWS = 1.0  # a supervisor tells how a process ended only after its loss has been repaired


class History:
    def __init__(self) -> None:
        self._entries: deque[tuple[float, Change]] = deque(maxlen=_KEPT)
        self._present: Configuration | None = None
        self._fault: Reason | None = None
        self._previous: Configuration | None = None

    def changes(self, now: float) -> list[Change]:
        return [replace(change, ago=now - at) for at, change in self._entries]

    def awaits_news(self, now: float) -> bool:
        return bool(self._previous and self._entries and now < self._entries[-1][0] + _LATE_NEWS)

    def note(self, demand: Demand, decision: Decision, has_happened: bool, now: float) -> None:
        """Record a decision once it has happened, with the fault that there was when it was made."""
        old, new = self._present, decision.configuration(demand.task)
        if not (old or new or self._previous):  # it has only ever waited
            return
        before, after = (set(each.chosen) if each else set() for each in (old, new))
        links = dict(sorted((new.addresses if new else {}).items() - (old.addresses if old else {}).items()))
        if before == after and not links:
            self._present, self._fault = new, None
            self._take_late_news(demand, decision.allocation, now)
            return
        is_next_step = old is not None and old.demand.round != demand.round
        if old and not is_next_step:
            self._fault = _fault(old, demand, decision.allocation) or self._fault
        if not has_happened:
            return
        cause, cost = self._fault, decision.allocation.cost(new) if new else None
        if is_next_step:
            cause = because(Kind.NEXT_STEP)
        elif old and not cause and cost is not None:
            cause = because(Kind.CHEAPER if cost < decision.allocation.cost(old) else Kind.SUITS_ALL)
        if old or self._entries:  # else it has only just started
            dropped = [label for label in (old.chosen if old else ()) if label not in after]
            added = [label for label in (new.chosen if new else ()) if label not in before]
            self._entries.append((now, Change(dropped, added, links, cost, cause, bool(self._fault))))
        self._previous, self._present = old, new
        self._fault = None

    def _take_late_news(self, demand: Demand, allocation: Allocation, now: float) -> None:
        if self._previous and self.awaits_news(now):
            at, change = self._entries[-1]
            cause = _fault(self._previous, demand, allocation)
            if cause and cause.kind is Kind.LOST:
                self._entries[-1] = at, replace(change, why=cause, is_repair=True)


def _fault(old: Configuration, demand: Demand, allocation: Allocation) -> Reason | None:
    """Say what keeps a configuration from being used now. A loss comes first, as it tends to cause the rest."""
    causes = []
    for each in old.links:
        option = allocation.catalogue.find(each.name, each.bound)
        if option is None or (option.needs, option.feedback) != (each.needs, each.feedback):
            causes.append(because(Kind.CHANGED, name=each.name))
        elif obstacle := allocation.obstacle(option, demand):
            causes.append(obstacle)
    drawn = [(source, each.need_of(link)) for each, sources in old.links.items() for link, source in sources.items()]
    for source, need in [*drawn, *zip(old.goals, old.demand.wants, strict=True)]:
        if silence := allocation.situation.silence(source.address, need):
            causes.append(silence.reason)
        elif booking := allocation.booking(source, need, demand):
            causes.append(booking)
    return min(causes, key=lambda cause: cause.kind is not Kind.LOST, default=None)
