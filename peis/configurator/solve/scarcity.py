"""Proves by counting that a task must wait for its equals, which spares a search for each job of a queue."""

from collections.abc import Container, Iterable, Sequence, Set

from peis.configurator.model.options import Claim, Need, Option
from peis.configurator.model.situation import Demand
from peis.configurator.solve.allocation import Allocation
from peis.configurator.solve.problem import relevant, runnable


class Scarcity:
    """If three tasks each need one of three robots, then those are used up however the three are served.

    What it finds holds for as long as the tasks that are served stay so, in whatever way.
    """

    def __init__(self, allocation: Allocation, priority: int) -> None:
        self._allocation, self._priority = allocation, priority
        # What the equals could have if they were all served anew: only the more urgent are in their way.
        self._providers = allocation.providers(True, Demand("", (), priority + 1))
        self._used_up: set[Claim] = set()
        self._shareable: set[Option] = set()  # these have such a claim, but may be running for an equal

    def rules_out(self, demand: Demand) -> bool:
        if not self._used_up:
            return False
        return any(map(self._is_gone, demand.wants)) or not self._does_without(
            demand.wants, self._used_up, self._shareable
        )

    def _is_gone(self, want: Need) -> bool:
        """Tell whether all that provides a want is used up itself, which is all there is to ask of most queued jobs."""
        for source in self._allocation.catalogue.sources(want):
            if source.option in self._shareable or self._used_up.isdisjoint(source.option.claims):
                return False
        return True

    def count(self, demand: Demand) -> None:
        """Find out which of the things that a task lacks are used up."""
        holders = self._holders(relevant(demand.wants, self._providers))
        while spared := [claim for claim, each in holders.items() if self._does_without(each.wants, holders.keys())]:
            for claim in spared:
                del holders[claim]
        shareable: set[Option] = set()
        for holder in holders.values():
            options = relevant(holder.wants, self._providers)
            own = {o for o in options if not o.functionality.uses and any(claim in holders for claim in o.claims)}
            if not shareable.isdisjoint(own):
                return  # two of them might do with one
            shareable |= own
        self._used_up |= holders.keys()
        self._shareable |= shareable

    def _holders(self, options: Iterable[Option]) -> dict[Claim, Demand]:
        """Pair equals off with claims that they hold and that keep these options out, one each."""
        pairs: dict[Claim, Demand] = {}
        paired: set[str] = set()
        for option in options:
            # A resource comes first, as it also stands for the other components that use it.
            for claim in reversed(option.claims) if self._allocation.obstacle(option) else ():
                for holder in self._allocation.claimants(claim):
                    is_equal = holder.priority == self._priority and not holder.is_steadfast
                    if is_equal and claim not in pairs and holder.task not in paired:
                        pairs[claim] = holder
                        paired.add(holder.task)
        return pairs

    def _does_without(self, wants: Sequence[Need], claims: Set[Claim], but: Container[Option] = ()) -> bool:
        """If this says no, then no configuration does. It may say yes wrongly."""

        def providers(need: Need) -> list[Option]:
            return [o for o in self._providers(need) if o in but or claims.isdisjoint(o.claims)]

        if not all(map(providers, wants)):
            return False
        able = set(runnable(relevant(wants, providers), providers))
        return not any(able.isdisjoint(providers(want)) for want in wants)
