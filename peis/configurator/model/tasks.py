"""Tasks, and what has been asked of each."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, msgpack
from msgspec.structs import replace

from peis.ontology.functionality import Port

Wish = Literal["active", "stopped", "done", "removed"]


class Step(Struct, frozen=True):
    want: Annotated[list[Port], Meta(min_length=1)]
    until: dict[str, Any] = {}  # conditions; with none, it ends when the providers of its wants return


class Task(Struct, frozen=True):
    steps: Annotated[list[Step], Meta(min_length=1)]
    priority: int = 0
    start: bool = False
    caller: str = ""  # the address of a tuple without which it stops


class Request(Struct, frozen=True):
    task: Task
    wish: Wish
    writes: dict[str, int] = {}  # by machine: a version vector
    turn: int = 0  # among tasks of one priority, the first to start is served first
    step: int = 0
    file: str | None = None  # that declares it
    launch: str = ""  # which `peis up` it was done in
    format: int = 1

    def __post_init__(self) -> None:
        if not 0 <= self.step < len(self.task.steps):
            raise ValueError(f"there is no step {self.step}")

    @property
    def version(self) -> int:
        return sum(self.writes.values())

    def merged(self, other: "Request") -> "Request":
        """Keep the later copy. Of two that were written apart, keep the one that runs nothing, else the furthest."""
        writes = {each: max(self.writes.get(each, 0), other.writes.get(each, 0)) for each in self.writes | other.writes}
        winner = max(
            (self, other),
            key=lambda r: (r.writes == writes, r.wish != "active", r.step, msgpack.encode(r, order="sorted")),
        )
        return replace(winner, writes=writes)
