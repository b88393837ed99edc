"""What the differential test cannot see of Home Assistant's discovery: whole devices, shared ids, and the log."""

import asyncio
import itertools
import json
import logging

import pytest
from broker import Broker
from differential import TABLE
from lab import eventually, is_value, ports_of, state_is
from peis_devices.mqtt.discovery import Discovery, merged
from peis_devices.mqtt.entities.options import may_change_commands, spelt_out
from peis_devices.mqtt.messages import Message

import peis

BOX = {"dev": {"ids": "box", "name": "box", "sa": "den"}}


def relay(name, **more):
    return {"cmd_t": f"{name}/set", "stat_t": name, **more}


def devices(announcements):
    """Return each device by its name."""
    discovery = Discovery("homeassistant", [], None)
    for topic, config in announcements:
        message = Message(f"homeassistant/{topic}/config", json.dumps(config).encode(), 0, False)
        discovery.store(*discovery.read(message, logging.getLogger("bridge")))
    found = [(topic, each) for topic, group in discovery.announcements.items() for each in group.values()]
    return {each.name: each for each in merged(found).values()}


def topics(device):
    return {each.key: each.sources[0].topic if each.sources else None for each in device.features}


@pytest.mark.parametrize(
    ("announcements", "wanted"),
    [
        ({"switch/a/x": relay("1"), "switch/b/x": relay("2")}, {"x_a": "1", "x_b": "2"}),
        ({"switch/x": relay("1"), "switch/b/x": relay("2")}, {"x": "1", "x_b": "2"}),
        ({"switch/a/x": relay("1"), "fan/a/x": relay("2")}, {"x_switch": "1", "x_fan": "2"}),
        ({"lock/a/x": relay("1"), "switch/b/x": relay("2")}, {"x_locked": "1", "x_switch": "2"}),
        (
            {"switch/a/x": relay("1"), "fan/a/x": relay("2"), "fan/b/x": relay("3")},
            {"x_a_switch": "1", "x_a_fan": "2", "x_b_fan": "3"},
        ),
        (
            {"light/a/x": relay("1", bri_stat_t="2"), "light/b/x": relay("3")},
            {"x_a": "1", "x_a/brightness": "2", "x_b": "3"},
        ),
        (
            {"climate/a/x": {"mode_cmd_t": "set", "mode_stat_t": "1"}, "sensor/a/x": {"stat_t": "2"}},
            {"x/mode": "1", "x_climate": None, "x": "2"},
        ),
        (
            {f"device/{each}": {"cmps": {"x": relay(each, p="switch")}} for each in "ab"},
            {"x_a": "a", "x_b": "b"},
        ),
        (
            {"switch/a/x": relay("1", uniq_id="u"), "device/b": {"cmps": {"x": relay("1", p="switch", uniq_id="u")}}},
            {"x": "1"},
        ),
        (
            {"switch/a/x": relay("1"), "switch/b/x": relay("2"), "switch/a/x_a": relay("3")},
            {"x_a": "3", "x_a_2": "1", "x_b": "2"},
        ),
    ],
)
def test_entities_that_share_an_id_all_have_keys_in_any_order(announcements, wanted):
    for order in itertools.permutations(announcements.items()):
        assert topics(devices((topic, BOX | config) for topic, config in order)["box"]) == wanted


def test_child_devices_are_devices_in_their_parents_area():
    children = [{"ids": ["one"], "name": "socket 1", "cmps": {"a": {"p": "switch", "stat_t": "1"}}}]
    whole = BOX | {"cmd_t": "set", "cmps": {"main": {"p": "switch", "stat_t": "0"}}, "cdevs": children}
    single = relay("2", dev=BOX["dev"] | {"cdev": {"ids": "two", "name": "socket 2"}})
    found = devices([("device/box", whole), ("switch/b", single)])
    assert {name: topics(each) for name, each in found.items()} == {
        "box": {"main": "0"},
        "socket 1": {"a": "1"},
        "socket 2": {"b": "2"},
    }
    assert all(each.area == "den" and each.features[0].is_settable for each in found.values())
    assert devices([("device/box", whole), ("device/box", whole | {"cdevs": []})]).keys() == {"box"}


def test_a_faulty_component_costs_only_itself(caplog):
    components = {"bad": {"p": "switch", "stat_t": "a/#/b"}, "good": relay("1", p="switch")}
    assert topics(devices([("device/box", BOX | {"cmps": components})])["box"]) == {"good": "1"}
    assert ["'bad'" in each for each in caplog.messages] == [True]


def test_an_announcement_counts_as_changed_only_if_it_may_mean_something_else():
    lamp = BOX | relay("1", bri_cmd_t="2", bri_scl=99)
    before = devices([("light/x", lamp)])
    assert devices([("light/x", lamp | {"ic": "mdi:x", "dev": BOX["dev"] | {"sw": "2"}})]) == before
    assert devices([("light/x", lamp | {"bri_scl": 100})]) != before


def test_every_abbreviation_is_spelt_out_and_beats_the_long_form():
    for short, long in json.loads(TABLE.read_text())["abbreviations"].items():
        assert spelt_out({short: 1, long: 2}) == spelt_out({long: 2, short: 1}) == {long: 1}


def test_only_a_new_option_that_sounds_like_commands_is_doubted():
    new = "command_prefix", "invert", "position_inverted", "payload_toggle", "pl_tgl", "tilt_scale", "speed_unit"
    idle = (
        "object_id",
        "color_mode",
        "white_value_scale",
        "speed_command_topic",
        "hold_state_topic",
        "boost_state_topic",
    )
    assert [each for each in (*new, *idle, "command_template") if may_change_commands(each)] == list(new)


async def test_what_the_bridge_cannot_do_is_refused_and_said_once(lab, me):
    broker = Broker(lab)
    doubtful = {
        "new": ("switch", {"command_prefix": "!"}, "command_prefix"),
        "timing": ("light", {"on_cmd_type": "later"}, "on_command_type"),
        "schema": ("light", {"schema": "binary"}, "schema"),
        "range": ("fan", {"spd_rng_min": 0}, "speed_range_min"),
    }
    for key, (platform, options, _) in doubtful.items():
        broker.announce(platform, "box", key, cmd_t="box/set", **options)
    broker.announce("switch", "box", "lacking", cmd_t="box/set", cmd_tpl="{{ area_name(entity_id) }}")
    broker.announce("light", "box", "warm", cmd_t="box/set", clr_temp_cmd_t="box/set", clr_temp_k=True)
    broker.announce("alarm_control_panel", "box", "alarm", cmd_t="box/set", code="2468")
    broker.announce("sensor", "box", "function", val_tpl="{{ device_attr(1, 2) }}")
    broker.announce("sensor", "box", "filter", val_tpl="{{ value | area_id if value }}")
    broker.announce("sensor", "box", "attribute", val_tpl="{{ this.attributes.rssi | default(0) }}")
    broker.announce("toaster", "box", "toast", cmd_t="box/set")
    up = await asyncio.to_thread(broker.up)
    await state_is(me, "box")
    for key, (_, _, cause) in doubtful.items():
        broker.send(f"box/{key}", "ON")
        await is_value(me, f"box/{key}", True)
        for command in (me.set(f"box/{key}", False), me.call(f"box/{key}/turn_on")):
            with pytest.raises(peis.Refused, match=cause):
                await command
    for command, cause in [
        (me.set("box/lacking", True), "area_name"),
        (me.set("box/warm/color_temp", 2700), "1000"),
        (me.set("box/alarm", "disarmed"), "needs a `code`"),
        (me.call("box/alarm/disarm", {"code": 1357}), "the code is wrong"),
    ]:
        with pytest.raises(peis.Refused, match=cause):
            await command
    assert not broker.got("box/set")
    await me.call("box/alarm/disarm", {"code": 2468})
    assert broker.got("box/set") == ["DISARM"]

    for key in ("function", "filter", "attribute", "toast"):
        broker.send(f"box/{key}", "1")
    await is_value(me, "box/toast", 1)
    await eventually(lambda: "rssi" in up.output())
    for said in ("device_attr()", "area_id", "rssi", "'toaster'", *(f"{key} takes no commands" for key in doubtful)):
        assert up.output().count(said) == 1
    assert "2468" not in up.output() + repr(await ports_of(me, "box")) + repr(await me.call("box/@describe"))
