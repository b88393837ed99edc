"""Both bridges give an entity that can do everything the same types, verbs and arguments."""

import inspect

import pytest
from peis_devices.home_assistant import domains
from peis_devices.home_assistant.entity import Entity
from peis_devices.mqtt import entities
from peis_devices.mqtt.features import Plan
from peis_devices.smart_home.platforms import PLATFORMS, Hints

LISTS = "options effect_list hvac_modes fan_modes preset_modes swing_modes swing_horizontal_modes available_modes"
ABLE = {
    **{name: ["a", "b"] for name in (*LISTS.split(), "operation_list", "fan_speed_list")},
    **dict.fromkeys(("current_temperature", "current_humidity", "hvac_action", "action", "battery_level"), True),
    "supported_features": 2**20 - 1,
    "supported_color_modes": ["color_temp", "hs", "white"],
}
# Home Assistant converts between the ways to write a colour, and cleans by its own areas and not by a robot's segments.
MQTT_ALONE = {"light": {"rgb", "rgbw", "rgbww", "hs", "xy"}, "vacuum": {"clean_segments"}}


@pytest.mark.parametrize("platform", sorted(PLATFORMS.keys() & domains.DOMAINS.keys()))
def test_home_assistant_s_bridge_has_every_part_and_verb_of_a_platform(platform):
    features = list(domains.DOMAINS[platform](Entity(f"{platform}.e", Hints("e"), ABLE, "°C")))
    parts, lacking = PLATFORMS[platform], MQTT_ALONE.get(platform, set())
    types = {name: part.type for name, part in parts.items() if name not in lacking}
    assert {each.key.partition("/")[2]: each.type for each in features} == types
    assert features[0].actions.keys() == parts[""].verbs.keys() - lacking


@pytest.mark.parametrize(
    ("platform", "config"),
    [
        ("light", {"schema": "json"}),
        ("siren", {}),
        ("notify", {}),
        ("vacuum", {"supported_features": ["send_command"], "send_command_topic": "send"}),
    ],
)
def test_a_verb_takes_the_same_arguments_by_both(platform, config):
    [device] = entities.announcements(platform, None, "e", {"command_topic": "set"} | config, pytest.fail)
    plans = {verb: each for verb, each in device.features[0].actions.items() if isinstance(each, Plan)}
    services = next(domains.DOMAINS[platform](Entity(f"{platform}.e", Hints("e"), ABLE, "°C"))).actions
    assert plans
    for verb, plan in plans.items():
        _, *parameters = inspect.signature(plan.make).parameters.values()
        assert list(inspect.signature(services[verb].takes).parameters.values()) == parameters
