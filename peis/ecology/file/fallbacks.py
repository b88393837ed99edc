"""Whether a planned step can do without some options. It looks at the wants that they serve, and seldom at the rest."""

from collections.abc import Iterable, Set

from peis.configurator.model.options import Option
from peis.configurator.solve.configuration import Configuration
from peis.ecology.file.preview import Preview


class Fallbacks:
    def __init__(self, preview: Preview, planned: Configuration) -> None:
        self._preview, self._demand = preview, planned.demand
        self._claims = {claim: option for option in planned.essential for claim in option.claims}
        self._commanders = dict(_commands(planned))
        self._consumers: dict[Option, list[Option]] = {option: [] for option in planned.essential}
        for option in planned.essential:
            for source in planned.links[option].values():
                if not source.is_extra:
                    self._consumers[source.option].append(option)
        self._wants: dict[Option, list[int]] = {}  # that draw on each directly, by number
        for number, goal in enumerate(planned.goals):
            for source in (goal, *dict(goal.via).values()):
                self._wants.setdefault(source.option, []).append(number)
        self._vital = self._find_vital()

    def survives(self, barred: Set[Option]) -> bool:
        if not self._vital.isdisjoint(barred):
            return False
        broken = self._downstream(barred)
        numbers = sorted({number for option in broken for number in self._wants.get(option, ())})
        if not numbers:
            return True
        part = self._demand._replace(wants=tuple(self._demand.wants[number] for number in numbers))
        if not (mended := self._preview.any_way(part, barred)):
            return False
        return part == self._demand or self._fits(mended, broken) or bool(self._preview.any_way(self._demand, barred))

    def _find_vital(self) -> set[Option]:
        """Return the options that are the only provider of a want, or of an input of another such."""
        vital: set[Option] = set()
        needs = list(self._demand.wants)
        for need in needs:  # grows as it goes
            sources = self._preview.catalogue.sources(need)
            if len(sources) == 1 and sources[0].option not in vital:
                vital.add(sources[0].option)
                needs += sources[0].option.inputs
        return vital

    def _downstream(self, options: Set[Option]) -> set[Option]:
        queue = [option for option in options if option in self._consumers]
        found = set(queue)
        for option in queue:  # grows as it goes
            new = set(self._consumers[option]) - found
            found |= new
            queue += new
        return found

    def _fits(self, mended: Configuration, broken: Set[Option]) -> bool:
        """Tell whether it takes nothing from what is left of the plan."""
        held = [(self._claims.get(claim), option) for option in mended.links for claim in option.claims]
        held += [(self._commanders.get(address), option) for address, option in _commands(mended)]
        return all(holder in (None, option) or holder in broken for holder, option in held)


def _commands(configuration: Configuration) -> Iterable[tuple[str, Option]]:
    for option, sources in configuration.links.items():
        for link, source in sources.items():
            if option.need_of(link).commander:
                yield source.address, option
