"""What the ecology as a whole can offer now: to anyone, or to one component."""

from collections.abc import Iterator

from peis.configurator.explain.alternatives import explain
from peis.configurator.model.catalogue import Need
from peis.configurator.model.settings import Settings
from peis.configurator.model.situation import Demand
from peis.configurator.solve import strategies
from peis.configurator.solve.allocation import Allocation
from peis.configurator.solve.problem import Problem, Strategy, among, runnable
from peis.errors import Refused, suggest
from peis.ontology.functionality import Port
from peis.runtime.reports import Prospect


def prospects(allocation: Allocation, settings: Settings, component: str | None, device: str | None) -> list[Prospect]:
    """For a component, list what can feed its inputs, and the outputs that are about it or its device."""
    catalogue, names = allocation.catalogue, {component, device}
    if component and component not in catalogue.offers:
        ports = (port for option in catalogue.options for port in option.functionality.outputs)
        values = {value for port in ports for value in port.properties.values()}
        if component not in values:
            raise Refused(f'there is no component "{component}".{suggest(component, catalogue.offers.keys() | values)}')
    survey = _Survey(allocation, strategies.after_search(Settings("plan", settings.deadline)))
    outputs = {_need(port) for option in survey.usable for port in option.functionality.outputs}
    if component is None:
        return [row for need in sorted(outputs, key=str) if (row := survey.offer(need))]
    rows = list(survey.inputs(component))
    own = {_need(port) for o in catalogue.options if o.name == component for port in o.functionality.outputs}
    about = [need for need in outputs - own if any(value in names for _, value in need.properties)]
    fed = {row.output for row in rows}
    return rows + [row for need in sorted(about, key=str) if str(need) not in fed and (row := survey.offer(need))]


def _need(port: Port) -> Need:
    return Need(port.type, tuple(sorted(port.properties.items())))


class _Survey:
    def __init__(self, allocation: Allocation, strategy: Strategy) -> None:
        self._busy, self._strategy = allocation, strategy
        self._idle = idle = Allocation(allocation.catalogue, allocation.situation)
        unbarred = [option for option in idle.catalogue.options if not idle.obstacle(option)]
        unbarred += idle.catalogue.routes(need for option in unbarred for need in option.inputs)
        self.usable = runnable(unbarred, idle.providers(or_silent=False))
        self._providers = [among(self.usable, each.providers(or_silent=False)) for each in (self._busy, idle)]

    def offer(self, need: Need, input: str | None = None) -> Prospect | None:
        """Find the cheapest way that disturbs no task or, failing that, the cheapest."""
        cost = self._idle.situation.cost
        for providers in self._providers:
            if options := self._strategy(Problem([need], providers, cost)).options:
                busy = {task for option in options for task in self._busy.holders(option)}
                return Prospect(str(need), input, sum(map(cost, options)), list(map(str, options)), sorted(busy))
        return None

    def inputs(self, component: str) -> Iterator[Prospect]:
        needs: dict[str, dict[Need, None]] = {}
        for option in (option for option in self._idle.catalogue.options if option.name == component):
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
