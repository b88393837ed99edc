"""Tasks, and what has been asked of each."""

import functools
import math
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, msgpack
from msgspec.structs import replace

from peis.configurator.model.options import Need
from peis.ontology.functionality import Port, bind_conditions, fill, fill_data, variable
from peis.reasons import Reason
from peis.space.address import escape

Wish = Literal["active", "armed", "stopped", "done", "failed", "removed"]  # an armed one waits for `at` or `while`


def instance_name(family: str, value: str) -> str:
    return f"{family}.{escape(value)}"


class Step(Struct, frozen=True, omit_defaults=True):
    want: list[Port] = []
    until: dict[str, Any] = {}  # conditions; with none, it ends when the providers of its wants return
    set: dict[str, Any] = {}
    call: dict[str, Any] = {}
    within: float | None = None

    def bind(self, values: dict[str, str]) -> "Step":
        def work(given: dict[str, Any]) -> dict[str, Any]:
            return {fill(address, values): fill_data(value, values) for address, value in given.items()}

        wants = [port.bind(values) for port in self.want]
        return Step(wants, bind_conditions(self.until, values), work(self.set), work(self.call), self.within)


class Task(Struct, frozen=True, omit_defaults=True, dict=True):
    steps: Annotated[list[Step], Meta(min_length=1)]
    priority: int = 0
    start: bool = False
    caller: str = ""  # the address of a tuple without which it stops
    each: str = ""  # the variable that it has an instance for each value of
    values: list[str] = []  # of that, if they are listed
    during: dict[str, Any] = {}  # the file's `while`
    at: str = ""
    within: float | None = None
    otherwise: str = ""  # the file's `else`
    same: list[str] = []

    @property
    def starts_itself(self) -> bool:
        return bool(self.during or self.at)

    @functools.cached_property
    def is_timed(self) -> bool:
        return self.starts_itself or bool(self.within) or any(step.within for step in self.steps)

    @functools.cached_property
    def commands(self) -> list[str]:
        """The addresses that its steps set or call."""
        return sorted({address for step in self.steps for address in (*step.set, *step.call)})

    @property
    def lacks_values(self) -> bool:
        """It has `each`, but neither a list nor a want says for which values."""
        properties = (value for step in self.steps for port in step.want for value in port.properties.values())
        return bool(self.each) and not self.values and self.each not in map(variable, properties)

    def bind(self, value: str) -> "Task":
        values = {self.each: value}
        steps = [step.bind(values) for step in self.steps]
        return replace(self, steps=steps, each="", values=[], during=bind_conditions(self.during, values))


class Request(Struct, frozen=True, dict=True):
    task: Task
    wish: Wish
    writes: dict[str, int] = {}  # by machine: a version vector
    turn: int = 0  # among tasks of one priority, the first to start is served first
    step: int = 0
    file: str | None = None  # that declares it
    launch: str = ""  # which `peis up` it was done in
    format: int = 1
    # Of an instance
    family: str = ""
    template: Task | None = None
    # Of its latest run; the times are times of day
    began: float = 0
    step_began: float = 0
    calls: dict[str, bool] = {}  # those of this step that were begun, and whether each has returned; "" is its sets
    chosen: list[list[Port]] = []  # the wants of each step, with the values that stay the `same`
    failure: Reason | None = None
    due: float = 0  # up to when its `at` has been seen to

    @classmethod
    def declared(cls, task: Task, file: str | None, now: float) -> "Request":
        request = cls(task, "armed" if task.starts_itself else "stopped", file=file)
        return request.begun(now) if task.start else request

    def __post_init__(self) -> None:
        if not 0 <= self.step < len(self.task.steps):
            raise ValueError(f"there is no step {self.step}")

    @property
    def is_running(self) -> bool:
        """Tell whether it is to be served. A task with `each` only says what its instances do."""
        return self.wish == "active" and not self.task.each

    @property
    def has_chore(self) -> bool:
        """Tell whether it is running a step that does more than want something."""
        step = self.task.steps[self.step]
        return self.is_running and bool(step.set or step.call or not step.want)

    @property
    def awaits_choice(self) -> bool:
        return bool(self.task.same) and not self.chosen

    @property
    def wants(self) -> list[Port]:
        return self.chosen[self.step] if self.chosen else self.task.steps[self.step].want

    @functools.cached_property
    def needs(self) -> tuple[Need, ...]:
        return tuple(map(Need.of, self.wants))

    @functools.cached_property
    def wants_in_words(self) -> list[str]:
        return list(map(str, self.wants))

    @functools.cached_property
    def round(self) -> str:
        """This differs for each step, and for each time that the task is started."""
        return f"{self.turn}.{self.step}"

    @property
    def deadline(self) -> float:
        limits = ((self.began, self.task.within), (self.step_began, self.task.steps[self.step].within))
        return min((start + limit for start, limit in limits if limit), default=math.inf)

    def begun(self, now: float) -> "Request":
        now = now if self.task.is_timed else 0  # so that two hosts declare a plain task alike
        return replace(self, wish="active", step=0, began=now, step_began=now, calls={}, chosen=[], failure=None)

    def failed(self, why: Reason) -> "Request":
        return replace(self, wish="failed", failure=why)

    def instance(self, name: str, value: str, now: float) -> "Request":
        request = Request(self.task.bind(value), self.wish, file=self.file, family=name, template=self.task)
        return request.begun(now) if self.wish == "active" else request

    def is_instance_of(self, family: Task, value: str) -> bool:
        """When only a family's list of values is edited, those that stay in it are what they were."""
        return self.template is not None and self.template.bind(value) == family.bind(value)

    @property
    def version(self) -> int:
        return sum(self.writes.values())

    def merged(self, other: "Request") -> "Request":
        """Keep the later copy. Of two that were written apart, keep the one that runs nothing, else the furthest."""
        writes = {each: max(self.writes.get(each, 0), other.writes.get(each, 0)) for each in self.writes | other.writes}
        winner = max(
            (self, other),
            key=lambda r: (
                r.writes == writes,
                r.wish in ("stopped", "removed"),
                r.due,
                r.wish != "active",
                r.step,
                len(r.calls),
                msgpack.encode(r, order="sorted"),
            ),
        )
        return replace(winner, writes=writes)
