"""What each task would use if a changed file were in force. It plans, and changes nothing."""

from collections.abc import Iterator, Mapping, Set

from peis.configurator.agenda.families import Families
from peis.configurator.explain import narrate
from peis.configurator.explain.alternatives import described, explain, unserved
from peis.configurator.model.catalogue import Catalogue
from peis.configurator.model.draft import Draft
from peis.configurator.model.objections import objections
from peis.configurator.model.observation import Observation
from peis.configurator.model.options import Need
from peis.configurator.model.situation import Demand, Situation
from peis.configurator.model.tasks import Request, instance_name
from peis.configurator.solve.decision import Decision, Question, search
from peis.ontology import conditions
from peis.ontology.builtin import BUILTIN
from peis.reasons import Kind
from peis.runtime.reloads import Setup
from peis.runtime.reports import Report

_BY_RULE = (Kind.FORBIDDEN, Kind.IGNORES_LIMIT, Kind.IGNORES_BAN)


def forecast(
    draft: Draft, observation: Observation, decision: Decision, requests: Mapping[str, Request], unheld: Set[str]
) -> dict[str, Setup]:
    """A component that is new or changed is taken to work, and a condition that nobody follows yet to hold."""
    offers = {name: offer for name, offer in {**observation.census.offers, **draft.offers}.items() if offer}
    ontology = BUILTIN.extended(observation.catalogue.ontology.added | draft.types)
    edited = {name: task and Request.declared(task, None, 0) for name, task in draft.tasks.items()}
    future = {name: each for name, each in {**requests, **edited}.items() if each}
    future = dict(_with_instances(future, Families(Catalogue(offers, [], ontology))))
    active = {name: each for name, each in future.items() if each.is_running and name not in unheld - edited.keys()}
    catalogue = Catalogue(offers, {Need.of(port) for each in active.values() for port in each.wants}, ontology)

    steadfast = {each.task for each in decision.question.demands if each.is_steadfast}
    last = max((each.turn for each in requests.values()), default=0) + 1
    turns = {name: each.turn if each is requests.get(name) else last for name, each in active.items()}
    demands = [
        Demand(
            name, catalogue.with_implied(map(Need.of, each.wants)), each.task.priority, each.round, name in steadfast
        )
        for name, each in sorted(active.items(), key=lambda item: (-item[1].task.priority, turns[item[0]]))
        if each.wants
    ]
    question = Question.of(catalogue, _situation(draft, observation, catalogue), demands)
    current = {name: each for name, each in decision.assignments.items() if name in offers}
    allocation = search(question, current, draft.settings).allocation

    setups = {name: Setup(_state(each, name in active)) for name, each in future.items() if not each.task.each}
    for demand in demands:
        report = Report(demand.task, "waiting", 0)
        if configuration := allocation.configurations.get(demand.task):
            report = described(report, configuration, allocation)
            setups[demand.task] = Setup("running", report.components, report.links)
        else:
            reason = narrate.brief(unserved(report, explain(allocation, demand)))
            setups[demand.task] = Setup("waiting", reason=reason)
    return setups


def _state(request: Request, is_active: bool) -> str:
    if is_active:
        return "running"
    return "waiting" if request.wish in ("active", "armed") else request.wish


def _with_instances(requests: Mapping[str, Request], families: Families) -> Iterator[tuple[str, Request]]:
    for name, request in requests.items():
        if not request.family:
            yield name, request
        for value in families.values(request.task) if request.task.each else ():
            known = requests.get(own := instance_name(name, value))
            yield (
                own,
                known if known and known.is_instance_of(request.task, value) else request.instance(name, value, 0),
            )


def _situation(draft: Draft, observation: Observation, catalogue: Catalogue) -> Situation:
    def is_kept(name: str, kind: Kind) -> bool:
        return kind is Kind.STOPPED or not (name in draft.offers or kind in _BY_RULE)

    now, readings = observation.situation, observation.readings
    barred = {
        option: why
        for old, why in now.barred.items()
        if is_kept(old.name, why.kind) and (option := catalogue.find(old.name, old.bound))
    }
    for option in (option for name in draft.offers for option in catalogue.by_name.get(name, ())):
        old = observation.catalogue.find(option.name, option.bound)
        followed = old.functionality.when if old else {}
        tests = {about: test for about, test in option.functionality.when.items() if followed.get(about, ()) == test}
        if why := readings.failure(tests):
            barred.setdefault(option, why)
    rules = {
        name: rule
        for name, rule in {**observation.in_force, **draft.rules}.items()
        if rule and not (name in draft.rules and conditions.is_refuted(rule.when, readings.values, readings.verdicts))
    }
    return Situation(
        barred | objections(catalogue, rules),
        {address: each for address, each in now.silent.items() if address.partition("/")[0] not in draft.offers},
        {name: cost for name, cost in now.costs.items() if name not in draft.offers},
        now.risks,
    )
