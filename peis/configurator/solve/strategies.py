"""Three ways to choose. Each has an answer that it gives at once, and one that it gives after a search."""

import functools
import time
from dataclasses import replace

from peis.configurator.model.settings import Settings
from peis.configurator.solve import reactive, search
from peis.configurator.solve.problem import Found, Problem, Strategy, runnable


def keep(problem: Problem) -> Found:
    """Leave a configuration as it is, if it is whole."""
    working = runnable(problem.kept, problem.providers)
    return Found(None if problem.unmet(working) else working)


def plan(problem: Problem, deadline: float) -> Found:
    """Find the optimum. If time runs out, take the best that is known."""
    found = search.cheapest(problem, deadline)
    if found.proved:
        return found
    known = [options for options in (reactive.resolve(problem).options, found.options) if options is not None]
    return Found(min(known, key=problem.total, default=None))


def hybrid(problem: Problem, deadline: float, margin: float) -> Found:
    """Find the optimum, and move towards it only where that saves the margin on the parts that it replaces."""
    best, kept = plan(problem, deadline), set(problem.kept)
    if best.options is None or kept <= set(best.options):
        return best
    # A discount on what is in use weighs each change by itself, however large the rest of the configuration is.
    discounted = replace(problem, cost=lambda option: problem.cost(option) * (1 - margin * (option in kept)))
    steady = plan(discounted, deadline)
    options = min(filter(None, (steady.options, best.options)), key=discounted.total)
    is_dearer = problem.total(options) > problem.total(best.options)
    return Found(options, best.proved, set(best.options) - set(options) if is_dearer else ())


def at_once(settings: Settings) -> Strategy:
    return keep if settings.strategy == "plan" else reactive.resolve


def after_search(settings: Settings) -> Strategy:
    """All that the returned strategy is asked shares one deadline, which starts now."""
    deadline = time.monotonic() + settings.deadline
    strategies: dict[str, Strategy] = {
        "reactive": reactive.resolve,
        "plan": functools.partial(plan, deadline=deadline),
        "hybrid": functools.partial(hybrid, deadline=deadline, margin=settings.margin),
    }
    return strategies[settings.strategy]
