"""Why each option that cannot be chosen now can't."""

import re
from collections.abc import Mapping, Sequence

from peis.configurator.model.catalogue import Catalogue
from peis.configurator.model.observation import Census, Readings
from peis.configurator.model.options import Option
from peis.ontology.functionality import VARIABLE
from peis.reasons import Kind, Reason, because
from peis.runtime.component.leases import keeper_name


def obstacles(catalogue: Catalogue, census: Census, readings: Readings) -> dict[Option, Reason]:
    barred: dict[Option, Reason] = {}
    for name in sorted(catalogue.by_name.keys() & {*census.stirring, *census.lost_at, *catalogue.conditional}):
        options = catalogue.by_name[name]
        if reason := _of_component(name, census):
            barred |= dict.fromkeys(options, reason)
            if reason.kind is Kind.FAILED and not catalogue.offers[name].runs_unasked:
                barred |= _innocent(options, census.statuses[name].failed_with)
        elif _may_be_barred(name, census):
            reasons = {option: _of_option(option, census, readings) for option in options}
            barred |= {option: reason for option, reason in reasons.items() if reason}
    return barred


def steadfast_rounds(resources: Sequence[str], census: Census) -> set[tuple[str, str]]:
    """Return each task, with its round, that runs something which holds one of these resources."""
    patterns = [re.compile(".+".join(map(re.escape, VARIABLE.split(each)[::2]))) for each in resources]
    return {
        round
        for name, status in (census.stirring.items() if patterns else ())
        if (functionality := census.adverts[name].functionality).uses and not status.assignment.prepare
        if any(each.fullmatch(resource) for resource in functionality.bind(status.bound).uses for each in patterns)
        for round in status.assignment.rounds.items()
    }


def _of_component(name: str, census: Census) -> Reason | None:
    status = census.statuses.get(name)
    if status is None:
        return census.losses[name]
    if census.adverts[name].external and name not in census.devices:
        return because(Kind.NOT_JOINED, name=name)
    if status.state == "stopped":
        return because(Kind.STOPPED, name=name)
    if status.outage:
        return because(Kind.OUT_OF_REACH, name=name, detail=status.outage)
    if status.state == "failed":
        return because(Kind.FAILED, name=name, detail=status.reason)
    return None


def _may_be_barred(name: str, census: Census) -> bool:
    """A robot with no conditions, whose keepers are there, need not be asked about each room that it could go to."""
    functionality, templates = census.offers[name].functionality, census.adverts[name].templates
    if not functionality.uses or functionality.when:
        return bool(functionality.when)
    uses = functionality.uses
    return any(VARIABLE.search(each) or keeper_name(each, templates) not in census.devices for each in uses)


def _innocent(options: Sequence[Option], failed_with: Mapping[str, str]) -> dict[Option, Reason]:
    """A component's pause holds for all its bindings, but what went wrong with one says nothing of another."""
    found = {}
    for option in options:
        if job := [f"{name}={value}" for name, value in failed_with.items() if option.bound.get(name, value) != value]:
            found[option] = because(Kind.RESTING, name=option.name, job=", ".join(job))
    return found


def _of_option(option: Option, census: Census, readings: Readings) -> Reason | None:
    status = census.statuses[option.name]
    # A lease outlasts a change of keeper, and its holder says so if it doesn't.
    is_leased = status.state == "running" and not status.unleased and status.assignment.bound == option.bound
    for resource in () if is_leased else option.functionality.uses:
        if keeper_name(resource, census.adverts[option.name].templates) not in census.devices:
            return because(Kind.NO_KEEPER, resource=resource)
    return readings.failure(option.functionality.when)
