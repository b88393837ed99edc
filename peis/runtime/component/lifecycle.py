"""When a component runs: one table of states, and one pure function that moves between them."""

import math
from collections.abc import Mapping
from enum import Enum, IntEnum, auto
from typing import Literal, NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from peis.reasons import Kind, Reason, because
from peis.runtime import backoff
from peis.runtime.system import Assignment, State


class Supply(NamedTuple):
    """What comes in at one required input."""

    key: str
    source: str | None
    expiry: float  # when it stops being usable; minus infinity while it is absent
    max_age: float | None = None
    grace: float = 0.0
    is_awaited: bool = True  # if not, it counts only once it has come in this run
    why: Reason | None = None  # its values cannot be brought into its frame


class Leases(NamedTuple):
    resources: tuple[str, ...] = ()  # that are being booked
    until: float = math.inf  # when the first of their leases runs out
    problem: Reason | None = None


class Ending(NamedTuple):
    """How `run` ended."""

    error: Reason | None = None
    was_cancelled: bool = False


class Facts(Struct, frozen=True):
    """All that the lifecycle goes by. A component's own daemon knows each of these, with or without a configurator."""

    assignment: Assignment = field(default_factory=Assignment)
    bound: Mapping[str, str] = field(default_factory=dict)  # its variables
    runs_unasked: bool = False
    is_wired: bool = False  # by hand
    supplies: tuple[Supply, ...] = ()
    interlock: Reason | None = None  # the first of its conditions that does not hold
    resources: tuple[str, ...] = ()
    leases: Leases = field(default_factory=Leases)
    claim: Reason | None = None  # a task of another component needs one of its resources
    admitted: int = 0  # actions and sets that are under way
    waiting: int = 0  # and those that wait for its leases
    is_halted: bool = False  # by hand
    restarts: int = 0  # how often it was started by hand
    is_closing: bool = False
    caught_up_at: float = -math.inf  # its process was paused, and until then the facts may be old
    ending: Ending | None = None

    @property
    def is_wanted(self) -> bool:
        is_asked = self.runs_unasked or bool(self.assignment.tasks)
        return is_asked and all(each.source for each in self.supplies) and not (self.is_halted or self.is_closing)

    @property
    def insists(self) -> bool:
        """One that neither a task nor a link has asked for uses its resources only while nobody else needs them."""
        return self.is_wanted and bool(self.assignment.tasks or self.is_wired)


Phase = State | Literal["veiled"]  # done, with its outputs hidden while a condition fails


class Life(Struct, frozen=True):
    state: Phase = "idle"
    why: Reason | None = None
    booked: tuple[str, ...] = ()  # the resources to hold leases on
    started: float = 0.0
    ran_with: Mapping[str, str] = field(default_factory=dict)  # its variables, in the last run
    failures: int = 0  # in a row
    retry_at: float = 0.0
    # To tell what is new at the next step:
    bound: Mapping[str, str] = field(default_factory=dict)
    rounds: Mapping[str, str] = field(default_factory=dict)
    restarts: int = 0
    arrived: frozenset[str] = frozenset()  # the inputs that have had a value in this run
    lacking: Mapping[Supply, float] = field(default_factory=dict)  # since when

    @property
    def is_busy(self) -> bool:
        """Tell whether `run` is under way."""
        return self.state in ("running", "stopping")


class Event(IntEnum):
    RETURNED = auto()
    RAISED = auto()
    CANCELLED = auto()
    HALTED = auto()
    ALLOWED = auto()
    RESTARTED = auto()
    REBOUND = auto()
    ASKED_AGAIN = auto()
    RESTED = auto()
    RELEASED = auto()
    INTERLOCKED = auto()
    UNLOCKED = auto()
    HINDERED = auto()
    READY = auto()


class Effect(Enum):
    START = auto()
    CANCEL = auto()
    WITHDRAW = auto()  # its outputs
    HIDE = auto()  # them, until they are shown again
    SHOW = auto()


# In each state, the first event that has happened decides the next state and its effect.
MOVES: dict[Phase, list[tuple[Event, Phase, Effect | None]]] = {
    "idle": [
        (Event.HALTED, "stopped", None),
        (Event.HINDERED, "waiting", None),
        (Event.READY, "running", Effect.START),
    ],
    "waiting": [
        (Event.RELEASED, "idle", None),
        (Event.HINDERED, "waiting", None),
        (Event.READY, "running", Effect.START),
    ],
    "running": [
        (Event.RETURNED, "done", None),
        (Event.RAISED, "failed", Effect.WITHDRAW),
        (Event.CANCELLED, "failed", Effect.WITHDRAW),
        (Event.RELEASED, "stopping", Effect.CANCEL),
        (Event.RESTARTED, "stopping", Effect.CANCEL),
        (Event.REBOUND, "stopping", Effect.CANCEL),
        (Event.HINDERED, "stopping", Effect.CANCEL),
    ],
    "stopping": [
        (Event.RAISED, "failed", Effect.WITHDRAW),
        (Event.RETURNED, "idle", Effect.WITHDRAW),
        (Event.CANCELLED, "idle", Effect.WITHDRAW),
    ],
    "stopped": [
        (Event.ALLOWED, "idle", None),
    ],
    "done": [
        (Event.HALTED, "stopped", Effect.WITHDRAW),
        (Event.RESTARTED, "idle", Effect.WITHDRAW),
        (Event.ASKED_AGAIN, "idle", Effect.WITHDRAW),
        (Event.INTERLOCKED, "veiled", Effect.HIDE),
    ],
    "veiled": [
        (Event.HALTED, "stopped", None),
        (Event.RESTARTED, "idle", None),
        (Event.ASKED_AGAIN, "idle", None),
        (Event.UNLOCKED, "done", Effect.SHOW),
    ],
    "failed": [
        (Event.HALTED, "stopped", None),
        (Event.RESTARTED, "idle", None),
        (Event.RESTED, "idle", None),
    ],
}


class Stepped(NamedTuple):
    life: Life
    effects: list[Effect]
    next_step: float  # when to step again, though no fact has changed


def step(life: Life, facts: Facts, now: float) -> Stepped:
    """Move as far as the facts lead."""
    effects = []
    while True:
        life = _note_supplies(life, facts, now)
        moved, effect = _move(life, facts, now)
        moved = replace(moved, bound=facts.bound, rounds=facts.assignment.rounds, restarts=facts.restarts)
        if effect:
            effects.append(effect)
        if moved == life:
            break
        life, facts = moved, replace(facts, ending=None)
    life = replace(life, booked=_to_book(life, facts))
    moments = [
        *(each.expiry for each in facts.supplies),
        *(since + each.grace for each, since in life.lacking.items()),
        *(facts.leases.until, facts.caught_up_at, life.retry_at),
    ]
    return Stepped(life, effects, min((each for each in moments if each > now), default=math.inf))


def unleased(facts: Facts, now: float) -> Reason | None:
    """Say why it does not have the leases on all of its resources."""
    if not facts.resources:
        return None
    is_booking = facts.leases.resources == facts.resources
    if is_booking and now < facts.leases.until:
        return None
    problem = facts.leases.problem if is_booking else None
    return problem or because(Kind.BOOKING, resource=", ".join(facts.resources))


def refusal(facts: Facts, now: float, is_command: bool) -> Reason | None:
    """Say why an action or a `set` may not run now. What only stores a value or makes safe is no command."""
    if facts.is_closing:
        return because(Kind.CLOSING)
    if facts.interlock and is_command:
        return facts.interlock
    return unleased(facts, now)


def _move(life: Life, facts: Facts, now: float) -> tuple[Life, Effect | None]:
    events = _events(life, facts, now)
    for event, state, effect in MOVES[life.state]:
        if event in events:
            moved = replace(life, state=state, why=events[event])
            if state == "running":
                moved = replace(moved, started=now, ran_with=facts.bound, booked=facts.resources)
            elif state == "failed":
                failures = backoff.count(life.failures, now - life.started)
                moved = replace(moved, failures=failures, retry_at=now + backoff.delay(failures))
            return moved, effect
    return life, None


def _events(life: Life, facts: Facts, now: float) -> dict[Event, Reason | None]:
    """Return all that is so now, each with the reason to show for it."""
    events: dict[Event, Reason | None] = {}
    if facts.ending and facts.ending.error:
        events[Event.RAISED] = facts.ending.error
    elif facts.ending and facts.ending.was_cancelled:
        events[Event.CANCELLED] = because(Kind.RAISED, detail="it was cancelled from within") if _runs(life) else None
    elif facts.ending:
        events[Event.RETURNED] = None

    if facts.is_halted:
        events[Event.HALTED] = because(Kind.BY_HAND)
    else:
        events[Event.ALLOWED] = None
    if facts.restarts != life.restarts:
        events[Event.RESTARTED] = None
    if facts.bound != life.bound:
        events[Event.REBOUND] = None
    is_new = facts.bound != life.bound or facts.assignment.rounds.items() - life.rounds.items()
    if is_new and facts.assignment.tasks and not facts.runs_unasked:
        events[Event.ASKED_AGAIN] = None
    if now >= life.retry_at:
        events[Event.RESTED] = None

    if not facts.is_wanted:
        events[Event.RELEASED] = because(Kind.CLOSING) if facts.is_closing else None
    elif hindrance := _hindrance(life, facts, now):
        events[Event.HINDERED] = hindrance
    else:
        events[Event.READY] = None
    if facts.is_wanted and facts.interlock:
        events[Event.INTERLOCKED] = facts.interlock
    elif not facts.interlock:
        events[Event.UNLOCKED] = None
    return events


def _runs(life: Life) -> bool:
    return life.state == "running"


def _hindrance(life: Life, facts: Facts, now: float) -> Reason | None:
    """Say what keeps a component that is wanted from starting, or from going on."""
    if facts.interlock:
        return facts.interlock
    for supply in facts.supplies:
        since = life.lacking.get(_identity(supply))
        if since is not None and (not _runs(life) or now >= since + supply.grace):
            if supply.why:
                return supply.why
            if supply.expiry == -math.inf:
                return because(Kind.ABSENT, address=supply.source)
            return because(Kind.STALE, address=supply.source, seconds=supply.max_age)
    if barrier := holdup(facts, now):
        return barrier
    if now < facts.caught_up_at and not _runs(life):
        return because(Kind.CATCHING_UP)
    return None


def holdup(facts: Facts, now: float) -> Reason | None:
    """Say what would keep it from running, even if every input had a value."""
    if facts.claim and not facts.insists:
        return facts.claim
    is_preparing = facts.assignment.prepare and not facts.runs_unasked
    return facts.interlock or unleased(facts, now) or (because(Kind.PREPARING) if is_preparing else None)


def _note_supplies(life: Life, facts: Facts, now: float) -> Life:
    if not (facts.supplies or life.lacking or life.arrived):
        return life
    usable = frozenset(each.key for each in facts.supplies if each.expiry > now)
    arrived = life.arrived | usable if life.is_busy else usable
    lacking = [
        _identity(each)
        for each in facts.supplies
        if each.key not in usable and (each.is_awaited or each.key in arrived)
    ]
    return replace(life, arrived=arrived, lacking={each: life.lacking.get(each, now) for each in lacking})


def _identity(supply: Supply) -> Supply:
    """A new source gets a grace of its own, and a new value that is too old does not."""
    return supply._replace(expiry=0.0, is_awaited=True, why=None)


def _to_book(life: Life, facts: Facts) -> tuple[str, ...]:
    if life.is_busy or (life.booked and facts.admitted):
        return life.booked  # until the last `finally` has ended
    if facts.waiting:
        return facts.resources
    if life.state != "waiting" or (facts.claim and not facts.insists):
        return ()
    return facts.resources if facts.assignment.tasks or not facts.interlock else ()
