"""Text, bytes and JSON."""

import base64
import hashlib
import json
import re
import struct
import unicodedata
from typing import Any
from urllib.parse import urlencode

from jinja2.utils import htmlsafe_json_dumps

from peis_devices.template_sandbox.containers import defined
from peis_devices.template_sandbox.defaults import with_default


def _pattern(find: str, ignorecase: bool) -> re.Pattern[str]:
    return re.compile(find, re.IGNORECASE if ignorecase else 0)


def _match(value: Any, find: str = "", ignorecase: bool = False) -> bool:
    return bool(_pattern(find, ignorecase).match(str(value)))


def _search(value: Any, find: str = "", ignorecase: bool = False) -> bool:
    return bool(_pattern(find, ignorecase).search(str(value)))


def _replace(value: Any = "", find: str = "", replace: str = "", ignorecase: bool = False) -> str:
    return _pattern(find, ignorecase).sub(replace, str(value))


def _find_all(value: Any, find: str = "", ignorecase: bool = False) -> list[Any]:
    return _pattern(find, ignorecase).findall(str(value))


def _find_one(value: Any, find: str = "", index: int = 0, ignorecase: bool = False) -> Any:
    return _find_all(value, find, ignorecase)[index]


def slug(value: Any, separator: str = "_") -> str:
    """Accents are dropped, and so are the letters of other alphabets."""
    plain = unicodedata.normalize("NFKD", str(value).casefold()).encode("ascii", "ignore").decode()
    return separator.join(re.findall("[a-z0-9]+", plain)) or ("unknown" if value != "" else "")


def _ordinal(value: Any) -> str:
    last = int(str(value)[-2:])
    return f"{value}{'th' if 11 <= last <= 13 else {1: 'st', 2: 'nd', 3: 'rd'}.get(abs(last) % 10, 'th')}"


def _to_json(value: Any, ensure_ascii: bool = False, pretty_print: bool = False, sort_keys: bool = False) -> str:
    """Home Assistant writes no spaces, unless it is asked for ASCII or for lines."""
    separators = None if ensure_ascii or pretty_print else (",", ":")
    indent = 2 if pretty_print else None
    return json.dumps(
        defined(value), ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
    )


def _pack(value: Any, format_string: str) -> bytes | None:
    try:
        return struct.pack(format_string, value)
    except struct.error:
        return None


def _unpack(value: bytes, format_string: str, offset: int = 0) -> Any:
    try:
        return struct.unpack_from(format_string, value, offset)[0]
    except struct.error:
        return None


def _to_base64(value: str | bytes) -> str:
    return base64.b64encode(value.encode() if isinstance(value, str) else value).decode()


def _from_base64(value: str, encoding: str | None = "utf-8") -> str | bytes:
    return base64.b64decode(value).decode(encoding) if encoding else base64.b64decode(value)


def _digest(name: str) -> Any:
    return lambda value: hashlib.new(name, value.encode()).hexdigest()


_BOTH: dict[str, Any] = {
    **{name: _digest(name) for name in ("md5", "sha1", "sha256", "sha512")},
    "slugify": slug,
    "pack": _pack,
    "unpack": _unpack,
}
FUNCTIONS = _BOTH | {"urlencode": lambda value: urlencode(value)}
FILTERS = _BOTH | {
    "regex_match": _match,
    "regex_search": _search,
    "regex_replace": _replace,
    "regex_findall": _find_all,
    "regex_findall_index": _find_one,
    "ordinal": _ordinal,
    "ord": ord,
    "to_json": _to_json,
    "tojson": lambda value, indent=None: htmlsafe_json_dumps(defined(value), sort_keys=True, indent=indent),
    "from_json": with_default(lambda value: json.loads(value)),
    "from_hex": bytes.fromhex,
    "base64_encode": _to_base64,
    "base64_decode": _from_base64,
}
TESTS: dict[str, Any] = {"match": _match, "search": _search}
