"""Settings as others may see them."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import msgspec

HIDDEN = "(hidden)"

SECRET = re.compile(
    r"passw|passphrase|secret|token|credential|apikey|(?<![a-z])(pass|pwd|key|pin|code|psk|auth)|^notify$", re.I
)
# A URL's user and password, its query, and a password in its path.
_LOGIN = re.compile(r"(?<=://)\S*@|^[^\s:/]+:(?!//)\S*@|(?<=\?)\S*=\S*|(?:passw|pwd|token)\w{0,9}=\S*", re.I)


def without_logins(text: str) -> str:
    return _LOGIN.sub(HIDDEN, text) if "://" in text or "@" in text else text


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
