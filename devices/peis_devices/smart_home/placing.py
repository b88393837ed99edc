"""The user's word on a bridge's devices: their rooms, their types and their costs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Generic

from msgspec import Meta

import peis
from peis_devices.retype import Retype, is_named
from peis_devices.smart_home import thermometers
from peis_devices.smart_home.features import Announced, Feature, FeatureT
from peis_devices.smart_home.strays import Strays

Rooms = dict[str, list[str] | str]
Costs = dict[str, Annotated[float, Meta(ge=0, le=1e9)]]

_BUILT_IN = 1.5  # the cost that makes a task prefer a dedicated thermometer, which costs 1


@dataclass
class Placed(Generic[FeatureT]):
    label: str
    features: tuple[FeatureT, ...]
    rooms: dict[str, str | None]  # by key
    cost: float


class Placing:
    """Make it in `setup`, so that `peis check` finds what can be found with no device."""

    def __init__(self, bridge: peis.Component, rooms: Rooms, retype: dict[str, str], costs: Costs) -> None:
        self._retype = Retype(bridge, retype)
        self._bridge = bridge
        self._costs = costs
        self._spellings = {room.casefold(): room for room in reversed(rooms)}
        # An entry that is one name to another may be written either way round.
        self._rooms = [(name, room) for name, room in rooms.items() if isinstance(room, str)]
        for room, names in rooms.items():
            self._rooms += [(name, room) for name in ([names] if isinstance(names, str) else names)]
        pairs = [(name, room) for name, room in rooms.items() if isinstance(room, str)]
        listed = [name for names in rooms.values() if not isinstance(names, str) for name in names]
        self._strays = Strays(bridge, {"rooms": [*pairs, *listed], "costs": costs})

    def place(self, device: Announced[FeatureT], label: str) -> Placed[FeatureT]:
        def retyped(feature: FeatureT, type: str) -> FeatureT:
            return feature.retyped(self._bridge, type)

        given, features, rooms = self._room(label), [], {}
        for each in device.features:
            area = each.area or device.area
            own = self._room(each.entity) if each.entity else None
            rooms[each.key] = room = own or given or self._spellings.get((area or "").casefold(), area)
            guessed = thermometers.reviewed(each, device.features, label, room)
            features.append(feature := self._retype.apply(label, each.key, guessed, retyped))
            if feature.guess and room:
                self._bridge.log.info(
                    '"%s/%s" is not taken to measure the room "%s": %s. `retype` overrules that.',
                    *(label, feature.key, room, feature.guess),
                )
        names = {label, *(each.entity for each in features if each.entity)}
        costs = (cost for pattern, cost in self._costs.items() if any(is_named(pattern, each) for each in names))
        return Placed(
            label, tuple(features), rooms, next(costs, _BUILT_IN if thermometers.is_built_in(features) else 1)
        )

    def name_unused(self, devices: Mapping[str, Iterable[Feature[Any]]]) -> None:
        """Say which entries fit none of these devices, which are all that there are."""
        features = [(label, each) for label, own in devices.items() for each in own]
        addresses = {f"{label}/{each.key}" for label, each in features}
        self._retype.name_unused(addresses)
        self._retype.name_lapsed(addresses)
        self._strays.tell([*devices, *(each.entity for _, each in features if each.entity)])

    def _room(self, name: str) -> str | None:
        return next((room for pattern, room in self._rooms if is_named(pattern, name)), None)
