"""Turns a set of options into links."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter

from peis.configurator.model.options import Need, Option, Source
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

    @property
    def roots(self) -> list[Option]:
        """What its wants draw on directly."""
        return [source.option for goal in self.goals for source in (goal, *dict(goal.via).values())]

    @cached_property
    def essential(self) -> list[Option]:
        """What it cannot run without, providers first."""
        needed = upstream(self.roots, self.links, lambda _, __, source: not source.is_extra)
        return [option for option in self.links if option in needed]

    @cached_property
    def addresses(self) -> dict[str, str]:
        return {f"{o.name}/{key}": source.address for o, each in self.links.items() for key, source in each.items()}


def wire(
    wants: Sequence[Need],
    order: list[Option],
    sources: Callable[[Need], list[Source]],
    settled: Links,
    linked: Callable[[Option], Mapping[str, str]],
) -> tuple[Links, list[Source]] | None:
    """Link backwards from the wants, which drops what nothing needs. `sources` gives the best first.

    The links of `settled` options are another task's. Of those that are `linked` now, as many as can stay do.
    Return None if some component's inputs cannot all have sources of their own.
    """
    settled = {option: settled[option] for option in upstream(filter(settled.__contains__, order), settled)}
    rank = {option: index for index, option in enumerate(order)} | dict.fromkeys(settled, -1)

    def candidates(need: Need, before: int = len(order)) -> list[Source]:
        return [source for source in sources(need) if rank.get(source.option, before) < before]

    links = dict(settled)
    fresh = [option for option in order if option not in settled]
    for option in fresh:
        choices = {key: candidates(need, rank[option]) for key, need in option.needs.items()}
        if (matched := _match(option, choices | {key: candidates(n) for key, n in option.feedback.items()})) is None:
            return None
        links[option] = matched
    goals = [candidates(need)[0] for need in wants]
    # A controller that is wanted, and reads a drive as feedback, must be the one that commands that drive.
    loops = {
        (source.option, goal.option)
        for goal in goals
        for link, source in links[goal.option].items()
        if goal.option.key_of(link) in goal.option.feedback and not goal.option.need_of(link).commander
    }
    for option in fresh:
        present, choices = linked(option), {}
        for key, need in (option.needs | option.feedback).items():
            better = [s for s in candidates(need) if (option, s.option) in loops]
            better = better or [s for s in candidates(need) if s.address == present.get(link_key(key, need, s))]
            chosen = [source for link, source in links[option].items() if option.key_of(link) == key]
            if key in option.needs:
                better = [s for s in better if s in chosen or option not in upstream([s.option], links, is_forward)]
            choices[key] = [*better, *chosen]
        links[option] = _match(option, choices) or links[option]
    return _without_routes(closure([goal.option for goal in goals], links), goals)


def _without_routes(links: Links, goals: list[Source]) -> tuple[Links, list[Source]]:
    """Link the consumer of each route to the route's output, and to its transforms."""
    if not any(option.route for option in links):
        return links, goals

    def resolved(source: Source) -> Source:
        if not (route := source.option.route):
            return source
        parts = links[source.option]
        return parts[""]._replace(via=tuple((edge, parts[edge.link_key("")]) for edge in route.edges))

    direct: Links = {option: {} for option in links if not option.route}
    for option in direct:
        for link, source in links[option].items():
            direct[option] |= spread(link, resolved(source))
    return direct, list(map(resolved, goals))


def spread(link: str, source: Source) -> dict[str, Source]:
    """Return a link, and one more for each transform that it goes through."""
    return {link: source._replace(via=())} | {edge.link_key(link): each for edge, each in source.via}


def link_key(key: str, need: Need, source: Source) -> str:
    return f"{key}/{source.address}" if need.is_many else key


def closure(options: list[Option], links: Links) -> Links:
    """Return the links of these options and of all that they draw on, providers first."""
    before = {
        option: [source.option for link, source in links[option].items() if is_forward(option, link, source)]
        for option in upstream(options, links)
    }
    return {option: links[option] for option in TopologicalSorter(before).static_order()}


def is_forward(option: Option, link: str, _: Source) -> bool:
    return option.key_of(link) not in option.feedback and not option.need_of(link).commander


def upstream(
    options: Iterable[Option], links: Links, follows: Callable[[Option, str, Source], bool] = lambda *_: True
) -> dict[Option, None]:
    found = dict.fromkeys(options)
    queue = list(found)
    for option in queue:  # grows as it goes
        for link, source in links[option].items():
            if source.option not in found and follows(option, link, source):
                found[source.option] = None
                queue.append(source.option)
    return found


def _match(option: Option, choices: Mapping[str, list[Source]]) -> dict[str, Source] | None:
    """Give each input the first of its choices that no rival input needs: a bipartite matching."""
    needs = option.needs | option.feedback
    holders: dict[tuple[object, str], tuple[str, Source]] = {}

    def place(key: str, tried: set[str]) -> bool:
        group = needs[key].rivalry if needs[key].rivalry is not None else (key,)
        for source in sorted(choices[key], key=lambda each: (group, each.address) in holders):
            holder = holders.get((group, source.address))
            if source.address not in tried and not (holder and holder[0] == key):
                tried.add(source.address)
                if not holder or place(holder[0], tried):
                    holders[group, source.address] = key, source
                    return True
        return False

    if not all(place(key, set()) for key in choices for _ in range(needs[key].takes)):
        return None
    return {link_key(key, needs[key], source): source for key, source in holders.values()}
