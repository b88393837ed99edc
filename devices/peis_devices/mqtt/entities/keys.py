"""Keys for entities that share an object id. None of them keeps it: a key may go, but never changes its meaning."""

import itertools
from collections import defaultdict

from msgspec.structs import replace

import peis
from peis_devices.mqtt.entities.entity import Entity
from peis_devices.mqtt.features import MqttFeature

_ONLY_PARTS = ("climate", "water_heater")  # their own key holds nothing but verbs


def told_apart(features: list[MqttFeature]) -> list[MqttFeature]:
    """Take the features of one device's entities."""
    sharing: dict[str, list[MqttFeature]] = defaultdict(list)
    for each in features:
        if not any(_entity(each).is_same(_entity(other)) for other in sharing[each.key]):
            sharing[each.key].append(each)
    words = {id(each.origin): found for group in sharing.values() for each in group if (found := _words(each, group))}
    apart: dict[str, MqttFeature] = {}
    named = [(_key(each, group, words), each) for group in sharing.values() for each in group]
    for key, each in sorted(named, key=lambda pair: pair[0] != pair[1].key):  # those that keep their keys choose first
        numbered = (f"{key}_{number}" for number in itertools.count(2))
        free = next(name for name in itertools.chain([key], numbered) if name not in apart)
        apart[free] = replace(each, key=free)
    return list(apart.values())


def _entity(feature: MqttFeature) -> Entity:
    assert feature.origin
    return feature.origin


def _holds_only_verbs(feature: MqttFeature) -> bool:
    return _entity(feature).platform in _ONLY_PARTS and not feature.part


def _words(feature: MqttFeature, sharing: list[MqttFeature]) -> list[str]:
    """Return what tells its entity from others that have its key and its type. All of the entity's parts get that."""
    mine = _entity(feature)
    alike = [_entity(each) for each in sharing if each.type == feature.type and _is_rival(feature, each)]
    node = [mine.node] if mine.node and any(each.node != mine.node for each in alike) else []
    return node + ([mine.platform] if any(each.platform != mine.platform for each in alike) else [])


def _is_rival(one: MqttFeature, other: MqttFeature) -> bool:
    """A thermostat's verbs are no reason to rename a sensor."""
    return other is not one and _holds_only_verbs(one) == _holds_only_verbs(other)


def _key(feature: MqttFeature, sharing: list[MqttFeature], words: dict[int, list[str]]) -> str:
    entity, slash, part = feature.key.partition("/")
    if found := words.get(id(feature.origin)):
        return "_".join([entity, *map(peis.escape, found)]) + slash + part
    if _holds_only_verbs(feature) and not all(map(_holds_only_verbs, sharing)):
        return f"{entity}_{_entity(feature).platform}"
    if any(_is_rival(feature, each) and each.type != feature.type for each in sharing):
        return f"{feature.key}_{feature.type.lower()}"
    return feature.key
