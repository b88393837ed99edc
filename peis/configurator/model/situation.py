"""What the planner is given: what the tasks ask for, and how the ecology stands."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from peis.configurator.model.options import Need, Option
from peis.reasons import Reason


class Demand(NamedTuple):
    """What an active task asks for in its present step."""

    task: str
    wants: tuple[Need, ...]
    priority: int = 0
    round: str = ""  # differs for each step, and for each time that the task is started
    is_steadfast: bool = False  # it holds a resource that no priority takes away

    def outranks(self, other: "Demand | None") -> bool:
        """Tell whether what it has is out of another's reach."""
        return other is None or (self.task != other.task and (self.is_steadfast or self.priority >= other.priority))


class Silence(NamedTuple):
    """An output that gives no values, or with `max_age`, none fresh enough for an input that asks for that."""

    reason: Reason
    max_age: float | None = None

    def affects(self, need: Need) -> bool:
        if not need.needs_value:
            return False
        return self.max_age is None or (need.max_age is not None and need.max_age <= self.max_age)


@dataclass(frozen=True)
class Situation:
    barred: Mapping[Option, Reason] = field(default_factory=dict)
    silent: Mapping[str, Silence] = field(default_factory=dict)  # by address; these are a last resort
    costs: Mapping[str, float] = field(default_factory=dict)  # that were set at run time
    risks: Mapping[str, float] = field(default_factory=dict)  # what a record of failures adds to a cost

    def cost(self, option: Option) -> float:
        if option.route:
            return 0
        cost = self.costs.get(option.name, option.functionality.cost)
        return cost + self.risks[option.name] if option.name in self.risks else cost

    def silence(self, address: str, need: Need) -> Silence | None:
        silence = self.silent.get(address)
        return silence if silence and silence.affects(need) else None
