"""What each platform hears and is told, in sections. A script is the same whatever the entity's options are.

A step is `("hear", topic option, payload)`, `("set", part, value)`, `("call", verb, arguments)` or
`("fade", topic option, payload)`, which hears and then waits. Values are as peis takes them.
"""

import json

FADE = 1.5  # seconds, where timed options are 1


def mine(*options):
    """Return the payloads that cases give to options such as `payload_on`."""
    return [f"my {each}" for each in options]


def hear(topic, *payloads):
    """The first two come again inside JSON, for an entity that has a template. Then come some that mean nothing."""
    texts = [each if isinstance(each, str | bytes) else json.dumps(each) for each in payloads]
    wrapped = [json.dumps({"v": each}) for each in texts[:2]]
    odd = ["", '{"w": 1}', "nonsense", texts[1].swapcase(), "None", texts[0]]
    return [("hear", topic, each) for each in (*texts, *wrapped, *odd)]


def sets(part, *values):
    return [("set", part, each) for each in values]


def calls(*verbs, **arguments):
    return [("call", each, arguments) for each in verbs]


def part(name, prefix, heard, told):
    return {name: hear(f"{prefix}_state_topic", *heard) + sets(name, *told)}


_POWER = hear("state_topic", "ON", "OFF", "M", "m", "True", *mine("payload_on", "payload_off", "state_on", "state_off"))
_SWITCHED = {"state": _POWER, "power": calls("turn_on", "turn_off") + sets("", True, False)}
_PERCENTS = 0, 1, 10, 33, 34, 40, 50, 75, 99.5, 100
_LEVELS = "128", "1", "255", "40", "0", "99", "300"
_DIMS = sets("brightness", 100, 40, 1, 0.1, 0, 50) + calls("turn_on")
_WARM = sets("color_temp", 370, 153, 250)
_ON = [("hear", "state_topic", each) for each in ("ON", *mine("payload_on"))]
_MOVES = "open", "opening", "stopped", "closing", "stopped", "closed", "stopped"
_MY_MOVES = mine("state_open", "state_opening", "state_closing", "state_closed", "state_stopped")
_PLACES = "37", "0", "100", "1", "128", "255", "-5", "20.6"
_DEGREES = "21", "19.54", "70", "-3", "unknown"
_SETPOINTS = 20, 21.5, 6, 8, 34, 36, 45, 59, 61


def _json_light(**fields):
    return "hear", "state_topic", json.dumps({"state": "ON", **fields})


def _colour(mode, heard, told):
    steps = [*_ON, ("hear", "color_mode_state_topic", mode), *hear(f"{mode}_state_topic", *heard)]
    return {mode: steps + sets(mode, *told) + sets("brightness", 40) + sets(mode, told[0])}


_HEATING = {
    **part("setpoint", "temperature", _DEGREES, _SETPOINTS),
    "temperature": hear("current_temperature_topic", *_DEGREES),
    "power": calls("turn_on", "turn_off"),
}
_HUMID = {
    **part(
        "target_humidity",
        "target_humidity",
        ["45", "60.4", "15", "95", *mine("payload_reset_humidity")],
        [50, 45.5, 10, 35, 90, 100],
    ),
    "humidity": hear("current_humidity_topic", "45", "60.4", "101", *mine("payload_reset_humidity")),
    "action": _ON + hear("action_topic", "drying", "idle", "heating", "humidifying", "off"),
}
_ARMING = "disarm", "arm_home", "arm_away", "arm_night", "arm_vacation", "arm_custom_bypass", "trigger"
_LOCK_STATES = "locked", "unlocked", "jammed", "locking", "unlocking", "open", "opening"
_SIGNALS = {"timings": [9000, -4500], "modulation": 38000}, {"timings": [1]}, {"timings": []}

SCRIPTS = {
    "alarm_control_panel": {
        "state": hear("state_topic", "armed_away", "disarmed", "triggered", "pending", "armed_custom_bypass", "arming"),
        "no code": calls(*_ARMING) + sets("", "armed_home", "disarmed"),
        "code": calls(*_ARMING, code="1234") + calls("disarm", "arm_away", "trigger", code="9"),
    },
    "binary_sensor": {"state": _POWER, "time": [("fade", "state_topic", "ON")]},
    "button": {"press": calls("", "press")},
    "climate": {
        **part("mode", "mode", ["heat", "off", "heat_cool", "dry"], ["heat", "off", "heat_cool", "dry"]),
        **_HEATING,
        **part("setpoint_low", "temperature_low", ["18", "17.5"], [18]),
        **part("setpoint_high", "temperature_high", ["25", "26.5"], [25]),
        **part("fan_mode", "fan_mode", ["high", "auto", "a"], ["high", "a"]),
        **part("preset_mode", "preset_mode", ["a", "b", "none"], ["a", "none", "c"]),
        **part("swing_mode", "swing_mode", ["on", "off", "a"], ["on", "a"]),
        **part("swing_horizontal_mode", "swing_horizontal_mode", ["on", "off", "a"], ["on", "a"]),
        **_HUMID,
    },
    "cover": {
        "state": hear("state_topic", *_MOVES, *_MY_MOVES),
        "position": [
            *hear("position_topic", *_PLACES, {"position": 20, "tilt_position": 30}, {"tilt_position": 9}, "0"),
            *(
                ("hear", topic, each)
                for topic, each in (("position_topic", "0"), ("position_topic", '{"v": 0}'), ("state_topic", "stopped"))
            ),
            *sets("position", *_PERCENTS),
        ],
        "verbs": calls("open", "close", "stop") + sets("", "open", "closed", "stopped"),
        "tilt": hear("tilt_status_topic", *_PLACES)
        + sets("tilt", 0, 33, 50, 100)
        + calls("open_tilt", "close_tilt", "stop_tilt"),
    },
    "date": {
        "value": hear("state_topic", "2026-03-04", "5 June 2025", "2026-03-04T23:00:00Z")
        + sets("", "2026-12-31", "soon")
    },
    "datetime": {
        "value": hear("state_topic", "2026-03-04T10:00:00+02:00", "2026-07-04 10:00", "2026-03-04T23:00:00Z")
        + sets("", "2026-12-31T10:30:00+00:00", "2026-12-31T10:30:00+02:00", "soon")
    },
    "device_automation": {
        "press": hear("topic", "single", "double", *mine("payload"), json.dumps({"v": "my payload"}))
    },
    "device_tracker": {
        "state": hear(
            "state_topic",
            "home",
            "not_home",
            "work",
            {"v": "work"},
            *mine("payload_home", "payload_not_home", "payload_reset"),
        ),
        "location": hear(
            "json_attributes_topic", {"latitude": 59.3, "longitude": 15.2}, {"latitude": 1, "longitude": 2}
        ),
    },
    "event": {
        "press": hear("state_topic", {"event_type": "a"}, {"event_type": "b", "x": 1}, {"event_type": "c"}, "a", {})
    },
    "fan": {
        **_SWITCHED,
        **part(
            "percentage",
            "percentage",
            ["2", "3", "1", "0", "50", "100", "255", "2.5", *mine("payload_reset_percentage")],
            _PERCENTS,
        ),
        **part("preset_mode", "preset_mode", ["a", "b", *mine("payload_reset_preset_mode")], ["a", "c"]),
        **part(
            "oscillation",
            "oscillation",
            ["oscillate_on", "oscillate_off", *mine("payload_oscillation_on", "payload_oscillation_off")],
            [True, False],
        ),
        "echo": [*sets("percentage", 40), ("hear", "percentage_state_topic", "2")],
        **part("direction", "direction", ["forward", "reverse"], ["reverse"]),
    },
    "humidifier": {**_SWITCHED, **_HUMID, **part("mode", "mode", ["a", "b", *mine("payload_reset_mode")], ["a", "c"])},
    "infrared emitter": {"send": calls("", timings=[9000, -4500], modulation=36000, repeat_count=1)},
    "infrared receiver": {"signal": hear("state_topic", *_SIGNALS)},
    "lawn_mower": {
        "state": hear("activity_state_topic", "mowing", "docked", "none", "error", "paused", "returning", "idle"),
        "verbs": calls("start_mowing", "pause", "dock", "stop"),
    },
    "light basic": {
        **_SWITCHED,
        "brightness": [
            *_ON,
            ("hear", "color_mode_state_topic", "rgb"),
            *hear("brightness_state_topic", *_LEVELS),
            *_DIMS,
        ],
        "color_temp": [
            *_ON,
            *(("hear", "color_mode_state_topic", each) for each in ("color_temp", '{"v": "color_temp"}')),
            *hear("color_temp_state_topic", "370", "2500"),
            *_WARM,
        ],
        **_colour("rgb", ["255,0,9", "100, 50, 0", "0,0,0"], ["255,0,9", "10,20,30", "256,0,0", "1,2"]),
        **_colour("rgbw", ["255,0,9,4", "100,50,0,200"], ["255,0,9,4"]),
        **_colour("rgbww", ["255,0,9,4,5", "100,50,0,20,200"], ["255,0,9,4,5"]),
        **_colour("hs", ["30,50", "200.5,1"], ["30,50", "400,1"]),
        **_colour("xy", ["0.3,0.4", "0.1,0.2"], ["0.3,0.4"]),
        "effect": [
            *_ON,
            *(("hear", "color_mode_state_topic", each) for each in ("rgb", '{"v": "rgb"}')),
            *hear("effect_state_topic", "a", "b"),
            *sets("effect", "a"),
        ],
        "white": sets("white", 100, 40, 1, 0),
    },
    "light json": {
        "state": hear("state_topic", {"state": "ON"}, {"state": "OFF"}, {"state": None}, {"brightness": 3}, "ON"),
        "power": _SWITCHED["power"]
        + calls("turn_on", "turn_off", transition=2.5)
        + calls("turn_on", "turn_off", flash="short")
        + calls("turn_on", flash="long"),
        "brightness": [
            _json_light(color_mode="white"),
            *(_json_light(brightness=int(each)) for each in _LEVELS),
            *_DIMS,
        ],
        "color_temp": [
            *(_json_light(color_mode="color_temp", color_temp=each) for each in (370, 2500)),
            _json_light(color_temp=200),
            *_WARM,
        ],
        "color": [
            *(
                step
                for mode, colour in {
                    "rgb": {"r": 255, "g": 0, "b": 9},
                    "rgbw": {"r": 255, "g": 0, "b": 9, "w": 4},
                    "rgbww": {"r": 255, "g": 0, "b": 9, "c": 4, "w": 5},
                    "hs": {"h": 30, "s": 50},
                    "xy": {"x": 0.3, "y": 0.4},
                }.items()
                for step in (_json_light(color_mode=mode, color=colour | {"hue": 1}), ("set", "color", colour))
            ),
            _json_light(color_mode="xy", color={"x": 0.1}),
            _json_light(color={"x": 0.1, "y": 0.1}),
        ],
        "effect": [_json_light(effect="a"), _json_light(effect=None), *sets("effect", "a")],
        "white": sets("white", 100, 40, 1, 0),
    },
    "light template": {
        "state": hear("state_topic", "on", "off", {"state": "on"}, {"state": "off"}),
        "power": _SWITCHED["power"] + calls("turn_on", "turn_off", transition=2.5) + calls("turn_on", flash="short"),
        "brightness": [
            *(
                ("hear", "state_topic", json.dumps({"state": "on", "color_temp": 300, "brightness": int(each)}))
                for each in _LEVELS[:-1]
            ),
            *_DIMS,
        ],
        "color_temp": [
            *(("hear", "state_topic", json.dumps({"state": "on", "color_temp": each})) for each in (370, 2500)),
            *_WARM,
        ],
        "rgb": [
            *(
                ("hear", "state_topic", json.dumps({"state": "on", "red": r, "green": 50, "blue": 0}))
                for r in (255, 100)
            ),
            *sets("rgb", "255,0,9", "10,20,30"),
        ],
        "effect": [
            *(("hear", "state_topic", json.dumps({"state": "on", "effect": each})) for each in "ac"),
            *sets("effect", "a"),
        ],
    },
    "lock": {
        "state": hear(
            "state_topic",
            *(step for each in _LOCK_STATES for step in ("LOCKED", each.upper(), *mine(f"state_{each}"))),
            *mine("payload_reset"),
        )
        + hear("state_topic", "UNLOCKED", "LOCKED"),
        "verbs": calls("lock", "unlock", "open")
        + sets("", True, False)
        + calls("unlock", "open", code="1234")
        + calls("lock", code="x"),
    },
    "notify": {"send": calls("", "send_message", message="Grüß dich")},
    "number": {
        "value": hear("state_topic", "5", "20.5", "-3", "150", "1e1", *mine("payload_reset"))
        + sets("", 5, 20.5, 0.001, -3, 150)
    },
    "scene": {"activate": calls("", "turn_on")},
    "select": {"value": hear("state_topic", "a", "b", "c", "none") + sets("", "b", "c", "A")},
    "sensor": {
        "state": hear(
            "state_topic",
            "21.5",
            "a",
            "7",
            "007",
            "unknown",
            "2026-03-04T10:00:00+02:00",
            "2026-03-04",
            {"v": 4},
            {"v": None},
            {"v": "2026-03-04T10:00:00Z"},
            "x" * 300,
        ),
        "time": [("fade", "state_topic", "3")],
    },
    "siren": {
        **_SWITCHED,
        "json": hear("state_topic", {"state": "ON", "tone": "a"}, {"state": "OFF"}, {"tone": "a"}),
        "settings": calls("turn_on", tone="a", duration=5, volume_level=0.5) + calls("turn_on", tone="c"),
    },
    "switch": _SWITCHED,
    "tag": {"scan": hear("topic", "e9", " ab ")},
    "text": {
        "value": hear("state_topic", "abc", "hello you", "a", "Grüß") + sets("", "abc", "", "a", "hello you", "Grüß")
    },
    "time": {"value": hear("state_topic", "10:30", "23:59:01", "7 pm") + sets("", "07:05:00", "soon")},
    "vacuum": {
        "state": hear(
            "state_topic",
            {"state": "cleaning", "fan_speed": "a"},
            {"state": "docked"},
            {"state": "x", "fan_speed": "b"},
            {"state": None},
        ),
        "verbs": calls("start", "stop", "pause", "return_to_base", "locate", "clean_spot")
        + sets("fan_speed", "a", "c"),
        "more": calls("send_command", command="beep")
        + calls("send_command", command="go", params={"x": 1})
        + calls("clean_segments", segments=["1", "2"]),
    },
    "valve": {
        "state": hear("state_topic", *_MOVES, *_MY_MOVES, {"state": "open"}, {"state": "closed"}),
        "position": hear("state_topic", *_PLACES, {"position": 20, "state": "closing"}, "opening", {"position": 0})
        + sets("position", *_PERCENTS),
        "verbs": calls("open", "close", "stop") + sets("", "open", "closed", "stopped"),
    },
    "water_heater": {**part("mode", "mode", ["eco", "off", "a"], ["eco", "a"]), **_HEATING},
}

# For every platform. Each message is followed by a step that shows whether the entity is there.
_ONLINE = "online", '{"v": "online"}', *mine("payload_available"), "Online"
ALL_ONLINE = [*(("hear", "availability_topic", each) for each in _ONLINE), *(("hear", each, "online") for each in "ab")]
COMING_AND_GOING = [
    *(("hear", "availability_topic", each) for each in ("offline", "Online", "online", '{"v": "offline"}')),
    *(("hear", "availability_topic", each) for each in mine("payload_available", "payload_not_available")),
    *(("hear", topic, each) for topic, each in (("a", "offline"), ("b", "online"), ("b", "offline"), ("a", "online"))),
]
