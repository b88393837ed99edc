"""What the ecology as a whole can offer now: to anyone, or to one component."""

import functools
from collections import Counter
from collections.abc import Iterator

from peis.configurator.explain.alternatives import explain
from peis.configurator.model.options import Need, Option
from peis.configurator.model.settings import Settings
from peis.configurator.model.situation import Demand
from peis.configurator.solve import reactive, strategies
from peis.configurator.solve.allocation import Allocation
from peis.configurator.solve.estimates import Relaxation
from peis.configurator.solve.problem import Problem, Providers, Strategy, among, relevant, runnable
from peis.errors import Refused, suggest
from peis.ontology.functionality import Port
from peis.runtime.reports import Prospect

_TWINS = 3  # of the components that are alike, how many stand for them all


def prospects(allocation: Allocation, settings: Settings, component: str | None, device: str | None) -> list[Prospect]:
    """For a component, list what can feed its inputs, and the outputs that are about it or its device."""
    catalogue, names = allocation.catalogue, {component, device}
    if component and component not in catalogue.offers:
        ports = (port for option in catalogue.options for port in option.functionality.outputs)
        values = {value for port in ports for value in port.properties.values()}
        if component not in values:
            raise Refused(f'there is no component "{component}".{suggest(component, catalogue.offers.keys() | values)}')
    strategy = strategies.after_search(Settings("plan", settings.deadline))
    survey = _Survey(allocation, strategy, _spare_twins(allocation, component))
    outputs = {_need(port) for option in survey.usable for port in option.functionality.outputs}
    if component is None:
        return [row for need in sorted(outputs, key=str) if (row := survey.offer(need))]
    rows = list(survey.inputs(component))
    own = {_need(port) for o in catalogue.by_name.get(component, ()) for port in o.functionality.outputs}
    about = [need for need in outputs - own if any(value in names for _, value in need.properties)]
    fed = {row.output for row in rows}
    return rows + [row for need in sorted(about, key=str) if str(need) not in fed and (row := survey.offer(need))]


def _need(port: Port) -> Need:
    return Need(port.type, tuple(sorted(port.properties.items())))


def _spare_twins(allocation: Allocation, but: str | None) -> set[str]:
    """If 300 thermostats can each serve any of 300 rooms, name all but the cheapest few that nothing sets apart."""
    catalogue, situation = allocation.catalogue, allocation.situation
    linked = [address for offer in catalogue.offers.values() for address in offer.pinned.values()]
    linked += [port.source for offer in catalogue.offers.values() for port in offer.functionality.inputs]
    apart = {but, *(address.partition("/")[0] for address in (*linked, *situation.silent))}
    apart |= {option.name for each in allocation.configurations.values() for option in each.links}
    barred = Counter(option.name for option in situation.barred)
    alike: dict[bytes, list[Option]] = {}
    for name, options in catalogue.by_name.items():
        if options[0].bound and (pattern := catalogue.offers[name].pattern) and not (name in apart or barred[name]):
            alike.setdefault(pattern, []).append(options[0])
    return {option.name for twins in alike.values() for option in sorted(twins, key=situation.cost)[_TWINS:]}


class _Survey:
    def __init__(self, allocation: Allocation, strategy: Strategy, spare: set[str]) -> None:
        """The `spare` components are looked at only for what might take more twins than are left."""
        self._allocation, self._strategy = allocation, strategy
        self._thinned = {allocation.catalogue.offers[name].pattern for name in spare}
        catalogue = allocation.catalogue.without(spare) if spare else allocation.catalogue
        self._busy = Allocation(catalogue, allocation.situation, allocation.configurations.values())
        self._idle = idle = self._busy.without_tasks
        unbarred = [option for option in idle.catalogue.options if not idle.obstacle(option)]
        unbarred += idle.catalogue.routes(need for option in unbarred for need in option.inputs)
        self.usable = runnable(unbarred, idle.providers(or_silent=False))
        self._providers = [among(self.usable, each.providers(or_silent=False)) for each in (self._busy, idle)]

    def offer(self, need: Need, input: str | None = None) -> Prospect | None:
        """Find the cheapest way that disturbs no task or, failing that, the cheapest."""
        if self._thinned and self._may_take_more_twins(need):
            return self._whole.offer(need, input)
        cost = self._idle.situation.cost
        for providers in self._providers:
            if options := self._cheapest(need, providers):
                busy = {task for option in options for task in self._busy.holders(option)}
                return Prospect(str(need), input, sum(map(cost, options)), list(map(str, options)), sorted(busy))
        return None

    @functools.cached_property
    def _whole(self) -> "_Survey":
        return _Survey(self._allocation, self._strategy, set())

    def _may_take_more_twins(self, want: Need) -> bool:
        catalogue = self._idle.catalogue

        def providers(need: Need) -> list[Option]:
            return [source.option for source in catalogue.sources(need)]

        places: Counter[bytes | None] = Counter()
        for need in {want, *(need for option in relevant([want], providers) for need in option.inputs)}:
            patterns = {catalogue.offers[option.name].pattern for option in providers(need)}
            places.update(dict.fromkeys(patterns & self._thinned, need.total))
        return any(count > _TWINS for count in places.values())

    def _cheapest(self, need: Need, providers: Providers) -> list[Option] | None:
        """Most answers are found greedily, and proved by a bound, at a tenth of the cost of an integer program."""
        cost, options = self._idle.situation.cost, relevant([need], providers)
        if any(option.inputs for option in options) and len(runnable(options, providers)) == len(options):
            relaxation, costs = Relaxation([need], options, providers), {option: cost(option) for option in options}
            greedy = reactive.resolve(Problem([need], providers, relaxation.additive(costs).__getitem__)).options
            if greedy and sum(map(cost, greedy)) <= relaxation.least(costs):
                return greedy
        return self._strategy(Problem([need], providers, cost)).options

    def inputs(self, component: str) -> Iterator[Prospect]:
        needs: dict[str, dict[Need, None]] = {}
        for option in self._idle.catalogue.by_name.get(component, ()):
            for port in option.functionality.inputs:
                need = option.needs.get(port.key) or option.feedback.get(port.key) or Need.of(port)
                needs.setdefault(port.key, {})[need] = None
        for key, each in needs.items():
            rows = [row for need in each if (row := self.offer(need, key))]
            yield from rows
            for need in each if not rows else ():
                why = explain(self._idle, Demand("", (need,)))
                reason = "; ".join(f"{other.label} {other.reason}" for other in why.alternatives[:3])
                yield Prospect(str(need), key, reason=reason or "nothing provides it")
