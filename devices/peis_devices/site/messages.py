"""What two sites say to each other within a session. docs/reference/sites.md describes the format."""

import re
from collections.abc import Callable, Iterable
from fnmatch import translate
from typing import Annotated, Literal

from msgspec import Meta, Struct, ValidationError, convert

import peis
from peis_devices.site.stream import Moment, Whole

VERSION = 1
TO_IMPORTER_BYTES = 33 << 20  # holds the largest value of a tuple
TO_EXPORTER_BYTES = 4 << 20
PATTERNS = 100  # that are read of one component
KEY_LENGTH = 600
IMPORTS = 5000  # from one site

Name = Annotated[str, Meta(pattern=r"^(?!@)(?!.*@\w+\Z)[^/*\x00-\x1f\x7f-\x9f]{1,300}\Z")]  # such as x@keeper is ours
Key = Annotated[str, Meta(pattern=r"^(?!@)(?!.*/@)[^*\x00-\x1f\x7f-\x9f]+\Z", max_length=KEY_LENGTH)]
Pattern = Annotated[str, Meta(pattern=r"^(?!@)(?!.*/@)[^\x00-\x1f\x7f-\x9f]+\Z", max_length=KEY_LENGTH)]
Text = Annotated[str, Meta(max_length=2000)]
Kind = Literal["state", "steady", "event", "deleted", "missed"]
Why = Literal["held", "overridden", "unreachable", "ignored"]
Outcome = Literal["done", "refused", "conflict", "failed", "timeout", "unknown"]

ERRORS: dict[Outcome, type[peis.Error]] = {
    "refused": peis.Refused,
    "conflict": peis.Conflict,
    "failed": peis.Failed,
    "timeout": peis.Timeout,
    "unknown": peis.OutcomeUnknown,
}


def is_valid(text: str, kind: object) -> bool:
    try:
        convert(text, kind)
    except ValidationError:
        return False
    return True


def matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Return a test for whether a name fits any of some patterns, in which only * is special."""
    plain = {each for each in patterns if "*" not in each}
    wild = (translate(each.replace("[", "[[]").replace("?", "[?]")) for each in patterns if "*" in each)
    expression = re.compile("|".join(wild) or "(?!)")
    return lambda name: name in plain or bool(expression.match(name))


class _Message(Struct, array_like=True, frozen=True, tag=str.lower):
    pass


# From the site that imports


class Hello(_Message, frozen=True):
    names: Annotated[list[Pattern], Meta(max_length=IMPORTS)]


class Read(_Message, frozen=True):
    """In place of the last for this component."""

    name: Name
    patterns: Annotated[frozenset[Pattern], Meta(max_length=PATTERNS)]


class Use(_Message, frozen=True):
    name: Name
    job: Whole  # 0 lets it go
    bound: Annotated[dict[Text, Text], Meta(max_length=32)] = {}


class Wish(_Message, frozen=True):
    name: Name
    key: Key
    serial: Text = ""  # with none, nobody holds the output
    value: bytes = b""
    safe: bytes = b""
    is_released: bool = False


class Ask(_Message, frozen=True):
    id: Whole
    name: Name
    key: Key | None  # None asks what may be asked
    value: bytes
    deadline: Moment  # on the receiver's clock
    is_set: bool = False
    if_seq: Whole | None = None
    is_entitled: bool = False
    wants_progress: bool = False


class Cancel(_Message, frozen=True):
    id: Whole


# From the site that exports


class Offer(_Message, frozen=True):
    name: Name
    outline: peis.Outline | None  # None takes it back
    job: Whole = 0


class Listed(_Message, frozen=True):
    """All that there is has been offered."""


class Update(_Message, frozen=True):
    name: Name
    key: Key
    kind: Kind
    incarnation: Whole = 0
    number: Whole = 0  # the `seq` of a state, or the count of events
    stamp: Moment = 0  # on the sender's clock
    value: bytes = b""
    missed: Whole = 0


class Unmet(_Message, frozen=True):
    name: Name
    key: Key
    why: Why | None


class Progress(_Message, frozen=True):
    id: Whole
    value: bytes


class Reply(_Message, frozen=True):
    id: Whole
    outcome: Outcome
    value: bytes = b""
    detail: Text = ""


ToExporter = Hello | Read | Use | Wish | Ask | Cancel
ToImporter = Offer | Listed | Update | Unmet | Progress | Reply
