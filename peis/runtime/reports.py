"""What the acting configurator publishes about each task. Each `why` is data, and the text beside it its sentence."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import force_setattr, replace

from peis.reasons import Reason, sentence

TaskState = Literal["running", "waiting", "stopped", "done", "failed"]


class Alternative(Struct, frozen=True):
    """A component that a task does not use, and why not."""

    name: str
    label: str  # the name, with its variables
    why: Reason
    reason: str = ""

    def __post_init__(self) -> None:
        force_setattr(self, "reason", self.why.remark())


class Lack(Struct, frozen=True):
    """A want that cannot be met: why not, and what stands in the way of each component that was considered."""

    want: str
    why: Reason
    alternatives: list[Alternative] = []
    reason: str = ""

    def __post_init__(self) -> None:
        force_setattr(self, "reason", str(self.why))


class Change(Struct, frozen=True):
    """One repair, or other change of a task's configuration."""

    dropped: list[str]
    added: list[str]
    links: dict[str, str]  # that were made or rebound
    cost: float | None  # afterwards; None if the task was left waiting
    why: Reason | None
    is_repair: bool  # a fault forced it
    ago: float = 0  # seconds before its report
    cause: str = ""

    def __post_init__(self) -> None:
        force_setattr(self, "cause", sentence(self.why))


class Risk(Struct, frozen=True):
    """A provider's record of failures, and the `cost` that this adds to its own."""

    name: str
    cost: float
    counted: float  # its failures, less what has faded
    failures: int
    last: float  # in seconds since the epoch
    why: Reason  # how it last failed
    reason: str = ""

    def __post_init__(self) -> None:
        force_setattr(self, "reason", str(self.why))


class Report(Struct, frozen=True):
    """Where a task stands: its `state`, the `components` that it uses, and `why` it waits or has failed."""

    name: str
    state: TaskState
    version: int
    cost: float | None = None
    optimal: bool = False  # proved
    proof: Reason | None = None  # what the search showed
    verdict: str = ""
    wants: list[str] = []  # of its step
    step: int = 1
    steps: int = 1
    components: list[str] = []
    chosen: list[str] = []  # the components, with their variables
    links: dict[str, str] = {}
    why: Reason | None = None
    reason: str = ""
    settling: bool = False  # it is waiting only for the search, or for its components to start or be tried
    alternatives: list[Alternative] = []
    lost: dict[str, float] = {}  # seconds between each loss and this report
    changes: list[Change] = []  # the latest last
    next_start: float | None = None  # of a task with `at`, in seconds since the epoch
    restarts_itself: bool = False  # it has `at` or `while`, and has not been stopped
    instances: list[str] = []  # of a task with `each`
    unmet: dict[str, Reason] = {}  # why each device that does not follow a command doesn't
    lacks: list[Lack] = []  # one for each want that cannot be met; `why` and `alternatives` are the first one's
    made_at_run_time: bool = False  # no file declares it, so it can be removed
    commands: list[str] = []  # the addresses that its steps set or call
    risks: list[Risk] = []  # of its components and their alternatives, if the file has a `failure_cost`

    def __post_init__(self) -> None:
        force_setattr(self, "verdict", sentence(self.proof))
        force_setattr(self, "reason", "; ".join([sentence(self.why), *(lack.reason for lack in self.lacks[1:])]))

    @property
    def summary(self) -> dict[str, object]:
        return {"name": self.name, "state": self.state, "cost": self.cost, "components": self.components}

    def aged(self, seconds: float) -> "Report":
        """Return it as it reads that much later."""
        lost = {name: ago + seconds for name, ago in self.lost.items()}
        return replace(self, lost=lost, changes=[replace(each, ago=each.ago + seconds) for each in self.changes])

    @property
    def obstacle(self) -> Reason | None:
        """What most directly keeps a waiting or failed task from running."""
        return self.alternatives[0].why if self.alternatives and not self.components else self.why


class Prospect(Struct, frozen=True):
    """Something that the ecology can provide, or with a `reason`, an input that it cannot feed."""

    output: str
    input: str | None = None
    cost: float | None = None
    components: list[str] = []
    busy: list[str] = []  # the tasks that would have to give way
    reason: str = ""
