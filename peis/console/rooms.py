"""Sorts a home's outputs into rooms, and picks those that someone who lives there looks at or commands."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from peis.console.text import plain
from peis.ontology.functionality import Port, variable
from peis.ontology.types import Ontology
from peis.runtime.system import Advert

NO_ROOM = ""

# Each in the order of a card.
_DEVICES = (
    *("Light", "Brightness", "Heating", "Cooling", "Setpoint", "ClimateMode", "Locked", "Open", "Cover", "Aperture"),
    *("AlarmState", "VacuumState", "MowerState", "Switch"),
)
_READINGS = ("Temperature", "Humidity", "Presence", "Detection", "Quantity")
_MACHINERY = {  # what a device says of itself, and not of its room
    *("DeviceTemperature", "SignalStrength", "Voltage", "Current", "Frequency", "Battery", "Duration", "Hour"),
    *("Load", "Usage", "Tamper", "LowBattery", "ColorTemperature"),
}


class Item(NamedTuple):
    rank: int
    label: str
    address: str
    port: Port
    lineage: tuple[str, ...]
    unit: str

    @property
    def owner(self) -> str:
        return self.address.partition("/")[0]


@dataclass
class Room:
    devices: list[Item] = field(default_factory=list)
    readings: list[Item] = field(default_factory=list)
    drivers: list[str] = field(default_factory=list)  # the components that command its devices, such as a thermostat
    owners: set[str] = field(default_factory=set)


def rooms_of(outputs: Mapping[str, Port], adverts: Mapping[str, Advert], ontology: Ontology) -> dict[str, Room]:
    rooms: dict[str, Room] = {}
    for address, port in outputs.items():
        name, lineage = port.properties.get("room", NO_ROOM), ontology.lineage(port.type)
        if port.event or variable(name) or port.type == "Quantity" or _MACHINERY.intersection(lineage):
            continue
        is_device = any(type in lineage for type in _DEVICES)
        ranks = [rank for rank, type in enumerate(_DEVICES if is_device else _READINGS) if type in lineage]
        if ranks:
            item = Item(ranks[0], _label(address), address, port, lineage, port.unit(ontology))
            room = rooms.setdefault(name, Room())
            (room.devices if is_device else room.readings).append(item)
            room.owners.add(item.owner)
    for name, advert in sorted(adverts.items()):
        commanded = {port.properties.get("room") for port in advert.functionality.inputs if port.command}
        for room in (rooms[each] for each in commanded if each in rooms):
            room.drivers.append(name)
            room.owners.add(name)
    for room in rooms.values():
        counts = Counter(item.owner for item in (*room.devices, *room.readings))
        for items in (room.devices, room.readings):  # a device that shows one thing needs only its name
            items[:] = [item._replace(label=plain(item.owner)) if counts[item.owner] == 1 else item for item in items]
        room.readings.sort(key=lambda item: (item.rank, item.label))
        # A lamp's brightness goes beside its switch.
        first = {item.owner: item.rank for item in sorted(room.devices, key=lambda item: -item.rank)}
        room.devices.sort(key=lambda item: (first[item.owner], item.owner, item.rank, item.label))
    return {name: rooms[name] for name in sorted(rooms, key=lambda name: (name == NO_ROOM, name.casefold()))}


def _label(address: str) -> str:
    owner, _, key = address.partition("/")
    words = [plain(each).replace("_", " ") for each in key.split("/") if each != "state"]
    return " ".join([plain(owner), *words])
