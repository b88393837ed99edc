"""Settings, arguments and texts as others may see them."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import msgspec

from peis.reasons import Kind, Reason

HIDDEN = "(hidden)"
SHORTEST = 4  # of a secret that is looked for in any text. A shorter one would match all over it.

SECRET = re.compile(
    r"passw|passphrase|secret|token|credential|apikey|(?<![a-z])(pass|pwd|key|pin|code|psk|auth)|^notify$", re.I
)
# A URL's user and password, its query, and a password in its path.
_LOGIN = re.compile(r"(?<=://)\S*@|^[^\s:/]+:(?!//)\S*@|(?<=\?)\S*=\S*|(?:passw|pwd|token)\w{0,9}=\S*", re.I)
_NOT_THE_FILES = (Kind.IS, Kind.UNKNOWN, Kind.NOT_ABOVE, Kind.NOT_BELOW)  # their value is the tuple's, or a threshold


def without_logins(text: str) -> str:
    return _LOGIN.sub(HIDDEN, text) if "://" in text or "@" in text else text


def shown(address: str, value: Any) -> Any:
    """Hide the value of a key that is named like a secret."""
    return HIDDEN if SECRET.search(address.rpartition("/")[2]) else value


def may_be_secret(fact: str, reason: Reason) -> bool:
    """Tell whether one of a reason's facts quotes a value that may be a secret."""
    text = str(reason.facts[fact])
    if fact == "value" and reason.kind in _NOT_THE_FILES:
        return shown(str(reason.facts["address"]), text) != text or text.startswith(("{", "[")) or "://" in text
    # What the file compares with or sets may be a code from the environment.
    return fact in ("value", "condition") and not text.endswith(("true", "false"))


def secrets_in(value: Any, is_secret: bool = False) -> Iterator[str]:
    """Yield, as text, all that stands under a name like a secret's."""
    if isinstance(value, dict):
        for name, item in value.items():
            is_port = name == "key" and isinstance(item, str) and item == value.get("type")  # as a want is
            yield from secrets_in(item, is_secret or (bool(SECRET.search(str(name))) and not is_port))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from secrets_in(item, is_secret)
    elif is_secret and isinstance(value, str | int) and not isinstance(value, bool):
        yield str(value)


def without(secrets: Iterable[str], text: str) -> str:
    """Hide some secrets wherever a text repeats one, other than in the middle of a word or a number."""
    for secret in sorted((each for each in secrets if each and each in text), key=len, reverse=True):
        text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", HIDDEN, text)
    return without_logins(text)


def redacted(settings: Mapping[str, Any], from_environment: Collection[str]) -> dict[str, Any]:
    """Hide what came from the environment, what is named like a secret, and logins in URLs."""

    def clean(name: str, value: Any) -> Any:
        if value is not None and SECRET.search(name):
            return HIDDEN
        if isinstance(value, dict):
            return {str(key): clean(str(key), item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [clean("", item) for item in value]
        return without_logins(value) if isinstance(value, str) else value

    plain = msgspec.to_builtins(settings, enc_hook=str)
    return {name: HIDDEN if name in from_environment else clean(name, value) for name, value in plain.items()}
