"""Which commands ask first: those that let someone in, raise or lift an alarm, or wipe a device."""

import re
from collections.abc import Collection
from typing import Any

_GRAVE_VERBS = {"unlock", "unlatch", "unbolt", "disarm", "trigger", "reset", "reboot", "restart", "erase", "shutdown"}
_ALARMS = {"AlarmState", "Siren"}
_OPENINGS = {"Open", "Cover", "Aperture"}
_SAFE_VERBS = {"lock", "close", "stop", "off"}
_SHADES = {"blind", "curtain", "shade", "shutter", "awning", "drape", "tilt"}
_WAYS_IN = {"door", "gate", "garage"}


def before_set(address: str, lineage: Collection[str], value: Any) -> bool:
    """`lineage` has the output's type and its ancestors. The value is None if the user is yet to choose it."""
    if "Locked" in lineage:
        return value is not True
    if _ALARMS.intersection(lineage) or (_OPENINGS.intersection(lineage) and not _is_shade(address)):
        return value is not False
    # A gate's relay is a plain switch, and either edge may be the pulse that opens it.
    return (
        "Light" not in lineage and bool(_words(address) & (_WAYS_IN | _GRAVE_VERBS | {"lock"})) and "Switch" in lineage
    )


def before_call(address: str, types: Collection[str]) -> bool:
    """`types` has those of all the owner's outputs, with their ancestors."""
    verb = _words(address.rpartition("/")[2])
    if verb & _GRAVE_VERBS or _ALARMS.intersection(types) or "alarm" in _words(address):
        return True
    if verb - {"turn", "tilt"} <= _SAFE_VERBS:
        return False
    if "Locked" in types:
        return True
    if "open" in verb or _OPENINGS.intersection(types):
        return not _is_shade(address)
    return "Light" not in types and bool(_words(address) & _WAYS_IN)


def _is_shade(address: str) -> bool:
    """A cover's type does not say whether it is a blind or a garage door, so only its name can spare the question."""
    words = _words(address)
    return bool(words & _SHADES) and not words & _WAYS_IN


def _words(text: str) -> set[str]:
    found = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", re.sub("%..", " ", text))
    return {word.lower().removesuffix("s") for word in found}
