"""The deliberate differences from Home Assistant, by their names in the manual. Each excuses as little as it can."""

import json
import math
import re
from dataclasses import dataclass
from typing import Any

from differential.cases import Case
from differential.scripts import ALL_ONLINE, COMING_AND_GOING, SCRIPTS

LEFT_OUT = {"camera", "image", "update"}
NEED_REGISTRIES = re.compile(
    r".*(area|floor|label|device|entit|config_entry|issue|translated).*|closest|distance|expand|merge_response|version"
)


@dataclass
class Mismatch:
    case: Case
    steps: list  # so far, with None for the start
    part: str  # or `>` for the messages sent, or `!` for the events
    theirs: Any
    ours: Any
    before: Any  # ours, a step earlier
    all_theirs: dict

    def __str__(self):
        return f"{self.case.name}, after {self.steps[-1]}: {self.part!r} is {self.ours!r}, and not {self.theirs!r}"

    @property
    def kind(self):
        return self.steps[-1] and self.steps[-1][0]

    @property
    def payload(self):
        return self.steps[-1][2] if self.kind == "hear" else None

    @property
    def is_value(self):
        return self.part not in (">", "!")

    @property
    def are_numbers(self):
        return all(type(each) in (int, float) for each in (self.theirs, self.ours))


def _is_sent_plainly(m):
    return m.part == ">" and [each[:2] for each in m.theirs or ()] == m.ours


def _is_assumed(m):
    if m.case.script == "light basic" and m.kind == "hear" and m.steps[-1][1] == "color_mode_state_topic":
        return m.is_value and m.ours == m.before and any(each[:2] == ("set", m.part) for each in m.steps[1:])
    is_back = (
        m.kind == "hear" and m.steps[-1] in ALL_ONLINE + COMING_AND_GOING and m.part in ("preset_mode", "oscillation")
    )
    return m.is_value and (m.kind in (None, "set", "call") or is_back) and m.ours == m.before


def _is_not_yet_offline(m):
    """It is before any word on availability, or is a press, which shows that the device is there."""
    return m.all_theirs.get("offline") and m.theirs is None and (len(m.steps) == 2 or m.part == "!")


def _is_disabled(m):
    return m.case.options.get("enabled_by_default") is False and m.theirs is None


def _is_attribute(m):
    is_zone = m.case.platform == "device_tracker" and m.theirs == "not_home" and "location" in m.all_theirs
    return m.ours is None and (m.part in ("attribute", "last_reset") or is_zone)


def _is_left_out(m):
    has_no_slats = m.part == "tilt" and not any(each.startswith("tilt") for each in m.case.options)
    return (m.case.options.get("mode") == "password" or has_no_slats) and m.ours is None


def _is_echo(m):
    return m.steps[-2:] == SCRIPTS["fan"]["echo"] and m.ours == 40 and m.theirs == 66


def _is_beyond_limits(m):
    if (m.case.platform, m.part, m.ours) != ("water_heater", ">", None) or m.steps[-1][1] != "setpoint":
        return False
    asked = m.steps[-1][2] * 1.8 + 32 if m.case.options.get("temperature_unit") == "F" else m.steps[-1][2]
    return not m.case.options.get("min_temp", asked) <= asked <= m.case.options.get("max_temp", asked)


def _is_whole_payload(m):
    return m.is_value and m.theirs == m.payload and m.payload.startswith("{") and "value_template" in m.case.options


def _is_typed(m):
    if m.case.platform != "sensor" or not isinstance(m.theirs, str) or m.ours is None:
        return False
    try:
        if type(m.ours) in (int, float):
            return math.isclose(float(m.theirs), m.ours, abs_tol=1e-6)
        return m.theirs == str(m.ours) or json.loads(m.theirs) == m.ours
    except ValueError:
        return False


def _is_unrounded(m):
    if not m.are_numbers or m.case.platform not in ("climate", "water_heater", "humidifier", "light"):
        return False
    if m.part == "brightness":
        return abs(m.theirs - m.ours) < 100 / 255
    step = 1 if "humidity" in m.part else m.case.options.get("precision", 0.1)
    return abs(m.theirs - m.ours) <= step / 2 + 1e-9


def _is_hidden(m):
    if (m.case.platform, m.part) == ("humidifier", "action"):
        return m.theirs in (None, "off") and not m.all_theirs.get("")
    if m.theirs is not None or not m.is_value or not m.part:
        return False
    if m.case.platform == "light":
        has_effects = {"effect_command_topic", "rgb_command_topic"} <= m.case.options.keys()  # as the script has it
        return m.part != "effect" or not (has_effects and m.all_theirs.get(""))
    if m.case.platform == "fan":
        return f"{m.part}_command_topic" not in m.case.options
    return m.case.platform == "vacuum" and "fan_speed" not in m.case.options.get("supported_features", ())


def _is_beyond_a_lamp(m):
    return (m.part, m.ours) == (">", None) and m.steps[-1][1] == "effect" and "effect_list" not in m.case.options


def _is_a_setting(m):
    return (m.case.platform, m.kind, m.ours) == ("switch", "call", None) and "entity_category" in m.case.options


def _is_doubted(m):
    options = m.case.options
    is_odd = "command_prefix" in options or options.get("position_open", 100) == options.get("position_closed", 0)
    return is_odd and (m.part, m.ours) == (">", None)


def _is_faulty(m):
    """Home Assistant rejects these announcements, or fails on their messages."""
    options = m.case.options
    is_incomplete = m.case.platform == "switch" and "command_topic" not in options
    is_unreadable = options.get("encoding") == "" and "value_template" not in options
    has_no_effects = "effect_template" in options and "effect_list" not in options
    return m.is_value and m.ours is not None and (is_incomplete or is_unreadable or has_no_effects)


def _needs_others(m):
    return m.ours is None and "states('" in m.case.options.get("value_template", "")


def _is_long(m):
    return m.theirs is None and isinstance(m.ours, str) and len(m.ours) > 255


def _is_no_reading(m):
    return m.is_value and m.ours is None and m.payload in ("None", "unknown")


DIFFERENCES = {
    "Commands are sent once": _is_sent_plainly,
    "No assumed states": _is_assumed,
    "Available until it says otherwise": _is_not_yet_offline,
    "Disabled entities are read": _is_disabled,
    "No attributes or zones": _is_attribute,
    "Left out": _is_left_out,
    "Limits hold": _is_beyond_limits,
    "No whole JSON payload as text": _is_whole_payload,
    "Parts are always shown": _is_hidden,
    "A lamp is told only what it knows": _is_beyond_a_lamp,
    "A setting has no verbs": _is_a_setting,
    "Unknown options stop commands": _is_doubted,
    "Faulty announcements are read": _is_faulty,
    "Long texts are kept": _is_long,
    "Templates see only their entity": _needs_others,
    "A percentage comes back as it was set": _is_echo,
    "Values have types": _is_typed,
    "Numbers are not rounded for display": _is_unrounded,
    "Words for no reading": _is_no_reading,
}


def difference_for(mismatch):
    return next((name for name, explains in DIFFERENCES.items() if explains(mismatch)), None)
