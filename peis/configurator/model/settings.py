"""The `configurator:` section of an ecology file."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from peis.ontology.durations import Duration

StrategyName = Literal["hybrid", "plan", "reactive"]


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    strategy: Annotated[StrategyName, Meta(description="How to choose and repair configurations.")] = "hybrid"
    deadline: Annotated[float, Meta(gt=0, le=3600, description="Seconds that one search may take.")] = 5.0
    margin: Annotated[
        float, Meta(ge=0, lt=1, description="The share of the replaced parts' cost that a move must save.")
    ] = 0.1
    failure_cost: Annotated[
        float, Meta(ge=0, le=1e6, description="What each recent failure adds to a provider's cost. 0 keeps no record.")
    ] = 0.0
    failure_half_life: Duration = 86400.0
