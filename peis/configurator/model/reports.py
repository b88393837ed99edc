"""What the acting configurator publishes about each task."""

from typing import Literal

from msgspec import Struct


class Alternative(Struct, frozen=True):
    name: str
    label: str  # the name, with its variables
    reason: str


class Change(Struct, frozen=True):
    """One repair, or other change of a task's configuration."""

    dropped: list[str]
    added: list[str]
    links: dict[str, str]  # that were made or rebound
    cost: float | None  # afterwards; None if the task was left waiting
    cause: str
    is_repair: bool  # a fault forced it
    ago: float = 0  # seconds before its report


class Report(Struct, frozen=True):
    name: str
    state: Literal["running", "waiting", "stopped", "done", "failed"]
    version: int
    cost: float | None = None
    optimal: bool = False  # proved
    verdict: str = ""  # what the search showed, in words
    wants: list[str] = []  # of its step
    step: int = 1
    steps: int = 1
    components: list[str] = []
    chosen: list[str] = []  # the components, with their variables
    links: dict[str, str] = {}
    reason: str = ""
    settling: bool = False  # it is waiting only for the search, or for its components to start or be tried
    alternatives: list[Alternative] = []
    lost: dict[str, float] = {}  # seconds between each loss and this report
    changes: list[Change] = []  # the latest last

    @property
    def summary(self) -> dict[str, object]:
        return {"name": self.name, "state": self.state, "cost": self.cost, "components": self.components}


class Affordance(Struct, frozen=True):
    """Something that the ecology can provide, or with a `reason`, an input that it cannot feed."""

    output: str
    input: str | None = None
    cost: float | None = None
    components: list[str] = []
    busy: list[str] = []  # the tasks that would have to give way
    reason: str = ""
