"""The user's word on a bridge's devices: their rooms, their types and their costs."""

from dataclasses import dataclass
from typing import Annotated, Generic

from msgspec import Meta

import peis
from peis_devices.retype import Retype, is_named
from peis_devices.smart_home.features import Announced, FeatureT

Rooms = dict[str, list[str] | str]
Costs = dict[str, Annotated[float, Meta(ge=0, le=1e9)]]


@dataclass
class Placed(Generic[FeatureT]):
    label: str
    features: tuple[FeatureT, ...]
    room: str | None
    cost: float


class Placing:
    """Make it in `setup`, so that `peis check` finds what can be found with no device."""

    def __init__(self, bridge: peis.Component, rooms: Rooms, retype: dict[str, str], costs: Costs) -> None:
        self.retype = Retype(bridge, retype)
        self._bridge = bridge
        self._rooms = rooms
        self._costs = costs

    def place(self, device: Announced[FeatureT], label: str) -> Placed[FeatureT]:
        def retyped(feature: FeatureT, type: str) -> FeatureT:
            return feature.retyped(self._bridge, type)

        features = tuple(self.retype.apply(label, each.key, each, retyped) for each in device.features)
        costs = (cost for name, cost in self._costs.items() if is_named(name, label))
        return Placed(label, features, self._room(device, label), next(costs, 1))

    def _room(self, device: Announced[FeatureT], label: str) -> str | None:
        rooms = [room for name, room in self._rooms.items() if isinstance(room, str) and is_named(name, label)]
        rooms += [
            room
            for room, names in self._rooms.items()
            if any(is_named(name, label) for name in ([names] if isinstance(names, str) else names))
        ]
        rooms += [room for room in self._rooms if room.casefold() == (device.area or "").casefold()]
        return next(iter(rooms), device.area)
