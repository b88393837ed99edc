"""When a task starts by itself, and when its time is up. This only decides."""

import math
from typing import NamedTuple

from msgspec.structs import replace

from peis.configurator.model import schedule
from peis.configurator.model.tasks import Request
from peis.ontology import conditions, durations
from peis.reasons import Kind, Reason, because

_PUNCTUAL = 60.0  # how late a task with no `within` may still start
_SET_BACK = 2 * 86400  # a clock that goes back further than this was wrong before


class Clock(NamedTuple):
    time: float  # of day
    has_been_set: bool = False  # by a test, so that nobody has missed the times between


class Stepped(NamedTuple):
    request: Request
    next_step: float = math.inf  # a time of day


def step(request: Request, failure: Reason | None, was_known: bool, clock: Clock) -> Stepped:
    """`failure` says why its `while` does not hold, and `was_known` whether we have ever known if it does."""
    task, now = request.task, clock.time
    if request.wish == "stopped":
        return Stepped(request)
    # After a restart all is unknown for a while, which neither ends a run nor allows another.
    if failure and (was_known or not conditions.is_unknown(failure)) and request.wish != "armed":
        request = replace(request, wish="armed", step=0)
    if request.wish == "active" and now >= request.deadline:
        return Stepped(request.failed(_too_late(request)))  # its `else` must start before its next run does
    if task.at:
        request = _on_time(request, failure is None, clock)
    elif task.during and request.wish == "armed" and not failure:
        request = request.begun(now)
    moments = [request.deadline if request.wish == "active" else math.inf]
    return Stepped(request, min([*moments, next_start(request)] if task.at else moments))


def next_start(request: Request) -> float:
    return schedule.following(request.task.at, request.due)


def _on_time(request: Request, may_start: bool, clock: Clock) -> Request:
    at, now = request.task.at, clock.time
    if not request.due or request.due > now + (0 if clock.has_been_set else _SET_BACK):
        return replace(request, due=now - 1 if clock.has_been_set else now)  # it may be set to the very time
    if now < next_start(request):
        return request
    due = schedule.latest(at, now)
    is_in_time = now - due < (request.task.within or _PUNCTUAL)
    if is_in_time and not may_start and request.wish != "active":
        return request  # its `while` may yet come to hold
    request = replace(request, due=max(due, next_start(request)))
    if request.wish == "active" or not may_start:
        return request
    if is_in_time:
        return request.begun(due)
    return request if clock.has_been_set else request.begun(due).failed(because(Kind.MISSED, time=schedule.spell(due)))


def _too_late(request: Request) -> Reason:
    is_whole = request.task.within and request.deadline == request.began + request.task.within
    limit = request.task.within if is_whole else request.task.steps[request.step].within
    return because(Kind.OUT_OF_TIME, length=durations.spell(limit or 0))
