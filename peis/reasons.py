"""Why something is as it is. A reason is data, and this is the only place that puts one into words."""

import functools
from enum import StrEnum, auto
from typing import Any

from msgspec import Struct

from peis.errors import as_text


class Kind(StrEnum):
    """What sort of reason it is. Code tests this, and never the sentence."""

    # A value, and a condition on it
    ABSENT = auto()
    UNKNOWN = auto()
    STALE = auto()
    IS = auto()
    IS_NOT = auto()
    NOT_ABOVE = auto()
    NOT_BELOW = auto()
    NONE_OF = auto()
    NONE_HOLDS = auto()
    UNLISTED = auto()
    TOO_SOON = auto()
    # A value in another frame
    OTHER_FRAME = auto()
    UNDECLARED_FRAME = auto()
    UNPLACED = auto()
    UNCONVERTED = auto()
    NOT_SO_LATE = auto()
    NOT_SO_EARLY = auto()
    NO_TRANSFORM = auto()
    LAGGING = auto()
    NEEDS_TRANSFORM = auto()
    ITS_PROVIDER = auto()
    NOBODY = auto()
    FIX_TRANSFORM = auto()
    ONLY_ELSEWHERE = auto()
    # A command
    IGNORED = auto()
    UNSENT = auto()
    UNREACHABLE = auto()
    OVERRIDDEN = auto()
    HELD = auto()
    # What a component's own daemon says
    BY_HAND = auto()
    RAISED = auto()
    OUTAGE = auto()
    WAITS = auto()
    UNBOUND = auto()
    BOOKING = auto()
    NOT_GRANTED = auto()
    NO_KEEPER = auto()
    CLAIMED = auto()
    PREPARING = auto()
    CATCHING_UP = auto()
    CLOSING = auto()
    UNSAVED = auto()
    # A process
    EXITED = auto()
    KILLED = auto()
    NOT_STARTED = auto()
    RESTARTED = auto()
    RELOADED = auto()
    FENCED = auto()
    ENDED = auto()
    SILENT = auto()
    # Why a component cannot be chosen
    LOST = auto()
    FAILED = auto()
    RESTING = auto()
    HELD_BACK = auto()
    FLAPPING = auto()
    NOT_JOINED = auto()
    STOPPED = auto()
    OUT_OF_REACH = auto()
    FORBIDDEN = auto()
    IGNORES_LIMIT = auto()
    IGNORES_BAN = auto()
    BOOKED = auto()
    BOUND_ELSEWHERE = auto()
    RESOURCE_HELD = auto()
    COMMANDED = auto()
    NEEDS_RESOURCE = auto()
    NEEDS_RIGHT = auto()
    NO_VALUE = auto()
    FAILED_LATELY = auto()
    CANNOT_START = auto()
    UNFED = auto()
    NO_PROVIDER = auto()
    NO_BINDING = auto()
    MANY_BINDINGS = auto()
    ONLY_FOR = auto()
    PROVIDES_OTHER = auto()
    USES = auto()
    ONE_AT_A_TIME = auto()
    # Why a usable one was not chosen
    SAVES_LITTLE = auto()
    RESOURCE_TAKEN = auto()
    RUNS_ANYWAY = auto()
    NO_CHEAPER = auto()
    USABLE = auto()
    PRICE = auto()
    PRICE_WITH_FEED = auto()
    PRICE_WITH_CLASH = auto()
    # How a provider last failed
    WENT_MISSING = auto()
    THREW = auto()
    HAD_OUTAGE = auto()
    FELL_SILENT = auto()
    # Where a task stands
    WANTS = auto()
    NEEDS = auto()
    NOTHING_PROVIDES = auto()
    TOO_FEW = auto()
    FOR_WANT = auto()
    MISSPELT = auto()
    CLASH = auto()
    CUT_SHORT = auto()
    SEARCHING = auto()
    STARTING = auto()
    PROCESS_STARTING = auto()
    HANDOVER = auto()
    REFUSED = auto()
    UNREADY = auto()
    NOT_RUNNING = auto()
    HINDERED = auto()
    AWAITS = auto()
    SCHEDULED = auto()
    MISSED = auto()
    OUT_OF_TIME = auto()
    NO_SAME = auto()
    NO_INSTANCES = auto()
    INSTANCE = auto()
    UNPROVED = auto()
    NOT_WORTH_IT = auto()
    CHEAPEST = auto()
    CHEAPEST_TOGETHER = auto()
    WITHHELD = auto()
    # Why a task's configuration changed
    NEXT_STEP = auto()
    CHEAPER = auto()
    SUITS_ALL = auto()
    CHANGED = auto()
    # What a reload changes, and why it may not
    EDITED = auto()
    NEW_SETTINGS = auto()
    NEW_CONTENT = auto()
    NEW_FOLDER = auto()
    NEW_TYPE = auto()
    NEW_KEEPER = auto()
    NEW_DEVICE = auto()
    HOUSEMATE = auto()
    NEW_SOURCE = auto()
    LATE = auto()
    LAST_WORDS = auto()
    FIXED = auto()
    UNREAD = auto()
    UNAPPLIED = auto()
    NEEDS_RELOAD = auto()


_SENTENCES = {
    Kind.ABSENT: "{address} is absent",
    Kind.UNKNOWN: "{address} is {value}, which counts as unknown",
    Kind.STALE: "{address} is older than {seconds:g} s",
    Kind.IS: "{address} is {value}",
    Kind.IS_NOT: "{address} is not {value}",
    Kind.NOT_ABOVE: "{address} is not above {value}",
    Kind.NOT_BELOW: "{address} is not below {value}",
    Kind.NONE_OF: "{address} is none of {value}",
    Kind.NONE_HOLDS: "no {condition}",
    Kind.UNLISTED: "{name} has not listed its devices yet",
    Kind.TOO_SOON: "{condition}, but not yet for {length}",
    Kind.OTHER_FRAME: "{address} is in the frame {frame}, and to bring it into {goal} takes {transform}",
    Kind.UNDECLARED_FRAME: (
        "{address} has values in the frame {frame}, but its port says {declared}."
        ' Write frame="{frame}" on the port, so that they can be brought into {goal}'
    ),
    Kind.UNPLACED: "{address} waits for {transform}: {cause}",
    Kind.UNCONVERTED: "{address} cannot be brought into the frame {goal}: {detail}",
    Kind.NOT_SO_LATE: "{address} has not reached the time of the measurement",
    Kind.NOT_SO_EARLY: "{address} has nothing for as early as the time of the measurement",
    Kind.NO_TRANSFORM: "{address} is no transform: {detail}",
    Kind.LAGGING: "{address} does not cover the times of the measurements",
    Kind.NEEDS_TRANSFORM: "is in the frame {frame}, so it needs {transform}, and {cause}",
    Kind.ITS_PROVIDER: "{name} {cause}",
    Kind.NOBODY: "nothing provides that",
    Kind.FIX_TRANSFORM: "{cause}. If it is fixed, add {{use: transform, with: {{{settings}, x: 0, y: 0, yaw: 0}}}}",
    Kind.ONLY_ELSEWHERE: "{cause}, but {address} is in the frame {frame}, and {transform} is missing",
    Kind.IGNORED: "{address} has not followed the command to be {value}",
    Kind.UNSENT: "{address} could not be set to {value}: {detail}",
    Kind.UNREACHABLE: "{address} is out of reach",
    Kind.OVERRIDDEN: "{address} was changed by hand, which stands until the wish changes",
    Kind.HELD: "{name} commands {address}",
    Kind.BY_HAND: "by hand",
    Kind.RAISED: "{detail}",
    Kind.OUTAGE: "{detail}",
    Kind.WAITS: "it waits for {detail}",
    Kind.UNBOUND: "neither a task nor a link gives a value to <{variable}>",
    Kind.BOOKING: "it is booking {resource}",
    Kind.NOT_GRANTED: "it cannot book {resource}: {detail}",
    Kind.NO_KEEPER: "the keeper of {resource} is out of reach",
    Kind.CLAIMED: "it gives way to {name}, which needs {resource}",
    Kind.PREPARING: "the rest of its task is not ready",
    Kind.CATCHING_UP: "its process was paused, and is catching up",
    Kind.CLOSING: "its daemon is stopping",
    Kind.UNSAVED: "the change has taken effect but is not saved, so a restart would undo it: {detail}",
    Kind.EXITED: "its process exited with code {code}",
    Kind.KILLED: "its process was killed by {signal}",
    Kind.NOT_STARTED: "its process could not start: {detail}",
    Kind.RESTARTED: "its process was restarted by hand",
    Kind.RELOADED: "its process was stopped by a reload",
    Kind.FENCED: "its process was killed, as it held {resource} and had stopped answering",
    Kind.ENDED: "{cause} (peis logs {device})",
    Kind.SILENT: "it left or stopped answering",
    Kind.LOST: "{name} is lost: {cause}",
    Kind.FAILED: "{name} failed: {detail} (peis logs {name})",
    Kind.RESTING: "{name} pauses after failing at another job ({job}), and is then tried for this one",
    Kind.HELD_BACK: "{name} is held back: {cause}",
    Kind.FLAPPING: "it failed {times} times in a row, and must first work for {seconds:g} s",
    Kind.NOT_JOINED: "{name} has not joined",
    Kind.STOPPED: "{name} was stopped by hand",
    Kind.OUT_OF_REACH: "{name} is out of reach: {detail}",
    Kind.FORBIDDEN: 'the rule "{rule}" forbids {port}',
    Kind.IGNORES_LIMIT: 'the rule "{rule}" limits {limit}, which {name} cannot obey, and does not exempt it',
    Kind.IGNORES_BAN: 'the rule "{rule}" forbids {port}, which {name} cannot obey, and does not exempt it',
    Kind.BOOKED: "{name} is booked for {task}",
    Kind.BOUND_ELSEWHERE: "{task} uses {name}",
    Kind.RESOURCE_HELD: "{name} holds {resource} for {task}",
    Kind.COMMANDED: "{name} commands {address} for {task}",
    Kind.NEEDS_RESOURCE: "{name} cannot be had without an exclusive resource",
    Kind.NEEDS_RIGHT: 'the key "{holder}" may not have {name} started: its role lacks the right `command` for it',
    Kind.NO_VALUE: "{address} has no value",
    Kind.FAILED_LATELY: "{name} failed lately: {detail}",
    Kind.CANNOT_START: "{name} cannot start: {cause}",
    Kind.UNFED: "needs {need}, and {cause}",
    Kind.NO_PROVIDER: "needs {need}, which nothing usable provides",
    Kind.NO_BINDING: "nothing gives a value to <{variable}>",
    Kind.MANY_BINDINGS: "its variables can be bound in more than {most:,} ways",
    Kind.ONLY_FOR: "knows no such {variable}. It has: {values}",
    Kind.PROVIDES_OTHER: "provides {ports}{hint}",
    Kind.USES: "uses {resource}",
    Kind.ONE_AT_A_TIME: "can serve one {variables} at a time",
    Kind.SAVES_LITTLE: "usable and cheaper, but not by enough: {cause}",
    Kind.RESOURCE_TAKEN: "usable, but {name} has {resource}: {cause}",
    Kind.RUNS_ANYWAY: "usable, but {name} runs anyway for {task}: {cause}",
    Kind.NO_CHEAPER: "usable, but no cheaper: {cause}",
    Kind.USABLE: "usable: {cause}",
    Kind.PRICE: "it costs {cost:g}",
    Kind.PRICE_WITH_FEED: "it costs {cost:g}, and {more:g} more for {names}",
    Kind.PRICE_WITH_CLASH: "it costs {cost:g}, and what would feed it clashes",
    Kind.WENT_MISSING: "it was lost",
    Kind.THREW: "it raised an exception",
    Kind.HAD_OUTAGE: "it was out of reach",
    Kind.FELL_SILENT: "its value was overdue",
    Kind.WANTS: "it wants {need}",
    Kind.NEEDS: "{name} needs {need}",
    Kind.NOTHING_PROVIDES: "{cause}, which nothing provides",
    Kind.TOO_FEW: "{cause}, and there is only {count}",
    Kind.FOR_WANT: "for {need}, {cause}",
    Kind.MISSPELT: '{cause} (did you mean "{meant}"?)',
    Kind.CLASH: "every configuration needs one thing twice",
    Kind.CUT_SHORT: "no configuration was found, though one may exist: the search was cut short",
    Kind.SEARCHING: "the search is under way",
    Kind.STARTING: "its components are starting",
    Kind.PROCESS_STARTING: "its process is starting",
    Kind.HANDOVER: "it waits for the last user of its resources to stop",
    Kind.REFUSED: "{detail}",
    Kind.UNREADY: "{name}: {cause}",
    Kind.NOT_RUNNING: "{name} is {state}",
    Kind.HINDERED: "{name} is {state}: {cause}",
    Kind.AWAITS: "its condition does not hold: {cause}",
    Kind.SCHEDULED: "it next starts on {time}",
    Kind.MISSED: "it was due on {time}, when no configurator ran",
    Kind.OUT_OF_TIME: "it was not done within {length}{so}",
    Kind.NO_SAME: "nothing usable can do every step with the same {properties}",
    Kind.NO_INSTANCES: "its wants have a provider for no {variable} yet",
    Kind.INSTANCE: "in {name}, {cause}",
    Kind.UNPROVED: "not proved to be the cheapest",
    Kind.NOT_WORTH_IT: "a cheaper way saves too little to be worth the change",
    Kind.CHEAPEST: "proved to be the cheapest",
    Kind.CHEAPEST_TOGETHER: "proved to be the cheapest, given the other tasks",
    Kind.WITHHELD: "the role may not read why",
    Kind.NEXT_STEP: "the step had ended",
    Kind.CHEAPER: "that is cheaper",
    Kind.SUITS_ALL: "that suits the tasks together",
    Kind.CHANGED: "{name} was changed or linked by hand",
    Kind.EDITED: "its {keys} changed",
    Kind.NEW_SETTINGS: "its {noun} {names} changed",
    Kind.NEW_CONTENT: "{files} changed",
    Kind.NEW_FOLDER: "the file is in another folder",
    Kind.NEW_TYPE: "the type {type} changed",
    Kind.NEW_KEEPER: "{resource} now has another keeper",
    Kind.NEW_DEVICE: "it moves from the device {before} to {after}",
    Kind.HOUSEMATE: 'it shares the process "{device}" with {name}',
    Kind.NEW_SOURCE: "it reads {after} in place of {before}",
    Kind.LATE: "it has not joined within {seconds:g} s",
    Kind.LAST_WORDS: "{cause}: {line}",
    Kind.FIXED: "{what} cannot change while the ecology runs. Stop `peis up` and start it again.",
    Kind.UNREAD: "it keeps its old settings, as the file cannot be used: {detail}",
    Kind.UNAPPLIED: "{file} has other changes, which wait for `peis reload`",
    Kind.NEEDS_RELOAD: "it keeps its old settings, as its changes involve others. `peis reload` applies them all.",
}

_CONDITIONS = {Kind.IS, Kind.IS_NOT, Kind.NOT_ABOVE, Kind.NOT_BELOW, Kind.NONE_OF, Kind.NONE_HOLDS, Kind.TOO_SOON}

# How a reason reads beside the name of the component that it is about. Any other reads "not usable: ...".
_REMARKS = {
    Kind.LOST: "lost{when}: {cause}",
    Kind.FAILED: "failed: {detail} (peis logs {name})",
    Kind.RESTING: "pauses after failing at another job ({job}), and is then tried for this one",
    Kind.HELD_BACK: "held back: {cause}",
} | {
    kind: _SENTENCES[kind]
    for kind in (
        *(Kind.UNFED, Kind.NO_PROVIDER, Kind.NO_BINDING, Kind.MANY_BINDINGS, Kind.PROVIDES_OTHER, Kind.USES),
        *(Kind.ONE_AT_A_TIME, Kind.SAVES_LITTLE, Kind.RESOURCE_TAKEN, Kind.RUNS_ANYWAY, Kind.NO_CHEAPER, Kind.USABLE),
        *(Kind.NEEDS_TRANSFORM, Kind.ONLY_FOR),
    )
}


class Reason(Struct, frozen=True, omit_defaults=True, dict=True):
    """A `kind`, the `facts` that go with that kind, and often a deeper `cause`. `str` gives the sentence."""

    kind: Kind
    facts: dict[str, str | int | float] = {}
    cause: "Reason | None" = None

    def __post_init__(self) -> None:
        try:
            _SENTENCES[self.kind].format_map({**self.facts, "cause": "", "so": ""})
        except KeyError as error:
            raise ValueError(f"the reason {self.kind} lacks the fact {error}") from None

    def __str__(self) -> str:
        return self._sentence

    @functools.cached_property
    def _sentence(self) -> str:
        """The reports of a whole queue share a few reasons."""
        so = f": {self.cause}" if self.cause else ""  # for a sentence that may or may not have a cause
        return _SENTENCES[self.kind].format_map({**self.facts, "cause": self.cause, "so": so})

    @property
    def is_a_condition(self) -> bool:
        """Tell whether it comes down to a known value that does not meet a condition, which is nobody's fault."""
        return self.cause.is_a_condition if self.cause else self.kind in _CONDITIONS

    @property
    def is_a_raise(self) -> bool:
        """Tell whether a component cannot be chosen because its `run` has raised, at this job or at another."""
        return self.kind in (Kind.FAILED, Kind.RESTING)

    def remark(self, ago: float = 0) -> str:
        """Word it to stand beside its component's name. `ago` is the seconds since a loss."""
        if self.kind not in _REMARKS:
            return f"not usable: {self}"
        when = f" {duration(ago)} ago" if ago >= 0.5 else ""
        return _REMARKS[self.kind].format_map({**self.facts, "cause": self.cause, "when": when})


def because(kind: Kind, cause: Reason | None = None, /, **facts: Any) -> Reason:
    """Make a reason. A fact that is no number is kept as text that can be sent."""
    plain = {name: each if isinstance(each, int | float) else as_text(each) for name, each in facts.items()}
    return Reason(kind, plain, cause)


def sentence(reason: Reason | None) -> str:
    return str(reason) if reason else ""


def duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"
