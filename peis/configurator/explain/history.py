"""Remembers how a task's configuration changed, and why."""

from collections import deque

from msgspec.structs import replace

from peis.configurator.explain.alternatives import as_cause
from peis.configurator.model.reports import Change
from peis.configurator.model.situation import Demand
from peis.configurator.solve.configuration import Configuration
from peis.configurator.solve.decider import Decision

_KEPT = 10
_LATE_NEWS = 1.0  # a supervisor tells how a process ended only after its loss has been repaired


class History:
    def __init__(self) -> None:
        self._entries: deque[tuple[float, Change]] = deque(maxlen=_KEPT)
        self._present: Configuration | None = None
        self._fault = ""
        self._previous: Configuration | None = None

    def changes(self, now: float) -> list[Change]:
        return [replace(change, ago=now - at) for at, change in self._entries]

    def note(self, demand: Demand, decision: Decision, has_happened: bool, now: float) -> None:
        """Record a decision once it has happened, with the fault that there was when it was made."""
        old, new = self._present, decision.configuration(demand.task)
        before, after = (set(each.chosen) if each else set() for each in (old, new))
        links = dict(sorted((new.addresses if new else {}).items() - (old.addresses if old else {}).items()))
        if before == after and not links:
            self._present, self._fault = new, ""
            if self._previous and self._entries and now < self._entries[-1][0] + _LATE_NEWS:
                at, change = self._entries[-1]
                if " is lost: " in (cause := _fault(self._previous, demand, decision)):
                    self._entries[-1] = at, replace(change, cause=cause, is_repair=True)
            return
        is_next_step = old is not None and old.demand.round != demand.round
        if old and not is_next_step:
            self._fault = _fault(old, demand, decision) or self._fault
        if not has_happened:
            return
        cause, cost = self._fault, decision.planner.cost(new) if new else None
        if is_next_step:
            cause = "the step had ended"
        elif old and not cause and cost is not None:
            cause = "that is cheaper" if cost < decision.planner.cost(old) else "that suits the tasks together"
        if old or self._entries:  # else it has only just started
            dropped = [label for label in (old.chosen if old else ()) if label not in after]
            added = [label for label in (new.chosen if new else ()) if label not in before]
            self._entries.append((now, Change(dropped, added, links, cost, cause, bool(self._fault))))
        self._previous, self._present, self._fault = old, new, ""


def _fault(old: Configuration, demand: Demand, decision: Decision) -> str:
    """Say what keeps a configuration from being used now. A loss comes first, as it tends to cause the rest."""
    planner, causes = decision.planner, []
    for each in old.links:
        option = planner.catalogue.find(each.name, each.bound)
        if option is None or (option.needs, option.feedback) != (each.needs, each.feedback):
            causes.append(f"{each.name} was changed or linked by hand")
        elif obstacle := planner.obstacle(option, demand):
            causes.append(as_cause(option, obstacle))
    uses = [(each.needs | each.feedback, sources) for each, sources in old.links.items()]
    drawn = [(source, needs[key]) for needs, sources in uses for key, source in sources.items()]
    for source, need in [*drawn, *zip(old.goals, old.demand.wants, strict=True)]:
        if silence := planner.situation.silence(source.address, need):
            causes.append(silence.reason)
    return min(causes, key=lambda cause: " is lost: " not in cause, default="")
