"""Judges by the rest of a device whether its temperature, humidity and pressure are those of its room's air."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from peis_devices.smart_home.classes import appliance, fluid, is_air, is_water, snake_case
from peis_devices.smart_home.features import Feature, FeatureT

_OF_AIR = ("Temperature", "Humidity", "Pressure")
_RELAYS = ("Switch", "Light", "Cover")
_WARMING = (*_RELAYS, "Heating", "Setpoint", "ClimateMode")
_COLDEST_WATER = 20  # °C. No room's thermostat has a lowest target as high as this.


def reviewed(feature: FeatureT, siblings: Sequence[FeatureT], label: str, room: str | None) -> FeatureT:
    if not (feature.type in _OF_AIR and feature.in_room) or feature.is_chosen or is_air(feature.title, label):
        return feature
    types = {each.type for each in siblings}
    has_water = any(each.type == "Temperature" and is_water(each.title) for each in siblings)
    if feature.type == "Pressure":
        if "Humidity" in types or not (has_water or fluid(label)):
            return feature
        return replace(feature, type="Quantity", in_room=False, guess="its device holds water or gas")
    word = appliance(label)
    if word and word not in snake_case(room or ""):
        return replace(feature, in_room=False, guess=f'its device\'s name has the word "{word}"')
    if any(_is_water_target(each, feature) for each in siblings):
        return replace(feature, in_room=False, guess="its targets are those of water")
    if types & {"Humidity", "ClimateMode"}:
        return feature
    if has_water:
        return replace(feature, in_room=False, guess="its device also measures the heating's water")
    is_relay = any(each.type in _RELAYS and each.is_settable for each in siblings)
    if is_relay and "Setpoint" not in types and ("Power" in types or "analog" in f"{feature.title} {feature.key}"):
        return replace(feature, type="DeviceTemperature", in_room=False, guess="it is on the board of a relay")
    return feature


def _is_water_target(target: Feature[Any], temperature: Feature[Any]) -> bool:
    entity, _, part = temperature.key.rpartition("/")
    lowest = target.bounds[0]
    if part != "temperature" or target.key != f"{entity}/setpoint" or lowest is None:
        return False
    return lowest >= (_COLDEST_WATER * 1.8 + 32 if target.unit == "°F" else _COLDEST_WATER)


def is_built_in(features: Sequence[Feature[Any]]) -> bool:
    """Tell whether a device's thermometer sits beside something that warms it, as on a radiator's valve."""
    has_thermometer = any(each.type == "Temperature" and each.in_room for each in features)
    return has_thermometer and any(each.type in _WARMING and each.is_settable for each in features)
