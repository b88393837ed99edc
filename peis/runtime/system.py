"""The tuples in which the ecology describes itself. Their keys start with @, which no wildcard matches."""

from typing import Literal

from msgspec import Struct

from peis.ontology.functionality import Functionality

MEMBER = "@member"
FUNCTIONALITY = "@functionality"
STATUS = "@status"
LINK = "@link"  # then /INPUT
ASSIGN = "@assign"
EMITS = "@emits"  # then /KEY
DEVICE = "@device"  # then /NAME
LOG = "@log"  # then /DEVICE/LINE
TYPES = "@types"
TASK = "@task"  # then /NAME
REQUEST = "@request"  # then /NAME
DECISION = "@decision"

PROXY = "@proxy"  # ends the name of the member that stands in for a program


class Presence(Struct):
    device: str
    pid: int
    listed: bool


class Advert(Struct, frozen=True):
    """A functionality, and whose tuples its outputs are. A proxy advertises for a program that cannot."""

    name: str
    functionality: Functionality
    external: bool = False  # someone else starts it, so it is usable only while it has joined


class Assignment(Struct, frozen=True):
    """What the configurator asks of a component. With no tasks, it is a release."""

    tasks: list[str] = []
    links: dict[str, str] = {}
    bound: dict[str, str] = {}


State = Literal["idle", "waiting", "running", "stopping", "done", "failed"]


class Status(Struct, frozen=True):
    state: State = "idle"
    reason: str = ""
    assignment: Assignment = Assignment()
    pinned: dict[str, str] = {}  # links made by hand
    outputs: dict[str, bool] = {}  # false for one that was present in this run and is gone
    stale: dict[str, str] = {}  # the sources, by input, that are past max_age


class Device(Struct):
    """A process, as its supervisor sees it."""

    state: Literal["starting", "running", "restarting", "crash-loop", "stopped"]
    components: list[str]
    pid: int | None = None
    restarts: int = 0
    reason: str = ""
