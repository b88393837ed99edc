"""A role: what may be read, commanded, provided and started. All else is refused."""

import functools
import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Literal

from msgspec import Struct

from peis.ontology.functionality import Port
from peis.runtime import system
from peis.space.address import Trie, escape

Verb = Literal["read", "command", "provide"]

# These say what exists, and nothing of what it measures or does.
_PUBLIC = frozenset(
    {system.MEMBER, system.FUNCTIONALITY, system.DECLARED, system.LISTED, system.RETIRED, system.TYPES, system.ROLES}
)


class _Names:
    """Names in which only * is special. A role may list thousands, and most have no *."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._exact = set(patterns)
        self._wild = [each.replace("[", "[[]").replace("?", "[?]") for each in self._exact if "*" in each]

    def __contains__(self, name: str) -> bool:
        return name in self._exact or any(fnmatchcase(name, pattern) for pattern in self._wild)


class Scope(Struct, frozen=True, dict=True):
    patterns: tuple[str, ...] = ()
    ports: tuple[Port, ...] = ()  # one for each subtype too, so that whoever checks needs no ontology

    @functools.cached_property
    def _patterns(self) -> Trie[str]:
        trie: Trie[str] = Trie()
        for each in self.patterns:
            trie.add(each, each)
        return trie

    @functools.cached_property
    def _owners(self) -> _Names:
        return _Names(self.owners())

    def covers(self, address: str | None, port: Port | None) -> bool:
        if address and self._patterns.covering(address):
            return True
        return port is not None and any(
            each.type == port.type and each.properties.items() <= port.properties.items() for each in self.ports
        )

    def has_owner(self, name: str) -> bool:
        """Tell whether a pattern could cover something of this owner's."""
        return name in self._owners

    def owners(self) -> list[str]:
        return [each.partition("/")[0] for each in self.patterns]


class Rights(Struct, frozen=True, dict=True):
    """A role as one file has it."""

    read: Scope = Scope()
    command: Scope = Scope()
    provide: Scope = Scope()
    tasks: tuple[str, ...] = ()
    uses: tuple[str, ...] = ()

    @functools.cached_property
    def _tasks(self) -> _Names:
        return _Names(self.tasks)

    def has_task(self, task: str) -> bool:
        """A task with `each` stands for all its instances."""
        return task in self._tasks or task.partition(".")[0] in self._tasks


class Role(Struct, frozen=True):
    """What the holder of a key or a token may do.

    Where a method takes a `port`, that is the output at the address, or `None` if none is advertised there.
    """

    name: str
    files: tuple[Rights, ...] = ()  # each of which must give a right

    def scopes(self, verb: Verb) -> list[Scope]:
        return [getattr(each, verb) for each in self.files or (Rights(),)]

    def may(self, verb: Verb, address: str | None, port: Port | None = None) -> bool:
        return all(each.covers(address, port) for each in self.scopes(verb))

    def has_type(self, verb: Verb, port: Port) -> bool:
        """Tell whether it has a right at every address that an output of this type may have."""
        return all("**" in each.patterns or each.covers(None, port) for each in self.scopes(verb))

    def may_read(self, address: str, port: Port | None = None) -> bool:
        """For `@emits/KEY` and `@commanded/KEY`, give the port at that key."""
        owner, _, key = address.partition("/")
        kind, _, rest = key.partition("/")
        if key in _PUBLIC or self.may("read", address, None if key.startswith("@") else port):
            return True
        if kind == system.EMITS:
            return self.may("read", f"{owner}/{rest}", port)
        if kind == system.COMMANDED:
            return self.may_command(f"{owner.removesuffix(system.PROXY)}/{rest}", port)
        return kind == system.TASK and self.may_start(rest)

    def may_command(self, address: str, port: Port | None = None) -> bool:
        """Tell whether it may set a tuple, or call an action. The port of the action `KEY/VERB` is that at `KEY`."""
        owner, _, key = address.partition("/")
        return not (key.startswith("@") or system.RESERVED.fullmatch(owner)) and self.may("command", address, port)

    def may_start(self, task: str) -> bool:
        return bool(self.files) and all(each.has_task(task) for each in self.files)

    def may_use(self, resource: str) -> bool:
        return bool(self.files) and all(resource in _Names(each.uses) for each in self.files)

    def lacks(self, right: str, what: object) -> str:
        """Say why something is refused."""
        if not self.files:
            advice = "Put it under `roles:` in the file of each host, and run `peis reload` there."
            return f'the role "{self.name}" may do nothing, as not every host knows it. {advice}'
        return f'the role "{self.name}" lacks the right `{right}` for {what}'


def is_supervisor_of(holder: str, name: str) -> bool:
    return bool(re.fullmatch(rf"supervisor-on-{re.escape(escape(holder))}(-\d+)?", name))


def output_at(key: str, outputs: Mapping[str, Port]) -> Port | None:
    """Return the output that one of a component's tuples is about."""
    kind, _, rest = key.partition("/")
    return outputs.get(rest if kind in (system.EMITS, system.COMMANDED) else key)


class Placement(Struct, frozen=True):
    """A component as a file declares it."""

    host: str  # or "" where the file names none
    device: str
    ports: tuple[Port, ...] = ()  # none if the file has no roles, or if the component does not load on that host


class Policy(Struct, frozen=True):
    """What a host's file says of granted keys."""

    roles: dict[str, Rights] | None = None  # None if it has no such section
    components: dict[str, Placement] = {}


def placements_in(policies: Iterable[Policy], member: str) -> list[Placement]:
    """Return what each file says of a component, or of the one that it is an instance of."""
    name = member.removesuffix(system.PROXY)
    found = (each.components.get(name) or each.components.get(name.partition(".")[0]) for each in policies)
    return list(filter(None, found))
