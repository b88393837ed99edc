"""What the ecology as a whole can offer now: to anyone, or to one component."""

from collections.abc import Collection, Iterator

from peis.configurator.explain.alternatives import explain
from peis.configurator.model.catalogue import Need
from peis.configurator.model.reports import Affordance
from peis.configurator.model.settings import Settings
from peis.configurator.model.situation import Demand
from peis.configurator.solve import strategies
from peis.configurator.solve.decider import Decision
from peis.configurator.solve.planner import Planner
from peis.configurator.solve.problem import Problem, Strategy, among, runnable
from peis.ontology.functionality import Port


def affordances(
    decision: Decision, settings: Settings, component: str | None, names: Collection[str]
) -> list[Affordance]:
    """For a component, list what can feed its inputs, and the outputs that are about any of its `names`."""
    catalogue = decision.question.catalogue
    survey = _Survey(decision, strategies.after_search(Settings("plan", settings.deadline)))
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
    def __init__(self, decision: Decision, strategy: Strategy) -> None:
        self._busy, self._strategy = decision.planner, strategy
        self._idle = idle = Planner(decision.question.catalogue, decision.question.situation)
        unbarred = [option for option in idle.catalogue.options if not idle.obstacle(option)]
        self.usable = runnable(unbarred, idle.providers(or_silent=False))
        self._providers = [among(self.usable, each.providers(or_silent=False)) for each in (self._busy, idle)]

    def offer(self, need: Need, input: str | None = None) -> Affordance | None:
        """Find the cheapest way that disturbs no task or, failing that, the cheapest."""
        cost = self._idle.situation.cost
        for providers in self._providers:
            if options := self._strategy(Problem([need], providers, cost)).options:
                busy = {task for option in options for task in self._busy.holders(option)}
                return Affordance(str(need), input, sum(map(cost, options)), list(map(str, options)), sorted(busy))
        return None

    def inputs(self, component: str) -> Iterator[Affordance]:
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
                yield Affordance(str(need), key, reason=reason or "nothing provides it")
