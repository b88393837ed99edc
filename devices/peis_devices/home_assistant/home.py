"""Puts entities together into devices with rooms, by Home Assistant's registries."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from peis_devices.home_assistant import domains
from peis_devices.home_assistant.connection import Connection
from peis_devices.home_assistant.entity import Entity
from peis_devices.home_assistant.features import EntityFeature
from peis_devices.home_assistant.states import State
from peis_devices.roster import NAME_LENGTH
from peis_devices.smart_home import twins
from peis_devices.smart_home.classes import is_secret
from peis_devices.smart_home.features import Announced
from peis_devices.smart_home.platforms import Hints

# Their readings are another sensor's, and stay as they were when that sensor is lost.
_CONTROLLERS = ("generic_thermostat", "generic_hygrostat")
_DERIVED = ("group", "min_max", "filter", "statistics", "compensation")
_MEMBERS = frozenset({"entity_id", "group_entities", "is_hue_group"})


class Area(Struct):
    area_id: str
    name: str
    temperature_entity_id: str | None = None
    humidity_entity_id: str | None = None


class DeviceEntry(Struct):
    id: str
    name: Any = None
    name_by_user: str | None = None
    area_id: str | None = None
    parent_device_id: str | None = None
    identifiers: list[Any] = []
    connections: list[Any] = []


class EntityEntry(Struct):
    entity_id: str
    id: str | None = None  # it stays when the entity's id is changed
    device_id: str | None = None
    area_id: str | None = None
    entity_category: str | None = None
    name: str | None = None
    original_name: Any = None
    unique_id: Any = None
    options: dict[str, Any] = {}


class Source(Struct):
    domain: str  # of the integration that provides an entity


class Config(Struct):
    state: str
    unit_system: dict[str, str]


class Home:
    """What Home Assistant knows of its entities, beside their states."""

    def __init__(
        self,
        config: Config,
        areas: list[Area],
        devices: list[DeviceEntry],
        entities: list[EntityEntry],
        sources: dict[str, Source],
    ) -> None:
        self._degrees = config.unit_system.get("temperature", "°C")
        self._areas: dict[str | None, str] = {each.area_id: each.name[:NAME_LENGTH] for each in areas}
        self._chosen = {sensor for each in areas for sensor in (each.temperature_entity_id, each.humidity_entity_id)}
        self._devices: dict[str | None, DeviceEntry] = {each.id: each for each in devices}
        self._entities = {each.entity_id: each for each in entities}
        self._integrations = {entity: source.domain for entity, source in sources.items()}
        self._wrapped = {each.options.get("switch_as_x", {}).get("entity_id") for each in entities}

    def announced(
        self, states: Mapping[str, State], is_wanted: Callable[[Mapping[str, str]], bool]
    ) -> dict[str, Announced[EntityFeature]]:
        """Return the devices by their identities. `is_wanted` gets the names of an entity and its device."""
        groups = defaultdict(list)
        for entity in sorted(states, key=lambda each: (each.partition(".")[0] not in domains.DOMAINS, each)):
            device = self._devices.get(self._entry(entity).device_id)
            groups[device.id if device else entity].append(entity)
        found = {}
        for identity, entities in groups.items():
            device = self._devices.get(identity) or DeviceEntry(identity)
            parent = self._devices.get(device.parent_device_id) or device
            title = states[entities[0]].description.get("friendly_name") or entities[0].partition(".")[2]
            name = str(device.name_by_user or device.name or title)[:NAME_LENGTH]
            lasting = {each: self._entry(each).id or each for each in entities}
            owner = {name: lasting.get(identity, identity)}
            wanted = [each for each in entities if is_wanted({each: lasting[each]} | owner)]
            if features := tuple(f for each in wanted for f in self._features(each, states[each], name)):
                aliases = {*_addresses(device), *_addresses(parent), *self._aliases(entities[0], name)}
                area = self._areas.get(device.area_id or parent.area_id)
                found[identity] = Announced((identity,), name, features, area, aliases=tuple(sorted(aliases)))
        return found

    def _entry(self, entity: str) -> EntityEntry:
        return self._entities.get(entity) or EntityEntry(entity)

    def _aliases(self, entity: str, name: str) -> list[str]:
        """Return what the MQTT bridge knows an entity with no device by."""
        entry = self._entry(entity)
        if entry.device_id or self._integrations.get(entity) != "mqtt":
            return []
        return [str(entry.unique_id or f"{entity.partition('.')[0]}.{name}")]

    def _features(self, entity: str, state: State, device_name: str) -> Iterator[EntityFeature]:
        entry, description, domain = self._entry(entity), state.description, entity.partition(".")[0]
        # A device's own name is weaker evidence than an entity's: an outdoor sensor does measure the garden.
        title = str(entry.name or entry.original_name or "") if entry.device_id else ""
        words = re.sub(r"\W+", "_", title or device_name).lower()
        if description.get("is_secret") or (is_secret(words) and domain in ("sensor", "text", "input_text", "number")):
            return
        told = (description.get(name) for name in ("device_class", "unit_of_measurement", "state_class"))
        device_class, unit, state_class = (str(each) if each else None for each in told)
        own = words if title else ""
        hints = Hints(
            own, title or _without_outdoors(device_name), device_class, unit, state_class, entry.entity_category
        )
        integration = self._integrations.get(entity)
        read = domains.DOMAINS.get(domain, domains.other)
        for each in read(Entity(entity, hints, description, self._degrees)):
            if integration in _CONTROLLERS and each.type in ("Temperature", "Humidity"):
                continue
            each = replace(each, area=self._areas.get(entry.area_id), is_second=entity in self._wrapped)
            if entity in self._chosen and each.type in ("Temperature", "DeviceTemperature", "Humidity"):
                each = replace(each, type=each.type.removeprefix("Device"), in_room=True, guess="", is_chosen=True)
            elif each.is_read and (each.is_second or integration in _DERIVED or _MEMBERS & description.keys()):
                each = replace(each, in_room=False, guess="it stands for other entities")
            yield each


def _without_outdoors(name: str) -> str:
    return re.sub("(?i)outdoor|outside", "", name)


def _addresses(device: DeviceEntry) -> list[str]:
    pairs = [each for each in (*device.identifiers, *device.connections) if isinstance(each, list) and len(each) == 2]
    return [
        twins.identity(str(value)) for kind, value in pairs if kind == "mqtt" or [kind, value] in device.connections
    ]


async def read_config(connection: Connection) -> Config:
    return msgspec.json.decode(await connection.ask("get_config"), type=Config)


async def read_home(connection: Connection, config: Config) -> Home:
    async def listed(registry: str, entry: type) -> Any:
        return msgspec.json.decode(await connection.ask(f"config/{registry}_registry/list"), type=list[entry])  # type: ignore[valid-type]

    areas, devices = await listed("area", Area), await listed("device", DeviceEntry)
    entities = await listed("entity", EntityEntry)
    sources = msgspec.json.decode(await connection.ask("entity/source"), type=dict[str, Source])
    return Home(config, areas, devices, entities, sources)
