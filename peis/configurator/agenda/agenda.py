"""Moves requests on as time passes and conditions change, for the configurator that acts."""

import asyncio
import functools
import logging
import math
import time
from collections.abc import Callable, Mapping
from urllib.parse import unquote

from msgspec.structs import replace

from peis.configurator.agenda import same, triggers
from peis.configurator.agenda.chores import Chore
from peis.configurator.agenda.families import Families
from peis.configurator.model import schedule
from peis.configurator.model.observation import Observation
from peis.configurator.model.roster import Roster
from peis.configurator.model.settings import Settings
from peis.configurator.model.tasks import Request, instance_name
from peis.configurator.requests import Requests
from peis.configurator.solve.decision import Decision
from peis.ontology import conditions
from peis.reasons import Kind, Reason, because
from peis.runtime.member.member import Member
from peis.runtime.member.trail import as_asker
from peis.runtime.reports import Report


class Agenda:
    def __init__(self, me: Member, requests: Requests, log: logging.Logger, changed: Callable[[], None]) -> None:
        self._me, self._requests, self._log, self._changed = me, requests, log, changed
        self._families: Families | None = None
        self._counted: tuple[Roster, Mapping[str, Request]] | None = None
        self._chores: dict[str, tuple[str, Chore]] = {}  # each with its round
        self._known: set[str] = set()  # the tasks whose `while` has been known to hold or not
        self._unchosen: dict[str, Decision] = {}  # for which no values would do
        self._waits: dict[str, Reason] = {}  # what each task with a time limit last waited for
        self._has_been_set = False
        self._due = math.inf  # a time of day
        self._timer: asyncio.TimerHandle | None = None
        self.unheld: dict[str, Reason] = {}  # why the `while` of each task does not hold
        self.instances: dict[str, list[str]] = {}  # of each task with `each`
        me.node.clock_listeners.add(self._note_clock)

    def close(self) -> None:
        self.pause()
        self._me.node.clock_listeners.discard(self._note_clock)

    def pause(self) -> None:
        self._due = math.inf
        if self._timer:
            self._timer.cancel()
        while self._chores:
            self._chores.popitem()[1][1].cancel()

    # Before a decision

    def review(self, roster: Roster, observation: Observation) -> Mapping[str, Request] | None:
        """Return the requests that count now, or None if any has changed, so that all must be looked at again."""
        version, current = self._requests.version, self._requests.current
        if version != roster.version and any(current.get(name) is not each for name, each in roster.requests.items()):
            return None
        self._known &= roster.timed.keys()
        self._waits = {name: why for name, why in self._waits.items() if name in roster.timed}
        clock = triggers.Clock(time.time(), self._has_been_set)
        self._has_been_set, self._due, self.unheld = False, math.inf, {}
        counted = self._with_instances(roster, observation)
        for name, request in roster.timed.items():
            if name not in counted or current.get(name) is not request:
                continue
            failure = observation.readings.failure(request.task.during)
            moved, due = triggers.step(request, failure, name in self._known, clock)
            self._due = min(self._due, due if due > clock.time else clock.time + 1)
            if failure:
                self.unheld[name] = failure
            if not conditions.is_unknown(failure):
                self._known.add(name)
            if moved.wish == "failed" and moved.failure and (request.wish != "failed" or moved.began != request.began):
                self.fail(name, moved, replace(moved.failure, cause=self._waits.get(name)))
            elif moved != request:
                self._requests.change(name, moved)
                if moved.wish == "active" and (request.wish, request.began) != (moved.wish, moved.began):
                    self._me.trail.note("its schedule" if request.task.at else "its condition", "start", name)
        self._watch_clock()
        return counted if self._requests.version == version else None

    def _with_instances(self, roster: Roster, observation: Observation) -> Mapping[str, Request]:
        """An instance whose provider is not known is kept, as it may have been stopped, but does not count."""
        if not (self._families and self._families.catalogue is observation.catalogue):
            self._families = Families(observation.catalogue)
        elif self._counted and self._counted[0] is roster:
            return self._counted[1]
        self.instances, requests = {}, roster.requests
        for name, family in roster.families.items():
            for value in self._families.values(family.task):
                self.instances.setdefault(name, []).append(own := instance_name(name, value))
                known = requests.get(own)
                if known and (known.family != name or known.template == family.task):
                    continue
                if known and known.is_instance_of(family.task, value):
                    self._requests.change(own, replace(known, template=family.task))
                else:
                    self._requests.change(own, family.instance(name, value, time.time()))
        counted = {own for each in self.instances.values() for own in each}
        for name, request in roster.instances.items():
            task = requests[request.family].task if request.family in requests else None
            if not (task and task.each and (name in counted or not task.values)):
                self._requests.change(name, replace(request, wish="removed"))
        self._counted = roster, {name: each for name, each in requests.items() if not each.family or name in counted}
        return self._counted[1]

    def _note_clock(self) -> None:
        self._has_been_set = True
        self._changed()

    def _watch_clock(self) -> None:
        """The time of day may step, so it is not left to a timer."""
        if self._timer:
            self._timer.cancel()
        left = self._due - time.time()
        if left <= 0:
            self._changed()
        elif left < math.inf:
            self._timer = self._me.node.loop.call_later(min(left + 0.001, self._me.node.clock_check), self._watch_clock)

    # After it

    @property
    def held_back(self) -> Mapping[str, object]:
        return self.unheld | dict.fromkeys(self._unchosen, Kind.NO_SAME)

    async def choose_same(self, requests: Mapping[str, Request], decision: Decision, settings: Settings) -> None:
        """Choose for the first task that can be served. The next one must choose from what this leaves."""
        waiting = {name: each for name, each in requests.items() if each.awaits_choice and name not in self.unheld}
        self._unchosen = {name: tried for name, tried in self._unchosen.items() if name in waiting}
        tasks = {name: each.task for name, each in waiting.items() if self._unchosen.get(name) is not decision}
        if not tasks:
            return
        for name, chosen in (await asyncio.to_thread(same.choose_first, tasks, decision.allocation, settings)).items():
            if not chosen:
                self._unchosen[name] = decision
                continue
            self._unchosen.pop(name, None)
            if self._requests.current.get(name) is requests[name]:
                self._requests.change(name, replace(requests[name], chosen=chosen))

    def standing(self, name: str, request: Request, report: Report, observation: Observation) -> Report:
        """Start the sets and calls of a step whose wants are met, and add to a report what only we know."""
        task, step = request.task, request.task.steps[request.step]
        if task.starts_itself and request.wish != "stopped":
            report = replace(report, restarts_itself=True)
        if task.at and request.due and request.wish != "stopped":
            report = replace(report, next_start=triggers.next_start(request))
        if request.wish == "armed" or (request.wish == "active" and name in self.unheld):
            why = self.unheld.get(name) and because(Kind.AWAITS, self.unheld[name])
            if report.next_start and request.wish == "armed":
                why = because(Kind.SCHEDULED, time=schedule.spell(report.next_start))
            return replace(report, state="waiting", why=why)
        if request.wish != "active":
            return report
        if request.awaits_choice:
            why = because(Kind.NO_SAME, properties=", ".join(task.same))
            report = replace(report, state="waiting", why=why, settling=name not in self._unchosen)
        elif step.set or step.call:
            if name not in self._chores and report.state in ("running", "done"):
                mark = functools.partial(self._mark, name, request.round)
                started = Chore(self._me, name, step, observation, mark, request.calls, request.deadline, self._changed)
                self._chores[name] = request.round, started
            if chore := self.chore(name):
                chore.observe(observation)
                if chore.why:
                    report = replace(report, state="waiting", why=chore.why)
        self._waits.pop(name, None)
        if task.is_timed and report.state == "waiting" and (why := report.obstacle):
            self._waits[name] = why
        return report

    def keep_chores(self, requests: Mapping[str, Request]) -> None:
        """Cancel the work of every step that is over."""
        for name, (round, chore) in list(self._chores.items()):
            if not (name in requests and requests[name].is_running and requests[name].round == round):
                chore.cancel()
                del self._chores[name]

    def chore(self, name: str) -> Chore | None:
        return self._chores[name][1] if name in self._chores else None

    def fail(self, name: str, request: Request, why: Reason) -> None:
        """End a task, and start its `else`."""
        requests = self._requests
        self._waits.pop(name, None)
        requests.change(name, replace(request.failed(why), launch=requests.launch))
        target = request.task.otherwise
        other = requests.current.get(target)
        if other and other.task.each:  # its instance for the same value
            value = unquote(name.removeprefix(instance_name(request.family, "")))
            target, other = instance_name(target, value), other.instance(target, value, time.time())
        if other and not (target in requests.current and requests.current[target].wish == "active"):
            self._log.info("starting %s, as %s has failed", target, name)
            self._me.trail.note(as_asker(name), "start", target)
            requests.change(target, other.begun(time.time()))

    async def _mark(self, name: str, round: str, address: str, has_returned: bool) -> None:
        """Before a call, this reaches the disk and the other configurators, so that none of them makes it again."""
        request = self._requests.current.get(name)
        if not (request and request.is_running and request.round == round):
            raise asyncio.CancelledError
        await self._requests.commit(name, replace(request, calls=request.calls | {address: has_returned}))
        if not has_returned:
            await self._me.node.settle()
