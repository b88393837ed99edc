"""Robots, rooms and things that a rule or a task names, and no component has. Such a rule forbids nothing."""

from collections.abc import Iterator
from typing import NamedTuple

from peis.ecology.file.declaration import Ecology, words_in
from peis.ecology.file.source import Place
from peis.errors import suggest
from peis.ontology.builtin import BUILTIN
from peis.ontology.functionality import Functionality, Port, variable
from peis.ontology.near_misses import Names, values_in

_PLACES = ("to", "room")


class Slip(NamedTuple):
    place: Place
    text: str
    is_certain: bool  # the file alone shows it, so it is a mistake and no mere doubt


def slips(ecology: Ecology) -> Iterator[Slip]:
    named: list[tuple[Place, str, str, str]] = [
        (("rules", name, "forbid", index), f'rule "{name}"', key, value)
        for name, rule in ecology.rules.items()
        for index, port in enumerate(rule.forbid)
        for key, value in port.properties.items()
    ]
    is_a = BUILTIN.extended(ecology.types).is_a
    named += [
        (("tasks", name, "want"), f'task "{name}"', "to", want.properties["to"])
        for name, task in ecology.tasks.items()
        for instance in [task.bind(value) for value in task.values] or [task]
        for step in instance.steps
        for want in step.want
        if is_a(want.type, "Going") and "to" in want.properties and not _is_point(want.properties["to"])
    ]
    if not named:
        return
    vocabulary = _Vocabulary(ecology)
    for place, subject, key, value in dict.fromkeys(named):
        if not variable(value) and (found := vocabulary.judge(key, value)):
            yield Slip(place, f"{subject}: {found[0]}", found[1])


def _is_point(to: str) -> bool:
    return not any(map(str.isalpha, to)) and len(to.replace(",", " ").split()) == 2


class _Vocabulary:
    def __init__(self, ecology: Ecology) -> None:
        components = ecology.components.values()
        self._is_a = BUILTIN.extended(ecology.types).is_a
        self._components = ecology.components.keys()
        described = [each for declared in components for each in (declared.functionality, *declared.guests.values())]
        self._values = values_in(port for each in described for port in each.inputs + each.outputs)
        wants = [want for task in ecology.tasks.values() for step in task.steps for want in step.want]
        self._wanted = values_in(wants)
        self._names: dict[str, tuple[Names, Names]] = {}

        # A component may know any name in its settings, and a bare entry vouches for one that joins from elsewhere.
        self._spelt = {word for each in components for word in words_in(each.settings)}
        bare = Functionality(is_program=True)
        self._spelt |= {each.name for each in components if not each.run and each.functionality == bare}

        # Rooms and places are values, not ports. A component that has them lists them as the keys of a setting.
        def listed(type: str) -> list[set[str]]:
            givers = (each for each in components if self._gives(each.functionality.outputs, type))
            return [{key for own in each.settings.values() if isinstance(own, dict) for key in own} for each in givers]

        plans = listed("Rooms")
        self._places = set[str]().union(*plans, *listed("Going"), *(self._values.get(key, ()) for key in _PLACES))
        self._lists_rooms = any(plans)
        self._hides_rooms = bool(plans) and not any(plans)
        loaded = {name.partition(".")[0] for name in ecology.components} | ecology.components.keys()
        self._is_loaded = ecology.placements.keys() <= loaded  # another host's may not load here
        self._has_bridge = any(each.finds_devices for each in components)

    def _gives(self, outputs: tuple[Port, ...], type: str) -> bool:
        return any(self._is_a(port.type, type) for port in outputs)

    def _is_whole(self, key: str) -> bool:
        """Tell whether the file shows all the values of a property. Any member may be a thing."""
        if key == "thing" or not self._is_loaded or (key in _PLACES and self._hides_rooms):
            return False
        return self._lists_rooms if key == "to" else not self._has_bridge

    def judge(self, key: str, value: str) -> tuple[str, bool] | None:
        """Say what is wrong with a value, if anything seems to be, and whether that is certain."""
        if key not in self._names:
            values = self._places if key in _PLACES else self._values.get(key, set())
            values = values | self._components if key == "thing" else values
            self._names[key] = Names(key, values), Names(key, () if key in _PLACES else self._wanted.get(key, ()))
        known, wanted = self._names[key]
        if value in known.values or value in self._spelt:
            return None
        is_whole = self._is_whole(key) and bool(known.values)
        what = f'no room or place "{value}"' if key in _PLACES else f'nothing with "{key}: {value}"'
        if is_whole and known.meant(value) and not known.sibling(value):
            elsewhere = f" If the name is right, list it as `{value}:` under components."
            return f'the file has {what}. Did you mean "{known.meant(value)}"?{elsewhere}', True
        if meant := known.meant(value) or wanted.meant(value):
            return f'the file has {what}. Did you mean "{meant}"?', False
        if is_whole and key in ("of", "to"):
            return f"the file has {what}.{suggest(value, known.values)}", False
        return None
