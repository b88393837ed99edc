"""The tuples in which the ecology describes itself. Their keys start with @, which no wildcard matches."""

import re
from collections.abc import Set
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import force_setattr, replace

from peis.ontology.functionality import Functionality
from peis.reasons import Kind, Reason, sentence

MEMBER = "@member"
COUNTERS = "@counters"
RATES = "@rates"
DESCRIBE = "@describe"
PING = "@ping"
FUNCTIONALITY = "@functionality"
STATUS = "@status"
LINK = "@link"  # then /INPUT
LISTENING = "@listening"  # then /INPUT
CONTROL = "@control"
STOPPED = "@stopped"
COST = "@cost"
ASSIGN = "@assign"
EMITS = "@emits"  # then /KEY
DEVICE = "@device"  # then /NAME
RESTART = "@restart"
RELOAD = "@reload"
FILE = "@file"
TERMS = "@terms"
UNSTARTED = "@unstarted"
RETIRED = "@retired"
DECLARE = "@declare"
FORESEE = "@foresee"
WAKE = "@wake"
LOG = "@log"  # then /DEVICE/LINE
TYPES = "@types"
RULES = "@rules"
IN_FORCE = "@in-force"
TASK = "@task"  # then /NAME
REQUEST = "@request"  # then /NAME
FAILURES = "@failures"  # then /NAME
DECISION = "@decision"
CALLS = "@calls"  # then /ID
UNSAVED = "@unsaved"
FENCE = "@fence"
HOLDS = "@holds"
WISH = "@wish"  # then /DEVICE/KEY
COMMAND = "@command"  # then /KEY: a program's wish, which its proxy passes on
COMMANDED = "@commanded"  # then /KEY
OWED = "@owed"  # then /KEY
LISTED = "@listed"
DECLARED = "@declared"
AUDIT = "@audit"  # then /PLACE, in a ring
PRINTED = "@printed"  # the same
ROLES = "@roles"
KEEPING = "@keeping"
SINCE = "@since"  # then /WATCH/DIGEST
REST = "@rest"
CLOCK = "@clock"

KEEPER = "@keeper"  # ends the name of the member that keeps a resource
PROXY = "@proxy"  # ends the name of the member that stands in for a program
PACER = "replay@lockstep"  # the member whose clock all go by during a replay in lockstep
CONFIGURATOR = re.compile(r"configurator(-\d+)?")  # the names that they save under
SUPERVISOR = re.compile(r"supervisor(-\d+|-on-.*)?")
RESERVED = re.compile(r"(configurator|supervisor)(-\d+|-on-.*)?|.*@(proxy|keeper)")


class Presence(Struct):
    device: str
    pid: int
    listed: bool
    host: str = ""


class Interface(Struct):
    """What may be asked of a member, as JSON Schemas by key, and its settings without their secrets."""

    actions: dict[str, dict[str, Any]] = {}
    writable: dict[str, dict[str, Any]] = {}
    settings: dict[str, Any] = {}


class Advert(Struct, frozen=True):
    """A functionality, and whose tuples its outputs are. A proxy advertises for a program that cannot."""

    name: str
    functionality: Functionality
    external: bool = False  # someone else starts it, so it is usable only while it has joined
    templates: list[str] = []  # of resources, in the order that decides whose keeper has which
    finds_devices: bool = False
    parent: str = ""  # of a guest

    def is_among(self, names: Set[str]) -> bool:
        """Tell whether it has one of these names, or is a guest or an instance of what has."""
        families = (self.name[: dot.start()] for dot in re.finditer(r"\.", self.name))
        return not names.isdisjoint((self.name, self.parent, *families))


class Wish(Struct, frozen=True):
    """What a commander wants of a writable output. With no value, it only holds it."""

    serial: str  # changes with the value, and with each run
    value: Any = None
    safe: Any = None
    is_released: bool = False


class Commanded(Struct, frozen=True):
    holder: str = ""
    unmet: Reason | None = None


class Assignment(Struct, frozen=True):
    """What the configurator asks of a component. With no tasks, it is a release."""

    tasks: list[str] = []
    links: dict[str, str] = {}
    bound: dict[str, str] = {}
    events: list[str] = []  # the inputs whose sources send events
    booked: bool = False  # a proxy tells its program so
    rounds: dict[str, str] = {}  # which step of which run, for each task
    prepare: bool = False  # book its resources, and do not start yet

    def shares_a_round(self, other: "Assignment") -> bool:
        return not self.rounds.items().isdisjoint(other.rounds.items())

    def with_links(self, links: dict[str, str]) -> "Assignment":
        return replace(self, links=self.links | links)


State = Literal["idle", "waiting", "running", "stopping", "stopped", "done", "failed"]
Verb = Literal["stop", "start", "restart"]


class Status(Struct, frozen=True):
    state: State = "idle"
    why: Reason | None = None
    assignment: Assignment = Assignment()
    bound: dict[str, str] = {}  # its variables, by its task or by its links
    failed_with: dict[str, str] = {}  # and those of the run that failed, which outlast its task
    pinned: dict[str, str] = {}  # links made by hand
    outputs: dict[str, bool] = {}  # false for one that was present in this run and is gone
    stale: dict[str, str] = {}  # the sources, by input, that are past max_age
    listening: bool = True  # false while an event sent to it now would be lost
    unleased: Reason | None = None  # why it does not have the leases that it needs
    outage: str = ""
    unmet: dict[str, Reason] = {}  # why each device that it commands does not follow
    reason: str = ""  # `why`, in words

    def __post_init__(self) -> None:
        force_setattr(self, "reason", sentence(self.why))

    @property
    def is_held_up(self) -> bool:
        """Whether it runs, and says that it waits for something."""
        return self.state == "running" and self.why is not None and self.why.kind is Kind.WAITS


class Device(Struct, frozen=True):
    """A process, as its supervisor sees it."""

    state: Literal["asleep", "starting", "running", "restarting", "crash-loop"]
    components: list[str]
    pid: int | None = None
    restarts: int = 0
    why: Reason | None = None  # its last process ended
    # An on-demand device cannot speak for its components while it sleeps.
    adverts: list[Advert] = []
    pinned: dict[str, dict[str, str]] = {}
    reason: str = ""  # `why`, in words

    def __post_init__(self) -> None:
        force_setattr(self, "reason", sentence(self.why))


class Act(Struct, frozen=True):
    """Something that was asked for, and what came of it. It holds no secret."""

    who: str
    verb: str
    address: str
    value: Any = None
    outcome: str = "done"  # or a word such as "refused", a colon and why
    times: int = 1  # it stands for this many in quick succession, of which it is the last


class Guard(Struct, frozen=True):
    """Who can end a process from outside."""

    supervisor: str
    pid: int
