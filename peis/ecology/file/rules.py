"""Rules as an ecology file writes them."""

from typing import Any

from peis.ecology.file.entries import Entries, with_numbers
from peis.ecology.file.schema import RuleEntry
from peis.errors import closest
from peis.ontology import conditions
from peis.ontology.functionality import VARIABLE
from peis.ontology.rules import Rule


def read_rule(entries: Entries, name: str, data: Any) -> Rule | None:
    place, subject = ("rules", name), f'rule "{name}": '
    if not (entry := entries.read(place, subject, data, RuleEntry)):
        return None
    forbid = list(entries.ports((*place, "forbid"), subject, entry.forbid, keyed=False))
    if not any(data.get(key) or closest(key, data.keys() - {key}) for key in ("forbid", "limit")):
        entries.source.complain(place, f'{subject}it needs "forbid" or "limit"')
    for port in forbid:
        if port.type == "Going" and "room" in port.properties:
            entries.source.complain(place, f'{subject}to keep robots out of a room, forbid Going with "to", not "room"')
    when = with_numbers(entry.when) or {}
    if any(map(VARIABLE.search, [*when, *(value for port in forbid for value in port.properties.values())])):
        entries.source.complain(place, f"{subject}a rule has no variables. To forbid any, leave the property out.")
    sound = {}
    for address, test in when.items():
        with entries.at((*place, "when", address), subject):
            conditions.check_condition(address, test, entries.ontology)
            sound[address] = test
    return Rule(forbid, {str(key): value for key, value in entry.limit.items()}, sound, entry.exempt)
