"""Social rules. One names what may not be provided, and so binds every provider alike."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from peis.ontology import conditions
from peis.ontology.functionality import Port
from peis.ontology.types import Ontology


class Rule(Struct, frozen=True):
    """One entry under `rules:` in an ecology file."""

    forbid: list[Port] = []
    limit: dict[str, float] = {}
    when: dict[str, Any] = {}  # it is in force unless one of these is known to be false
    exempt: list[str] = []  # the components that it does not bind

    def __post_init__(self) -> None:
        for address, test in self.when.items():
            conditions.check_condition(address, test)


@dataclass(frozen=True)
class Rules:
    """The rules that bound one member at one moment, as `await me.rules.current()` returns them."""

    in_force: Mapping[str, Rule]
    """The rules by name."""
    are_known: bool
    """False until a configurator has been heard from. There are no rules in `in_force` until then."""
    ontology: Ontology

    def forbidding(self, type: str, **properties: str | None) -> str | None:
        """Name a rule that forbids an output. A property that is `None` is unknown, so it may be the forbidden one."""
        for name, rule in self.in_force.items():
            for port in rule.forbid:
                fits = all(properties.get(key, "") in (value, None) for key, value in port.properties.items())
                if fits and self.ontology.is_a(type, port.type):
                    return name
        return None

    def limited(self, limit: str, wanted: float) -> float:
        """Return as much of what is wanted as the rules allow, as in `rules.limited("speed", 0.35)`."""
        return min([wanted, *(rule.limit.get(limit, wanted) for rule in self.in_force.values())])
