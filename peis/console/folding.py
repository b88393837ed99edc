"""Folds a large graph by room, by device and by `each`, so that what is drawn can be read."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from peis.ontology.functionality import Functionality, variable

KINDS = ("room", "device")

_READABLE = 60  # components that are drawn one by one, unless the user chooses otherwise
_FAMILY = 4  # instances from which they are folded


class Labels(NamedTuple):
    """The groups that one component is in."""

    room: str
    device: str
    each: str


def room_of(functionality: Functionality) -> str:
    """Return the one room that its ports name, if there is one."""
    rooms = (port.properties.get("room", "") for port in (*functionality.outputs, *functionality.inputs))
    known = {room for room in rooms if room and not variable(room)}
    return known.pop() if len(known) == 1 else ""


def members_of(labels: Mapping[str, Labels], within: Sequence[str]) -> list[str]:
    """A group is written as `room:hall`."""
    wanted = [each.partition(":") for each in within]
    return [name for name, own in labels.items() if all(own._asdict().get(kind) == value for kind, _, value in wanted)]


def chosen_kind(labels: Mapping[str, Labels], choice: str) -> str:
    """Return what to group by: the user's choice or, in a graph that is too large, the first that divides it."""
    if choice in (*KINDS, "none") or len(labels) <= _READABLE:
        return choice if choice in KINDS else "none"
    return next((kind for kind in KINDS if len({getattr(each, kind) for each in labels.values()}) > 1), "none")


def fold(labels: Mapping[str, Labels], kind: str, folds_instances: bool) -> dict[str, list[str]]:
    """Return each node's components. A group's id starts with a slash, as no name does."""
    nodes = _grouped(labels, kind, least=2) if kind in KINDS else {name: [name] for name in labels}
    if len(nodes.get("/room:", ())) <= _READABLE // 4:  # the few that are in no room say more by their names
        nodes |= {name: [name] for name in nodes.pop("/room:", ())}
    if folds_instances:
        alone = {name: labels[name] for name in nodes if name in labels and labels[name].each}
        nodes = {id: names for id, names in nodes.items() if id not in alone} | _grouped(alone, "each", _FAMILY)
    return dict(sorted(nodes.items()))


def _grouped(labels: Mapping[str, Labels], kind: str, least: int) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name, each in labels.items():
        groups[f"/{kind}:{getattr(each, kind)}"].append(name)
    large = {id: names for id, names in groups.items() if len(names) >= least}
    return large | {name: [name] for id, names in groups.items() if id not in large for name in names}
