"""Turns a set of options into links."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter

from peis.configurator.model.catalogue import Need, Option, Source
from peis.configurator.model.situation import Demand
from peis.configurator.solve.problem import Found

Links = dict[Option, dict[str, Source]]


@dataclass(frozen=True)
class Configuration:
    demand: Demand
    links: Links  # every component, providers first
    goals: list[Source]
    found: Found
    last_resort: bool  # it draws on a silent output

    @cached_property
    def chosen(self) -> list[str]:
        return [str(option) for option in self.links]

    @cached_property
    def addresses(self) -> dict[str, str]:
        return {f"{o.name}/{key}": source.address for o, each in self.links.items() for key, source in each.items()}


def wire(
    wants: Sequence[Need],
    order: list[Option],
    sources: Callable[[Need], list[Source]],
    settled: Links,
    linked: Callable[[Option], Mapping[str, str]],
) -> tuple[Links, list[Source]]:
    """Link backwards from the wants, which drops what nothing needs. `sources` gives the best first.

    The links of `settled` options are another task's. Of those that are `linked` now, as many as can stay do.
    """
    rank = {option: index for index, option in enumerate(order)} | dict.fromkeys(settled, -1)

    def candidates(need: Need, before: int = len(order)) -> list[Source]:
        return [source for source in sources(need) if rank.get(source.option, before) < before]

    links = settled | {
        option: {key: candidates(need, rank[option])[0] for key, need in option.needs.items()}
        | {key: candidates(need)[0] for key, need in option.feedback.items()}
        for option in order
        if option not in settled
    }
    goals = [candidates(need)[0] for need in wants]
    # A controller that is wanted, and reads a drive as feedback, must be the one that commands that drive.
    loops = {(links[goal.option][key].option, goal.option) for goal in goals for key in goal.option.feedback}
    for option in (option for option in order if option not in settled):
        for key, need in (option.needs | option.feedback).items():
            better = [s for s in candidates(need) if (option, s.option) in loops]
            better = better or [s for s in candidates(need) if s.address == linked(option).get(key)]
            if better and links[option][key] not in better:
                is_cyclic = key in option.needs and option in _upstream([better[0].option], links, False)
                links[option][key] = links[option][key] if is_cyclic else better[0]

    used = _upstream([goal.option for goal in goals], links, True)
    before = {option: [links[option][key].option for key in option.needs] for option in used}
    return {option: links[option] for option in TopologicalSorter(before).static_order()}, goals


def _upstream(options: list[Option], links: Links, with_feedback: bool) -> dict[Option, None]:
    found = dict.fromkeys(options)
    queue = list(found)
    for option in queue:  # grows as it goes
        for key, source in links[option].items():
            if source.option not in found and (with_feedback or key in option.needs):
                found[source.option] = None
                queue.append(source.option)
    return found
