"""Makes cases from Home Assistant's schemas: one plain entity for each platform, and that with each option changed."""

import json
import random
import re
import zlib
from dataclasses import dataclass

from differential.scripts import ALL_ONLINE, COMING_AND_GOING, SCRIPTS, mine

# Options that change no payload's meaning, each with a value. Home Assistant's answers must bear that out.
IDLE = {
    "name": "Mine",
    "icon": "mdi:lamp",
    "entity_picture": "http://localhost/a.png",
    "origin": {"name": "test"},
    "entity_category": "diagnostic",
    "default_entity_id": "sensor.mine",
    "visible_by_default": False,
    "group": ["other"],
    "force_update": True,
    "source_type": "router",
    "step": 0.5,
    "temp_step": 0.5,
    "min_mireds": 200,
    "max_mireds": 300,
    "min_kelvin": 3000,
    "max_kelvin": 5000,
    "automation_type": "trigger",
    "type": "other",
    "number/mode": "box",
    "number/device_class": "power",
    "number/unit_of_measurement": "W",
    "light json/effect_list": ["b"],
    "binary_sensor/device_class": "door",
    "button/device_class": "restart",
    "cover/device_class": "garage",
    "event/device_class": "button",
    "humidifier/device_class": "dehumidifier",
    "switch/device_class": "outlet",
    "valve/device_class": "water",
    "device_automation/encoding": "utf-16",
    "tag/encoding": "utf-16",
    **{f"{each}/qos": 1 for each in ("binary_sensor", "sensor", "event", "device_tracker", "device_automation", "tag")},
    "infrared receiver/qos": 1,
    **{f"{each}/message_expiry_interval": 9 for each in ("binary_sensor", "sensor", "event", "device_tracker")},
    "infrared receiver/message_expiry_interval": 9,
}
# Options that change none of Home Assistant's answers, and do change ours. The value names the difference.
OURS_ALONE = {"text/mode": "Left out", "water_heater/min_temp": "Limits hold", "water_heater/max_temp": "Limits hold"}
# Options that all platforms treat alike, so that a short run need try them on only a few.
COMMON = re.compile(
    r"availability.*|payload_(not_)?available|json_attributes.*|enabled_by_default|qos|retain|message_expiry.*"
)
IDENTITY = "device", "unique_id", "schema"  # every case has its own

_VARIABLES = (
    *("value", "action", "code", "state", "tone", "duration", "volume_level", "timings", "modulation", "repeat_count"),
    *("position", "position_open", "position_closed", "tilt_position", "tilt_min", "tilt_max"),
    *("red", "green", "blue", "white", "cold_white", "warm_white", "hue", "sat", "x", "y"),
    *("brightness", "color_temp", "effect", "flash", "transition"),
)
COMMAND = (  # writes every variable that it is given, and marks those that are numbers
    f"{{% for k, v in dict({', '.join(f'{each}={each}' for each in _VARIABLES)}).items() if v is defined %}}"
    "{{ k }}={{ v }}{{ '#' if v is number }} {% endfor %}"
)
PICK = "{{ value_json.v }}", "{{ value_json['v'] | string }}"  # the bridge needs Jinja only for the second

_TWO = [{"topic": "~/a"}, {"topic": "~/b"}]
_AVAILABLE = {"availability_topic": "~/availability_topic"}
_ENUM = {"device_class": "enum"}
_LISTS = "modes", "options", "event_types", "effect_list", "fan_speed_list", "preset_modes"

# The values to try, where an option's name and default do not suggest them. A key may begin with its platform.
VALUES = {
    "qos": [1],
    "encoding": ["utf-16"],
    "message_expiry_interval": [60],
    "availability": [
        _TWO,
        [{"topic": "~/availability_topic", "value_template": PICK[0], "payload_available": "Online"}],
    ],
    "availability_mode": ["all", "any"],
    "expire_after": [1],
    "off_delay": [1],
    "code": ["1234", "REMOTE_CODE"],
    "code_format": [r"^\d{4}$"],
    "alarm_control_panel/supported_features": [["arm_home", "trigger"]],
    "vacuum/supported_features": [["start", "return_home"]],
    "climate/modes": [["off", "heat_cool", "dry"], ["off", "dry"], ["cool"]],
    "water_heater/modes": [["a", "off"]],
    **{
        each: [["a", "b"]]
        for each in (*_LISTS, "fan_modes", "swing_modes", "swing_horizontal_modes", "available_tones")
    },
    "min_humidity": [40],
    "max_humidity": [80],
    "min_temp": [21],
    "max_temp": [50],
    "initial": [25],
    "precision": [1.0],
    "temperature_unit": ["F"],
    "position_open": [255],
    "position_closed": [20, 255],
    "tilt_min": [20, 180],
    "tilt_max": [255],
    "tilt_opened_value": [80],
    "tilt_closed_value": [10],
    "speed_range_min": [2],
    "speed_range_max": [3, 255],
    "brightness_scale": [99, 100, 1000],
    "white_scale": [100],
    "on_command_type": ["first", "brightness"],
    "flash_time_short": [1],
    "flash_time_long": [30],
    "supported_color_modes": [["onoff"], ["brightness"], ["color_temp"], ["rgb"]],
    "cover/payload_open": [*mine("payload_open"), None],
    "cover/payload_stop": [*mine("payload_stop"), None],
    "valve/payload_close": [*mine("payload_close"), None],
    "number/min": [-5],
    "number/max": [200],
    "text/min": [2],
    "text/max": [4],
    "text/mode": ["password"],
    "pattern": ["^[a-c]+$"],
    "timezone": ["Europe/Stockholm"],
    "subtype": ["double"],
    "sensor/device_class": ["timestamp", "date", "aqi"],
    "sensor/unit_of_measurement": ["W"],
    "state_class": ["measurement"],
    "suggested_display_precision": [0],
    "last_reset_value_template": [PICK[0]],
    **{
        f"light template/{each}_template": [f"{{{{ value_json.{each} }}}}"]
        for each in ("state", "brightness", "color_temp", "red", "green", "blue", "effect")
    },
}

# What an option needs beside it, to be allowed or to matter. None takes an option away.
BESIDE = {
    **dict.fromkeys(("availability_template", "payload_available", "payload_not_available"), _AVAILABLE),
    "availability_mode": {"availability": _TWO},
    "json_attributes_template": {"json_attributes_topic": "~/json_attributes_topic"},
    "initial": {"temperature_state_topic": None},
    "sensor/options": _ENUM,
    "last_reset_value_template": {"state_class": "total"},
    "light json/brightness": {"supported_color_modes": None},
    "device_automation/value_template": {"payload": "my payload"},
    "subtype": {"payload": "my payload"},
    **{f"code_{each}_required": {"code": "1234"} for each in ("disarm", "trigger")},
    "alarm_control_panel/command_template": {"code": "REMOTE_CODE"},
    "valve/position_open": {"reports_position": True},
    "valve/position_closed": {"reports_position": True},
}

# What the plain entity has, beside every topic and whatever the schema requires.
PLAIN = {
    "climate": ["preset_modes"],
    "fan": ["preset_modes"],
    "humidifier": ["modes"],
    "light basic": ["effect_list"],
    "light json": {
        "effect": True,
        "supported_color_modes": ["color_temp", "hs", "xy", "rgb", "rgbw", "rgbww", "white"],
    },
    "light template": [
        "effect_list",
        *(f"{each}_template" for each in ("state", "brightness", "color_temp", "red", "green", "blue", "effect")),
    ],
    "scene": ["payload_on"],
    "device_automation": {"automation_type": "trigger", "type": "action", "subtype": "single"},
    "vacuum": {
        "fan_speed_list": ["a", "b"],
        "supported_features": [
            "start",
            "stop",
            "pause",
            "return_home",
            "fan_speed",
            "status",
            "send_command",
            "locate",
            "clean_spot",
        ],
    },
}

_TOPICS = {"state_topic": "~/state_topic", "command_topic": "~/command_topic"}
_RGB = {"rgb_command_topic": "~/rgb_command_topic"}
_DIMMER = {"brightness_command_topic": "~/brightness_command_topic"}

# Whole entities, for what no single option shows.
BY_HAND = {
    "binary_sensor": [
        {"state_topic": "~/state_topic", "payload_on": "M", "payload_off": "m"},
        {"state_topic": "~/state_topic", "payload_on": True, "device_class": "lock"},
    ],
    "text": [_TOPICS | {"value_template": "{{ value_json.w.x.y }}"}],
    "switch": [
        _TOPICS | {"command_template": "{{ 'KEEP' if this.state == value | lower else 'TOGGLE' }}"},
        _TOPICS | {"command_template": "{{ 1 | pack('>H') if value == 'ON' else value }}", "encoding": ""},
        _TOPICS | {"command_template": "{{ value if value == 'ON' }}"},
        _TOPICS | {"command_prefix": "/"},
        _TOPICS | {"object_id": "e", "assumed_state": False, "brightness_scale": 9},
        {"state_topic": "~/state_topic"},
    ],
    "sensor": [
        {
            "state_topic": "~/state_topic",
            "value_template": "{{ value_json.v if value_json.v is defined else this.state }}",
        },
        {"state_topic": "~/state_topic", "device_class": "temperature", "unit_of_measurement": "°F"},
        {"state_topic": "~/state_topic", "value_template": "{{ value[0] }}", "encoding": ""},
        {"state_topic": "~/state_topic", "value_template": "It is {{ states('sun.sun') }}"},
        {
            "state_topic": "~/state_topic",
            "value_template": "{{ (states(entity_id) | int(0)) + 1 }} {{ name }}",
            "name": "A b",
        },
    ],
    "cover": [
        _TOPICS | {"position_topic": "~/state_topic"},
        _TOPICS | {"position_topic": "~/position_topic", "position_open": 0},
        _TOPICS
        | {
            "position_topic": "~/position_topic",
            "set_position_topic": "~/to",
            "position_open": 0,
            "position_closed": 255,
            "set_position_template": COMMAND,
        },
        {
            "command_topic": "~/command_topic",
            "position_topic": "~/position_topic",
            "position_template": "{{ position_open - value | int }}",
        },
    ],
    "valve": [
        _TOPICS
        | {
            "reports_position": True,
            "position_open": 0,
            "position_closed": 255,
            "command_template": COMMAND,
            "payload_stop": "HALT",
        }
    ],
    "light basic": [
        _TOPICS,
        _TOPICS | _DIMMER | {"brightness_scale": 99, "on_command_type": "brightness", "payload_off": "0"},
        _TOPICS | _RGB,
        _TOPICS | _RGB | {"rgb_state_topic": "~/rgb_state_topic", "on_command_type": "brightness"},
        _TOPICS | {"rgbww_command_topic": "~/to", "rgbww_state_topic": "~/rgbww_state_topic"},
    ],
    "climate": [
        {"mode_command_topic": "~/to", "modes": each} for each in (["off", "dry"], ["cool", "heat", "off"], ["auto"])
    ],
}

TIMED = "expire_after", "off_delay"
_PRESENCE = re.compile(r"availability.*|payload_(not_)?available")
_SENDS = re.compile(r".*command.*|set_.*")


@dataclass
class Case:
    script: str  # the platform, with its schema if it has several
    title: str
    options: dict
    option: str = ""  # the one that it tries
    beside: dict | None = None  # the entity without that option
    sections: list | None = None
    encoding: str = ""  # of its messages, where that is not its option's

    @property
    def name(self):
        return f"{self.script}: {self.title}"

    @property
    def platform(self):
        return self.script.split()[0]

    @property
    def id(self):
        return f"c{zlib.crc32(self.name.encode()):08x}"

    @property
    def script_by_section(self):
        whole = SCRIPTS.get(self.script, {})
        if any(map(_PRESENCE.fullmatch, self.options | {self.option: 0})):
            probe = _probe(whole)
            return {
                "availability": [probe, *ALL_ONLINE, *(step for each in COMING_AND_GOING for step in (each, probe))]
            }
        if self.option in TIMED:
            return {"time": whole["time"]}
        if self.option.startswith("json_attributes") and "location" not in whole:
            return {
                "attributes": [
                    ("hear", "json_attributes_topic", each) for each in ('{"a": 1}', '{"v": "{\\"a\\": 2}"}')
                ]
            }
        return {name: steps for name, steps in whole.items() if name != "time"}

    @property
    def steps(self):
        return [
            step
            for name, steps in self.script_by_section.items()
            if name in (self.sections or [name])
            for step in steps
        ]

    @property
    def digest(self):
        return zlib.crc32(repr((self.options, self.steps)).encode())

    def announcement(self, abbreviations):
        """Half of the cases are abbreviated."""
        device = {"identifiers": [self.id], "name": self.id}
        config = {"~": self.id, "device": device, "unique_id": self.id, "name": None} | self.options
        config |= {"schema": self.script.split()[1]} if " " in self.script else {}
        short = {long: each for each, long in abbreviations.items()} if int(self.id[1:], 16) % 2 else {}
        return f"homeassistant/{self.platform}/{self.id}/e/config", json.dumps(
            {short.get(k, k): v for k, v in config.items()}
        )

    def message(self, topic, payload):
        return f"{self.id}/{topic}", payload.encode(self.encoding or self.announced_encoding)

    @property
    def announced_encoding(self):
        return (self.option != "idle" and self.options.get("encoding")) or "utf-8"


def _probe(script):
    """Return one step that shows whether an entity is there."""
    steps = [step for each in script.values() for step in each]
    return next((each for each in steps if each[0] == "hear"), steps[0])


def looked_up(table, script, option, default=None):
    for key in (f"{script}/{option}", option):
        if key in table:
            return table[key]
    return default


def values_for(script, option, default):
    """Return nothing for an option of a kind that is new: someone must then say what to try."""
    if (given := looked_up(VALUES, script, option)) is not None:
        return given
    if option.endswith("topic"):
        return [f"~/{option}"]
    if option.endswith("template"):
        return [COMMAND] if _SENDS.fullmatch(option) else PICK
    if option.startswith(("payload", "state_")):
        return mine(option)
    return [not default] if isinstance(default, bool) else []


def _with(options, changes):
    return {name: value for name, value in (options | changes).items() if value is not None}


def _plain(script, schema):
    extra = PLAIN.get(script, [])
    topics = [each for each in schema if each.endswith("topic") and not each.startswith("availability")]
    if script != "device_tracker":
        topics = [each for each in topics if each != "json_attributes_topic"]
    required = [each for each in schema if schema[each] == "required" and each not in IDENTITY and each not in extra]
    given = extra if isinstance(extra, dict) else {each: values_for(script, each, None)[0] for each in extra}
    return {each: values_for(script, each, None)[0] for each in (*topics, *required)} | given


def cases_of(script, schema, mixtures=2):
    """`schema` maps each option to its default, or to "required"."""
    plain = _plain(script, schema)
    yield Case(script, "plain", plain)
    idle = {each: looked_up(IDLE, script, each) for each in schema if looked_up(IDLE, script, each) is not None}
    yield Case(script, "idle", plain | idle, "idle", plain)
    tried = []
    for option in (each for each in schema if each not in idle and each not in IDENTITY):
        if option in plain:
            yield Case(script, f"no {option}", _with(plain, {option: None}), option, plain)
        beside = _with(plain, looked_up(BESIDE, script, option, {}))
        for number, value in enumerate(values_for(script, option, schema[option])):
            if option not in plain or plain[option] != value:
                yield Case(script, f"{option} {number}", beside | {option: value}, option, beside)
                tried.append((option, value))
    for number, options in enumerate(BY_HAND.get(script, ())):
        yield Case(script, f"by hand {number}", options)
    apart = (
        *TIMED,
        "enabled_by_default",
        "json_attributes_template",
        "mode",
        "device_class",
        "last_reset_value_template",
    )
    tried = [(option, value) for option, value in tried if option not in apart and not _PRESENCE.fullmatch(option)]
    for number in range(mixtures if len(tried) > 8 else 0):
        chance = random.Random(f"{script} {number}")
        kept = {option: value for option, value in plain.items() if "state" not in option or chance.random() < 0.8}
        yield Case(script, f"mixture {number}", kept | dict(each for each in tried if chance.random() < 0.3))
