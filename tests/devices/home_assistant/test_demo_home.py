"""Home Assistant's own demo home, with one of each helper, judged by what Home Assistant then shows."""

import asyncio

import pytest
from home_assistant import HomeAssistant
from lab import eventually, is_value, ports_of, until

import peis

HELPERS = {
    "input_boolean": {"guest": {}},
    "input_number": {"level": {"min": 0, "max": 10}},
    "input_select": {"season": {"options": ["winter", "summer"]}},
    "input_text": {"note": {}},
    "input_button": {"bell": {}},
    "input_datetime": {"waking": {"has_time": True}},
    "counter": {"visits": {}},
    "timer": {"eggs": {"duration": "00:05:00"}},
    "scene": [{"name": "party", "entities": {"input_boolean.guest": "on"}}],
    "script": {"count": {"sequence": [{"action": "counter.increment", "target": {"entity_id": "counter.visits"}}]}},
}
TYPES = {
    **dict.fromkeys(("switch", "input_boolean", "fan", "humidifier"), "Switch"),
    **dict.fromkeys(("cover", "valve"), "Cover"),
    **dict.fromkeys(("number", "input_number", "counter"), "Quantity"),
    **dict.fromkeys(("select", "input_select", "text", "input_text", "date", "time", "datetime", "timer"), "Text"),
    "light": "Light",
    "lock": "Locked",
    "siren": "Siren",
    "vacuum": "VacuumState",
    "event": "Button",
    "lawn_mower": "MowerState",
    "alarm_control_panel": "AlarmState",
    "input_datetime": "Text",
}
# The attribute in which Home Assistant shows each part, where it has another name.
ATTRIBUTES = {
    "position": "current_position",
    "tilt": "current_tilt_position",
    "oscillation": "oscillating",
    "setpoint": "temperature",
    "setpoint_low": "target_temp_low",
    "setpoint_high": "target_temp_high",
    "target_humidity": "humidity",
}
TEXTS = {
    "date": "2031-02-03",
    "time": "07:30:00",
    "datetime": "2031-02-03T07:30:00+00:00",
    "input_datetime": "07:30:00",
}


@pytest.fixture
def hass(lab):
    return HomeAssistant(lab, demo=None, **HELPERS)


async def owners(me):
    """Return the device of each entity, by its outputs and its actions."""
    found = {}
    for t in await me.find("*/@functionality"):
        if t.value.get("parent"):
            described = await me.call(f"{t.owner}/@describe")
            keys = [*await ports_of(me, t.owner), *described["actions"]]
            found |= {key.partition("/")[0]: t.owner for key in keys if "." in key}
    return found


def another(key, schema, now):
    """Choose a value that a key does not have, and that a simulated blind reaches soon."""
    domain, part = key.partition(".")[0], key.partition("/")[2]
    if part == "color":
        return {"r": 0, "g": 255, "b": 0}
    if "enum" in schema:
        return next(each for each in schema["enum"] if each != now)
    if schema["type"] == "boolean":
        return not now
    if schema["type"] == "string":
        return TEXTS.get(domain, "abc")
    low, high = schema.get("minimum", 0), schema.get("maximum", 100)
    if part in ("position", "tilt"):
        return now - 10
    if part.startswith("setpoint"):
        return round(now) + 1
    return {"percentage": 100, "brightness": 40, "white": 60, "color_temp": 250, "target_humidity": 45}.get(
        part, (low + high) // 2 + 1
    )


def shown(hass, key):
    entity, _, part = key.partition("/")
    state = hass.http("GET", f"/api/states/{entity}")
    attributes = state["attributes"]
    match part:
        case "brightness" | "white":
            return round(attributes["brightness"] / 2.55)
        case "color_temp":
            return round(1e6 / attributes["color_temp_kelvin"])
        case "color":
            return dict(zip("rgb", attributes["rgb_color"], strict=True))
        case "mode" if not entity.startswith("humidifier."):
            return state["state"]
        case "":
            word = state["state"]
            is_number = entity.startswith(("number.", "input_number.", "counter."))
            return (
                float(word)
                if is_number
                else {"on": True, "locked": True, "off": False, "unlocked": False}.get(word, word)
            )
    return attributes[ATTRIBUTES.get(part, part)]


async def test_every_entity_is_typed_and_obeys(hass, me):
    up = await asyncio.to_thread(hass.bridge)
    owner = await owners(me)
    entities = {each["entity_id"] for each in hass.ask("get_states")}
    left_out = {entity.partition(".")[0] for entity in entities - owner.keys() - {"text.password"}}
    assert left_out <= {"camera", "conversation", "geo_location", "image", "stt", "tts", "update"}
    assert "text.password" not in owner

    ports = {key: port for name in set(owner.values()) for key, port in (await ports_of(me, name)).items()}
    for entity in owner:
        domain = entity.partition(".")[0]
        if domain in TYPES:
            assert ports[entity]["type"] == TYPES[domain], entity
        elif domain == "climate":
            assert ports[f"{entity}/mode"]["type"] == "ClimateMode"
    for key, type, value in [
        ("sensor.outside_temperature", "Temperature", 15.6),
        ("sensor.outside_humidity", "Humidity", 54),
        ("sensor.carbon_dioxide", "CarbonDioxide", 54),
        ("sensor.power_consumption", "Power", 100),
        ("binary_sensor.basement_floor_wet", "Leak", False),
        ("binary_sensor.movement_backyard", "Motion", True),
        ("climate.heatpump/temperature", "Temperature", 25),
        ("light.ceiling_lights/color_temp", "ColorTemperature", 380),
    ]:
        assert ports[key]["type"] == type
        await is_value(me, f"{owner[key.partition('/')[0]]}/{key}", value)

    done = []

    async def set_all(entity):
        name = owner[entity]
        writable = (await me.call(f"{name}/@describe"))["writable"]
        keys = sorted((key for key in writable if key.partition("/")[0] == entity), reverse=True)
        for key in (each for each in keys if each not in no_range):
            now = next((t.value for t in await me.find(f"{name}/{key}")), None)
            value = another(key, writable[key], now)
            await me.set(f"{name}/{key}", value, timeout=60)
            assert await asyncio.to_thread(shown, hass, key) == value, key
            done.append(key)

    no_range = ("climate.hvac/setpoint_low", "climate.hvac/setpoint_high")  # while it cools
    with pytest.raises(peis.Refused, match="no range"):
        await me.set(f"Hvac/{no_range[0]}", 20)
    special = {"lock.poorly_installed_door", "alarm_control_panel.security"}
    await asyncio.gather(*map(set_all, owner.keys() - special))
    passive = ("cover.pergola_roof",)  # it only tilts
    for entity in owner.keys() - special:
        if TYPES.get(entity.partition(".")[0]) in ("Switch", "Light", "Cover", "Locked", "Quantity", "Siren"):
            assert entity in done or entity in passive
    assert len(done) > 100

    with pytest.raises(peis.Refused, match="jammed"):
        await me.set("Poorly Installed Door/lock.poorly_installed_door", True)
    with pytest.raises(peis.Refused, match="code") as wrong:
        await me.call("Security/arm_away", {"code": "987654"})
    assert "987654" not in str(wrong.value)
    for name, verb, entity, state in [
        ("Demo vacuum 0 ground floor", "start", "vacuum.demo_vacuum_0_ground_floor", "cleaning"),
        ("Demo vacuum 0 ground floor", "pause", "vacuum.demo_vacuum_0_ground_floor", "paused"),
        ("My Lawn Mower", "start_mowing", "lawn_mower.my_lawn_mower", "mowing"),
        ("My Lawn Mower", "stop", "lawn_mower.my_lawn_mower", "idle"),
        ("HeatPump", "turn_off", "climate.heatpump", "off"),
        ("eggs", "start", "timer.eggs", "active"),
        ("guest", "turn_off", "input_boolean.guest", "off"),
        ("party", "scene.party", "input_boolean.guest", "on"),
        ("visits", "reset", "counter.visits", "0"),
    ]:
        await me.call(f"{name}/{verb}")
        assert hass.state(entity) == state
    await me.call("count/turn_on")
    await eventually(lambda: hass.state("counter.visits") == "1")
    await asyncio.gather(
        me.call("Security/arm_away", {"code": "1234"}, timeout=30),
        me.call("Living Room Window/open_tilt", timeout=30),
        me.call("Pergola Roof/close_tilt", timeout=30),
    )
    assert [shown(hass, f"cover.{each}/tilt") for each in ("living_room_window", "pergola_roof")] == [100, 0]
    assert hass.state("alarm_control_panel.security") == "armed_away"

    await me.call("Pergola Roof/stop_tilt")
    await me.call("Bed Light/turn_on", {"transition": 0.1})
    assert hass.state("light.bed_light") == "on"
    await me.set("Office RGBW Lights/light.office_rgbw_lights/color", {"r": 1, "g": 2, "b": 3, "w": 4})
    assert hass.http("GET", "/api/states/light.office_rgbw_lights")["attributes"]["rgbw_color"] == [1, 2, 3, 4]
    siren = f"{owner['siren.siren_with_all_features']}/turn_on"
    with pytest.raises(peis.Refused, match="tone"):
        await me.call(siren, {"tone": "lullaby"})
    await me.call(siren, {"tone": "fire", "duration": 1, "volume_level": 0.5})
    assert hass.state("siren.siren_with_all_features") == "on"
    await me.call("Demo vacuum 0 ground floor/send_command", {"command": "dance", "params": {"steps": 2}})
    notifier = next(each for each in owner if each.startswith("notify."))
    await me.call(f"{owner[notifier]}/send_message", "hello")
    assert hass.state(notifier) != "unknown"

    async with me.subscribe("Push/event.push_button_press") as presses:
        await until(me, "Push/@emits/event.push_button_press")
        await me.call("Push/button.push")
        assert (await anext(presses)).value == "pressed"
    assert "warning" not in up.output()
