"""The setting `retype`, for topics."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import peis
from peis_devices.retype import check_shape
from peis_devices.ros_messages.topics import Topic


class Retyping:
    """Unlike an entry's own `type`, these types need not descend from the message's."""

    def __init__(self, bridge: peis.Component, types: Mapping[str, str], listed: Collection[Topic]) -> None:
        self._bridge, self._types = bridge, types
        self._keys = [each.key for each in listed]

    def _address(self, key: str) -> str | None:
        """A topic may be given as ROS spells it, as a key, or with the bridge's name in front."""
        exact = [each for each in (key, f"/{key}") if each in self._types]
        return next(iter(exact or [each for each in self._types if self._is_address_of(each, key)]), None)

    def _is_address_of(self, address: str, key: str) -> bool:
        owner, _, rest = address.partition("/")
        name = getattr(self._bridge, "name", None)  # which `setup` does not know
        return rest == key and address not in self._keys and (name is None or owner == name)

    def check_all_are_listed(self) -> None:
        for address in sorted(self._types.keys() - map(self._address, self._keys)):
            known = ", ".join(self._keys) or "none"
            raise peis.Invalid(f'retype: "{address}" is none of its topics, which are: {known}')

    def apply(self, topic: Topic, is_published: bool = False) -> Topic:
        if (address := self._address(topic.key)) is None:
            return topic
        try:
            return _retyped(self._bridge, topic, self._types[address], is_published)
        except peis.Invalid as error:
            raise peis.Invalid(f'cannot retype "{address}" as {self._types[address]}: {error}') from None

    def check_name(self) -> None:
        """Call this in `run`."""
        for address in self._types.keys() - set(self._keys):
            owner, _, key = address.partition("/")
            if key in self._keys and owner not in ("", self._bridge.name):
                raise peis.Invalid(f'retype: "{owner}" is not the name of this bridge, which is "{self._bridge.name}"')


def _retyped(bridge: peis.Component, topic: Topic, type: str, is_published: bool) -> Topic:
    ontology, carried = bridge.ontology, topic.kind.type
    ontology.check(type)
    check_shape(bridge, *((type, carried) if is_published else (carried, type)))
    if None not in (units := (ontology.unit(carried), ontology.unit(type))) and units[0] != units[1]:
        raise peis.Invalid(f"its values are in {units[0]}, and those of {type} are in {units[1]}")
    if is_published and topic.moves and not ontology.moves(type):
        raise peis.Invalid("it moves the robot, and only a motion command is followed by a stop")
    return replace(topic, type=type, moves=ontology.moves(type))
