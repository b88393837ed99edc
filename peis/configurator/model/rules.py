"""Social rules. One names what may not be provided, and so binds every provider alike."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from peis.configurator.model.catalogue import Option
from peis.ontology.functionality import Port
from peis.ontology.types import Ontology


class Rule(Struct, frozen=True):
    forbid: list[Port] = []
    limit: dict[str, float] = {}
    when: dict[str, Any] = {}  # it is in force unless one of these is known to be false


def objection(option: Option, rules: Mapping[str, Rule], ontology: Ontology) -> str | None:
    for name, rule in rules.items():
        for forbidden in rule.forbid:
            if any(port.fits(forbidden, ontology) for port in option.functionality.outputs):
                return f'not usable: the rule "{name}" forbids {forbidden}'
    return None
