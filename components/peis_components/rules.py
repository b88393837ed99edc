"""The ecology file's rules, for a component that decides something by itself."""

from typing import Any

import peis
from peis_components.following import Following


class Rules(Following):
    """If every configurator is lost, the rules that were last in force stay so."""

    def __init__(self, component: peis.Component) -> None:
        super().__init__(component.me, ["*/@in-force"])
        self._ontology = component.ontology
        self._in_force: dict[str, Any] | None = None

    def _note(self, t: peis.Tuple) -> None:
        super()._note(t)
        if self.values:
            self._in_force = {name: rule for each in self.values.values() for name, rule in each.items()}

    @property
    def are_known(self) -> bool:
        return self._in_force is not None

    def forbidding(self, type: str, **properties: str | None) -> str | None:
        """Name a rule that forbids this. A property that is None is unknown, and so may be the forbidden one."""
        for name, rule in (self._in_force or {}).items():
            for port in rule["forbid"]:
                fits = all(
                    properties.get(key, "") in (value, None) for key, value in port.get("properties", {}).items()
                )
                if fits and self._ontology.is_a(type, port["type"]):
                    return name
        return None

    def limited(self, speed: float) -> float:
        return min([speed, *(rule["limit"].get("speed", speed) for rule in (self._in_force or {}).values())])
