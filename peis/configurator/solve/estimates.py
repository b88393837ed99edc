"""Two estimates from classical planning, which ignore resources and feedback: additive cost, and LM-cut landmarks."""

import heapq
import itertools
from collections.abc import Iterator, Mapping, Sequence

from peis.configurator.model.options import Need, Option
from peis.configurator.solve.problem import Providers

_NEGLIGIBLE = 1e-3


class Relaxation:
    def __init__(self, wants: Sequence[Need], options: Sequence[Option], providers: Providers) -> None:
        self._wants = wants
        self._needs = {option: dict.fromkeys(option.needs.values()) for option in options}
        self._providers = providers
        self._consumers: dict[Need, list[Option]] = {need: [] for need in wants}
        for option, needs in self._needs.items():
            for need in needs:
                self._consumers.setdefault(need, []).append(option)
        self._meets: dict[Option, list[Need]] = {option: [] for option in options}
        for need in self._consumers:
            for option in dict.fromkeys(providers(need)):
                self._meets[option].append(need)

    def additive(self, costs: Mapping[Option, float]) -> dict[Option, float]:
        """Price each option with all that it needs, as if nothing were shared."""
        prices = self._sweep(costs, additive=True)[0]
        return {option: costs[option] + sum(prices[need] for need in needs) for option, needs in self._needs.items()}

    def landmarks(self, costs: Mapping[Option, float]) -> Iterator[list[Option]]:
        """Yield sets of options of which every configuration has at least one. None holds an option that is free."""
        return (cut for cut, _ in self._cuts(costs))

    def least(self, costs: Mapping[Option, float]) -> float:
        """Return a cost that no configuration is below."""
        return sum(cost for _, cost in self._cuts(costs))

    def _cuts(self, costs: Mapping[Option, float]) -> Iterator[tuple[list[Option], float]]:
        left = dict(costs)
        while True:
            prices, last = self._sweep(left, additive=False)
            goal = max(self._wants, key=prices.__getitem__)
            if prices[goal] < _NEGLIGIBLE:
                return
            # Follow each option's dearest need only. The cut lies before all from which the goal comes free.
            beyond = {goal}
            queue = [goal]
            for need in queue:  # grows as it goes
                for option in self._providers(need):
                    if not left[option] and (earlier := last[option]) and earlier not in beyond:
                        beyond.add(earlier)
                        queue.append(earlier)
            cut, before = [], set[Need]()
            reached = [option for option, need in last.items() if need is None]
            for option in reached:  # grows as it goes
                if not beyond.isdisjoint(self._meets[option]):
                    cut.append(option)
                    continue
                for need in self._meets[option]:
                    if need not in before:
                        before.add(need)
                        reached += [consumer for consumer in self._consumers[need] if last[consumer] == need]
            least = min(left[option] for option in cut)
            yield cut, least
            for option in cut:
                left[option] -= least

    def _sweep(
        self, costs: Mapping[Option, float], additive: bool
    ) -> tuple[dict[Need, float], dict[Option, Need | None]]:
        """Dijkstra's algorithm. Return each need's price, and the need that each option got last."""
        prices: dict[Need, float] = {}
        missing = {option: len(needs) for option, needs in self._needs.items()}
        last: dict[Option, Need | None] = {option: None for option, count in missing.items() if not count}
        order = itertools.count()
        heap = sorted((costs[option], next(order), option) for option in last)
        while heap:
            price, _, option = heapq.heappop(heap)
            for need in self._meets[option]:
                if need not in prices:
                    prices[need] = price
                    for consumer in self._consumers[need]:
                        missing[consumer] -= 1
                        if not missing[consumer]:
                            last[consumer] = need
                            before = sum(map(prices.__getitem__, self._needs[consumer])) if additive else price
                            heapq.heappush(heap, (before + costs[consumer], next(order), consumer))
        return prices, last
