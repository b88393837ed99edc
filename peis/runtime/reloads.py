"""What a supervisor says about its file, and about what a reload of it changes."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import force_setattr

from peis.reasons import Reason, sentence

REFERENCE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)(?::-([^}]*))?\}")  # to a variable, in a file
PATIENCE = 300.0  # seconds that a caller waits for a reload, and for those before it

Subject = Literal["component", "link", "task", "rule", "role", "type", "resource", "section"]
Verb = Literal["added", "removed", "restarted", "changed", "rewired"]

_WOULD = {"added": "add", "removed": "remove", "restarted": "restart", "changed": "change", "rewired": "rewire"}


def variables_in(file: Path, environment: Mapping[str, str]) -> dict[str, str]:
    """Return those variables that a file names."""
    names: list[str] = []
    with suppress(OSError):  # the supervisor says what is wrong with it
        names = [found[2] for found in REFERENCE.finditer(file.read_text("utf-8", "replace"))] if file.is_file() else []
    return {name: environment[name] for name in names if name in environment}


class RunningFile(Struct, frozen=True):
    """The ecology file that one supervisor runs."""

    path: str
    digest: str  # which layout, comments, the `network` section and the values of variables do not change
    machine: str
    host: str = ""  # which of the file's hosts it is


class Difference(Struct, frozen=True):
    """One thing that a reload changes."""

    subject: Subject
    name: str
    verb: Verb
    why: Reason | None = None
    reason: str = ""

    def __post_init__(self) -> None:
        force_setattr(self, "reason", sentence(self.why))


class Setup(Struct, frozen=True):
    """What a task uses."""

    state: str
    components: list[str] = []
    links: dict[str, str] = {}
    reason: str = ""  # why it waits

    def is_wired_like(self, other: "Setup") -> bool:
        return (set(self.components), self.links) == (set(other.components), other.links)

    def words(self, is_foreseen: bool) -> str:
        if self.components:
            return f"it {'would use' if is_foreseen else 'uses'} {', '.join(self.components)}"
        return f"it {'would be' if is_foreseen else 'is'} {self.state}: {self.reason}".removesuffix(": ")


class TaskChange(Struct, frozen=True):
    change: Verb
    before: Setup | None
    after: Setup | None


class Reloaded(Struct, frozen=True):
    """What a reload did or, as a dry run, would do. `added`, `removed` and `restarted` name components."""

    file: str
    dry_run: bool
    added: list[str]
    removed: list[str]
    restarted: list[str]
    tasks: dict[str, TaskChange]
    changes: list[Difference]  # all of them, with their reasons
    failed: dict[str, str] = {}  # why each component did not start
    warnings: list[str] = []

    def lines(self) -> list[str]:
        lines = []
        for each in self.changes:
            verb = f"would {_WOULD[each.verb]}" if self.dry_run else each.verb
            name = each.name if each.subject == "component" else f"the {each.subject} {each.name}"
            task = self.tasks.get(each.name) if each.subject == "task" else None
            detail = task.after.words(self.dry_run) if task and task.after else each.reason
            lines.append(f"{verb} {name}: {detail}".removesuffix(": "))
            lines += _rewiring(task) if task and task.after and task.after.components else []
        return lines or [f"nothing changed in {self.file}"]

    def failures(self) -> list[str]:
        return [f"{name} failed to start: {why}" for name, why in self.failed.items()]


def _rewiring(task: TaskChange) -> list[str]:
    before, after = task.before or Setup(""), task.after or Setup("")
    dropped = [name for name in before.components if name not in after.components]
    lines = [f"  without {', '.join(dropped)}"] if dropped else []
    for key, source in after.links.items():
        if before.links.get(key) != source:
            lines.append(f"  {source} -> {key.removesuffix(f'/{source}')}")
    return lines
