"""Home Assistant's discovery: one entity to a topic, or a whole device's."""

import re
from typing import Any

from msgspec.structs import replace

import peis
from peis_devices.mqtt.entities import platforms
from peis_devices.mqtt.entities.entity import Entity, spelt_out
from peis_devices.mqtt.features import AnnouncedDevice, MqttFeature
from peis_devices.roster import check_name
from peis_devices.smart_home.classes import is_secret
from peis_devices.smart_home.twins import identity

_SHARED = re.compile(r"~|availability.*|payload_(not_)?available|state_topic|command_topic")
_SKIPPED = ("update", "camera", "image")


def announcement(platform: str, node: str | None, object_id: str, payload: object) -> AnnouncedDevice | None:
    config = spelt_out(payload)
    if config.get("migrate_discovery"):
        return None
    if platform == "device":
        if not isinstance(entities := config.get("components"), dict):
            raise peis.Invalid('it has no "components"')
        shared = {key: value for key, value in config.items() if _SHARED.fullmatch(key)}
        entries = {key: entry for key, each in entities.items() if len(entry := spelt_out(each)) > 1}
        features = [f for key, entry in entries.items() for f in _features(entry.get("platform"), key, shared | entry)]
    else:
        features = _features(platform, object_id, config)
    device = Entity(spelt_out(config.get("device") or {}), "")
    connections = [each[1] for each in device.list("connections") if isinstance(each, list) and len(each) == 2]
    if identities := tuple(identity(str(each)) for each in [*device.list("identifiers"), *connections] if each):
        name = device.text("name")
    else:
        identities, name = (
            (node or object_id,),
            device.text("name") or node or Entity(config, "").text("name") or object_id,
        )
    return AnnouncedDevice(
        identities, check_name(name) if name else None, tuple(features), device.text("suggested_area"), 2
    )


def _features(platform: Any, object_id: str, config: dict[str, Any]) -> list[MqttFeature]:
    if not isinstance(platform, str):
        raise peis.Invalid(f'the component "{object_id}" has no platform')
    if platform in _SKIPPED or is_secret(object_id) or config.get("mode") == "password":
        return []
    entity = Entity(config, peis.escape(check_name(object_id, "an object id")))
    expiry = entity.number("expire_after", 0)
    common = {"availability": entity.availability(), "expire_after": expiry if expiry > 0 else None}
    found = platforms.READERS.get(platform, platforms.sensor)(entity)
    return [replace(each, **common) for each in found if each.sources or each.command or each.orders or each.actions]
