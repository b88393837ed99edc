"""Which options the rules keep from being chosen: those that break one, and those that cannot promise not to."""

from collections.abc import Iterator, Mapping

from peis.configurator.model.catalogue import Catalogue
from peis.configurator.model.options import Option
from peis.ontology.functionality import Port
from peis.ontology.rules import Rule
from peis.reasons import Kind, Reason, because

_JOURNEYS = ("Going", "Cleaning", "Docking")  # to provide one of these is to take a robot somewhere
_STEERING = "VelocityCommand"


def objections(catalogue: Catalogue, rules: Mapping[str, Rule]) -> dict[Option, Reason]:
    """Each rule costs only as much as there are options that it may be about."""
    found: dict[Option, Reason] = {}
    drivers = _drivers(catalogue) if rules else {}
    for name, rule in rules.items():
        for port in rule.forbid:
            reason = because(Kind.FORBIDDEN, rule=name, port=port)
            for source in catalogue.described_by(port):
                if source.option.name not in rule.exempt:
                    found.setdefault(source.option, reason)
    for name, rule in rules.items():
        for option, kind, facts in _ignorers(catalogue, rule, drivers):
            if option not in found and option.name not in rule.exempt:
                found[option] = because(kind, rule=name, name=option.name, **facts)
    return found


def _ignorers(
    catalogue: Catalogue, rule: Rule, drivers: Mapping[Option, list[Port]]
) -> Iterator[tuple[Option, Kind, dict[str, object]]]:
    for limit in rule.limit:
        for option in drivers:
            if limit not in option.functionality.obeys:
                yield option, Kind.IGNORES_LIMIT, {"limit": limit}
    for port in rule.forbid:
        # An output that lacks a forbidden property may turn out to have the forbidden value.
        for option, output in catalogue.lacking(port.type, port.properties):
            if _may_be(output, port) and port.properties.keys() - output.properties - {*option.functionality.obeys}:
                yield option, Kind.IGNORES_BAN, {"port": port}
        # Whatever its goal, a robot may pass through a forbidden place on its way.
        if "to" in port.properties and catalogue.ontology.is_a("Going", port.type):
            whose = Port("", "", {key: value for key, value in port.properties.items() if key != "to"})
            for option, outputs in drivers.items():
                if "to" not in option.functionality.obeys and any(_may_be(each, whose) for each in outputs):
                    yield option, Kind.IGNORES_BAN, {"port": port}


def _may_be(output: Port, forbidden: Port) -> bool:
    return all(output.properties.get(key, value) == value for key, value in forbidden.properties.items())


def _drivers(catalogue: Catalogue) -> dict[Option, list[Port]]:
    """Return the options that decide where a robot goes and how fast. One that only passes commands on does not."""
    drivers: dict[Option, list[Port]] = {}
    is_a = catalogue.ontology.is_a
    for type in (*_JOURNEYS, _STEERING):
        for option, port in catalogue.outputs(type):
            passes_on = type == _STEERING and any(is_a(each.type, type) for each in option.functionality.required)
            if not passes_on:
                drivers.setdefault(option, []).append(port)
    return drivers
