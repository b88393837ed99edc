"""The names of the options in Home Assistant's discovery. `make home-assistant-answers` writes the table."""

import json
import re
from importlib.resources import files
from typing import Any

import peis

_TABLE = json.loads(files(__package__).joinpath("options.json").read_text())
_KNOWN = {*_TABLE["options"], *_TABLE["abbreviations"].values()}

# Devices still send these, and Home Assistant has stopped reading them.
_RETIRED = re.compile(
    r"(aux|away_mode|hold|white_value|whit_val|speed|spd)_(.*_)?(topic|t|template|tpl|scale|scl)|(payload|pl)_(off|low?|med|medium|hi|high)_(speed|spd)"
    r"|(temperature|temp|target_temperature|current_temperature)_step|tilt_inv(ert)?_state?"
)
_ABOUT_COMMANDS = re.compile(
    r"(?<![a-z])(command|cmd|set|send|payload|pl|template|tpl|inver[a-z]+|inv|rever[a-z]+|swap[a-z]*|scale|scl|range|rng"
    r"|min|max|offset|step|factor|unit|position|pos|code|pin|encoding|format|prefix|suffix)(?![a-z])"
)
_ABOUT_READINGS = re.compile(r"(^|.*_)(state|stat|status|current|curr|value|val)_(topic|t|template|tpl)")


def spelt_out(config: object, table: str = "abbreviations") -> dict[str, Any]:
    """Where an option is given both ways, the short one counts."""
    if not isinstance(config, dict):
        raise peis.Invalid("it is not a JSON object")
    short = _TABLE[table]
    return {short.get(key, key): config[key] for key in sorted(config, key=short.__contains__)}


def may_change_commands(option: str) -> bool:
    """Tell whether an option is new to us, and by its name could bear on commands. Devices send many that are idle."""
    if option in _KNOWN or _RETIRED.fullmatch(option) or _ABOUT_READINGS.fullmatch(option):
        return False
    return bool(_ABOUT_COMMANDS.search(option.lower()))
