"""Home Assistant's discovery: one entity to a topic, or a whole device's."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from msgspec.structs import replace

import peis
from peis_devices.mqtt.entities import climate, controls, covers, lights, robots, security, sensors
from peis_devices.mqtt.entities.entity import Entity
from peis_devices.mqtt.entities.options import may_change_commands, spelt_out
from peis_devices.mqtt.features import AnnouncedDevice, MqttFeature
from peis_devices.roster import check_name
from peis_devices.smart_home.classes import is_secret
from peis_devices.smart_home.twins import identity

READERS: dict[str, Callable[[Entity], Iterator[MqttFeature]]] = {
    each.__name__: each
    for each in (
        *(climate.climate, climate.fan, climate.humidifier, climate.water_heater),
        *(controls.button, controls.infrared, controls.notify, controls.number, controls.scene),
        *(controls.select, controls.siren, controls.switch, controls.text),
        *(covers.cover, covers.valve, lights.light, robots.lawn_mower, robots.vacuum),
        *(security.alarm_control_panel, security.lock),
        *(sensors.binary_sensor, sensors.device_automation, sensors.device_tracker),
        *(sensors.event, sensors.sensor, sensors.tag),
    )
} | dict.fromkeys(("date", "time", "datetime"), controls.calendar)

_SHARED = re.compile(r"~|availability.*|payload_(not_)?available|state_topic|command_topic|encoding")
_SKIPPED = ("update", "camera", "image")
_UNREAD = ("device", "origin", "icon", "entity_picture")  # so that a change in them restarts nothing
_MADE_UP = "none"  # in place of a platform, for a device that no announcement describes
_DEVICE = "device abbreviations"


def announcements(
    platform: str, node: str | None, object_id: str, payload: object, blame: Callable[[str], None]
) -> list[AnnouncedDevice]:
    """Return a device, and its child devices. `blame` is told of an entity that is left out of a whole device."""
    config = spelt_out(payload)
    if not config or config.get("migrate_discovery"):
        return []
    device = Entity(spelt_out(config.get("device") or {}, _DEVICE))
    area = device.text("suggested_area")
    if platform != "device":
        if child := device.options.get("child_device"):
            device = Entity(spelt_out(child, _DEVICE))
        if not _identities(device):
            name = device.text("name") or node or Entity(config).text("name") or object_id
            device = Entity({"identifiers": node or object_id, "name": name}, _MADE_UP)
        entity = _entity(platform, node or "", object_id, config, device)
        return [_announced(device, area, [entity], _features(entity))]

    if not (config.keys() & {"components", "child_devices"}):
        raise peis.Invalid('it has no "components"')
    if not _identities(device):
        device = Entity({"identifiers": node or object_id, "name": device.text("name") or node or object_id}, _MADE_UP)
    shared = {key: value for key, value in config.items() if _SHARED.fullmatch(key) or may_change_commands(key)}
    children = [Entity(spelt_out(spelt_out(each, _DEVICE))) for each in Entity(config).items("child_devices")]
    found = []
    for each, components in [(device, config), *((child, child.options) for child in children)]:
        entities, features = [], []
        for key, entry in _components(components).items():
            try:
                if len(options := spelt_out(entry)) > 1:  # a platform alone removes it
                    entities.append(_entity(options.get("platform"), node or object_id, key, shared | options, each))
                    features += _features(entities[-1])
            except peis.Invalid as error:
                blame(f"of its component {key!r:.60} alone, {error}")
        if features or not children:
            found.append(_announced(each, area, entities, features))
    return found


def _components(config: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(components := config.get("components", {}), dict):
        raise peis.Invalid('its "components" are not a JSON object')
    return components


def _identities(device: Entity) -> tuple[str, ...]:
    connections = [each[1] for each in device.items("connections") if isinstance(each, list) and len(each) == 2]
    return tuple(identity(str(each)) for each in [*device.items("identifiers"), *connections] if each)


def _announced(
    device: Entity, area: str | None, entities: list[Entity], features: list[MqttFeature]
) -> AnnouncedDevice:
    if not (identities := _identities(device)):
        raise peis.Invalid('a child device has no "identifiers"')
    name = device.text("name")
    aliases = tuple(filter(None, (_alias(each, device) for each in entities)))
    return AnnouncedDevice(identities, check_name(name) if name else None, tuple(features), area, 2, aliases)


def _alias(entity: Entity, device: Entity) -> str | None:
    """Return what Home Assistant knows an entity by, where that is not its device."""
    if unique := entity.text("unique_id"):
        return unique if device.platform == _MADE_UP else None
    return f"{entity.platform}.{entity.text('name')}"


def _entity(platform: Any, node: str, object_id: str, config: dict[str, Any], device: Entity) -> Entity:
    if not isinstance(platform, str):
        raise peis.Invalid("it has no platform")
    options = {name: value for name, value in config.items() if name not in _UNREAD}
    key = peis.escape(check_name(object_id, "an object id"))
    return Entity(options, platform, key, node, device.payload("name", ""))


def _features(entity: Entity) -> list[MqttFeature]:
    if entity.platform in _SKIPPED or is_secret(entity.key) or entity.options.get("mode") == "password":
        return []
    if entity.platform not in READERS:
        entity.refuse(f"the bridge does not know the platform {entity.platform!r:.40}, and reads it as a sensor")
    availability = entity.availability()
    features = [
        replace(each, origin=entity, availability=availability)
        for each in READERS.get(entity.platform, sensors.sensor)(entity)
        if each.sources or each.is_settable or each.actions
    ]
    option = next(filter(may_change_commands, entity.options), None)
    if option and any(each.is_settable or each.actions for each in features):
        entity.refuse(f"the bridge does not know its option {option!r:.60}")
    return features
