"""Reads `history:` and `journal:`, and finds what must never enter either."""

import re
from collections.abc import Iterable
from typing import Any, TypeVar

from peis.ecology.file.declaration import Ecology
from peis.ecology.file.entries import Entries
from peis.errors import Invalid
from peis.history.settings import Bounds, Keeping, in_bytes, is_pattern
from peis.runtime.redaction import SHORTEST, secrets_in
from peis.space.address import check_pattern

S = TypeVar("S", Bounds, Keeping)

_HISTORIAN = re.compile(r"history(-\d+|-on-.*)?")


def read_bounds(entries: Entries, section: str, data: Any, kind: type[S]) -> S:
    subject = f"{section}: "
    settings = entries.read((section,), subject, data, kind) or kind()
    with entries.at((section, "size"), subject):
        in_bytes(settings.size)
    with entries.at((section, "keep"), subject):
        if settings.keep < 1:
            raise Invalid('"keep" must be at least a second. Write a length of time such as 90d.')
    return settings


def read_history(entries: Entries, data: Any, ecology: Ecology) -> Keeping:
    keeping = read_bounds(entries, "history", data, Keeping)
    for key, listed in (("include", keeping.include), ("exclude", keeping.exclude)):
        for index, entry in enumerate(listed):
            with entries.at(("history", key, index), "history: "):
                if entry in ecology.components and not is_pattern(entry) and entry not in entries.ontology.types:
                    raise Invalid(
                        f'"{entry}" is neither a pattern nor a type. For all that it owns, write "{entry}/**".'
                    )
                (check_pattern if is_pattern(entry) else entries.ontology.check)(entry)
    for each in ecology.components.values():
        if _HISTORIAN.fullmatch(each.name) or _HISTORIAN.fullmatch(each.device):
            message = f'component "{each.name}": with `history:`, the name "history" is that of its own process'
            entries.source.complain(("components", each.name), message)
    return keeping


def secrets_of(ecology: Ecology, from_environment: Iterable[str]) -> list[str]:
    """Return what came from the environment or is named like a secret, unless it is a name that everyone sees."""
    components, tasks = ecology.components.values(), ecology.tasks.values()
    by_address = [
        *(part for task in tasks for step in task.steps for part in (step.set, step.call, step.until)),
        *(task.during for task in tasks),
        *(each.functionality.when for each in components),
        *(rule.when for rule in ecology.rules.values()),
    ]
    given = [each.settings for each in components]
    given += [{address.rpartition("/")[2]: value} for part in by_address for address, value in part.items()]
    # A setting that is named just `key` is mostly the key of a tuple.
    named = secrets_in([{name: value for name, value in each.items() if name != "key"} for each in given])
    ports = [port for each in components for port in each.functionality.outputs]
    public = {ecology.name, *ecology.components, *(value for port in ports for value in port.properties.values())}
    return sorted(each for each in {*from_environment, *named} - public if len(each) >= SHORTEST)
