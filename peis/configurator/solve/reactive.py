"""Links one level at a time: each provider resolves its own inputs, and when one fails, the next is tried."""

from collections.abc import Generator, Iterable

from peis.configurator.model.options import Need, Option
from peis.configurator.solve.problem import Found, Problem, among, is_met, relevant, runnable


def resolve(problem: Problem) -> Found:
    """Keep what still works, and link the rest. A need that is met is never reopened, so a solution may be missed."""
    working = runnable(problem.kept, problem.providers)
    order = _complete(problem, working)
    if order is None and working:  # what works may hold a resource that the way round needs
        order = _complete(problem, [])
    if order is None:
        return Found(None)
    needed = set(relevant(problem.wants, among(order, problem.providers)))
    return Found([option for option in order if option in needed])


def _complete(problem: Problem, working: list[Option]) -> list[Option] | None:
    failed: set[Option] = set()
    while True:
        linker = _Linker(problem, working, set(failed))
        if not all(map(linker.link, problem.wants)):
            return None
        # Feedback comes last, when all that it may draw on is in place. The order grows meanwhile.
        unfed = next((option for option in linker.order if not all(map(linker.link, option.feedback.values()))), None)
        if unfed is None:
            return linker.order
        failed.add(unfed)


class _Linker:
    def __init__(self, problem: Problem, working: list[Option], failed: set[Option]) -> None:
        self.order = list(working)
        self._problem = problem
        self._kept = set(problem.kept)
        self._linked = set(working)
        self._claims = {claim for option in working for claim in option.claims}
        self._failed = failed  # never asked again, which keeps the work polynomial

    def link(self, need: Need) -> bool:
        """Run `_meet` on a stack of our own, since a chain may be deeper than Python's."""
        stack, answer = [self._meet(need)], None
        while stack:
            try:
                stack.append(self._meet(stack[-1].send(answer)))
                answer = None
            except StopIteration as end:
                stack.pop()
                answer = end.value
        return bool(answer)

    def _meet(self, need: Need) -> Generator[Need, bool | None, bool]:
        """Yield each input of a provider, and be told whether it was met."""
        providers, cost = self._problem.providers(need), self._problem.cost
        if is_met(need, self._linked, self._problem.providers):
            return True
        for option in sorted(providers, key=lambda each: (each not in self._kept, bool(each.route), cost(each))):
            # An option holds its claims while it resolves, so it cannot be its own provider.
            if option in self._failed or not self._claims.isdisjoint(option.claims):
                continue
            mark = len(self.order)
            self._claims.update(option.claims)
            for each in option.needs.values():
                if not (yield each):
                    break
            else:
                self.order.append(option)
                self._linked.add(option)
                if is_met(need, self._linked, self._problem.providers):
                    return True
                continue
            self._failed.add(option)
            self._release([option, *self.order[mark:]])
            del self.order[mark:]
        return is_met(need, self._linked, self._problem.providers)

    def _release(self, options: Iterable[Option]) -> None:
        for option in options:
            self._linked.discard(option)
            self._claims.difference_update(option.claims)
