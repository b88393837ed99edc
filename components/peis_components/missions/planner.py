"""Plans a mission on the affordance map, runs each step as a task, and plans again when one ends unexpectedly."""

import asyncio
import itertools
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

from msgspec import Meta

import peis
from peis_components.affordances.triples import Conditions
from peis_components.home.rooms import room_at
from peis_components.localisation.pose import Pose
from peis_components.missions.errands import run_errand
from peis_components.missions.pddl import Domain, MissionState, MissionStep, Operator, Passage

_TRIES = 2  # of one step, with nothing learned in between
_PLANS = 100


@dataclass
class _Attempt:
    """It outlasts a failure, so that a mission which is retried does nothing until something has changed."""

    mark: object
    searched: set[str] = field(default_factory=set)
    failures: Counter[object] = field(default_factory=Counter)
    surprises: list[str] = field(default_factory=list)


class MissionPlanner(peis.Component):
    robot: str
    facts: dict[str, Conditions] = {}
    passages: list[Passage] = []
    operators: dict[str, Operator] = {}
    patience: Annotated[float, Meta(gt=0)] = 10

    pose = peis.Input("Pose", of="<robot>", max_age=3)
    map = peis.Input("AffordanceMap", of="<robot>")
    rooms = peis.Input("Rooms")
    mission = peis.Output("Mission", of="<robot>", goal="<goal>")

    def setup(self) -> None:
        for conditions in self.facts.values():
            peis.unmet(conditions, {})
        named = [fact for each in self.passages for fact in each.needs]
        for name, each in self.operators.items():
            if bool(each.affordance) == bool(each.want) or not each.adds + each.removes:
                needed = "an `affordance` or a `want`, and a fact that it `adds` or `removes`"
                raise peis.Invalid(f'"{name}" needs {needed}')
            self.ontology.check(each.affordance or (each.want or {}).get("type", ""))
            named += [*each.needs, *each.unless, *each.adds, *each.removes]
        for fact in named:
            if fact not in self.facts:
                raise peis.Invalid(f'"{fact}" is not among the `facts`: {", ".join(self.facts) or "there are none"}')
        self._attempt = _Attempt(None)

    async def run(self) -> None:
        goal = self.bound["goal"]
        mark = goal, dict(self.me.rounds)
        if self._attempt.mark != mark:
            self._attempt = _Attempt(mark)
        self.mission.put(False)
        addresses = [each for fact in self.facts.values() for each in fact]
        async with self.me.view(*addresses) as self._facts:
            for _ in range(_PLANS):
                known, hoped, things = await self._observe(goal)
                if goal == known.room or goal in known.facts:
                    self.mission.put(True)
                    return
                steps = await self._plan(known, hoped, goal)
                await self._follow(steps or await self._search(hoped, goal), (hoped, things))
                if not steps:
                    await self.map.call("look_around", timeout=30)
        raise peis.Error(f"{_PLANS} plans have not led to {goal}")

    async def _observe(self, goal: str) -> tuple[MissionState, MissionState, int]:
        """Return the state by what is known, that by what may yet be so, and how many things that hope rests on."""
        survey = await self.map.call("survey", timeout=30)
        self._rooms = list(survey["rooms"])
        self._check_rooms(goal)
        pose, plan = self.pose.latest, self.rooms.latest
        room = room_at(plan.value, Pose.of(pose.value)[:2], within=0.5) if pose and plan else None
        if not room:
            raise peis.Error(f"{self.robot} is in no room")
        facts = frozenset(name for name, each in self.facts.items() if not peis.unmet(each, self._facts))
        seen = [
            (act, thing["room"], each["state"]) for thing in survey["things"] for act, each in thing["acts"].items()
        ]
        known = frozenset((act, where) for act, where, state in seen if state == "affords")
        hoped = [(act, where) for act, where, state in seen if state not in ("lacks", "failed")]
        return MissionState(room, facts, known), MissionState(room, facts, frozenset(hoped)), len(hoped)

    def _check_rooms(self, goal: str) -> None:
        named = [room for each in self.passages for room in each.between]
        named += [each.room for each in self.operators.values() if each.room]
        if goal not in self.facts:
            named.append(goal)
        for name in named:
            if name not in self._rooms:
                raise peis.Error(f'there is no room "{name}", only {", ".join(self._rooms)}')

    def _is_forbidden(self, type: str, **properties: str) -> bool:
        if rule := self._rules.forbidding(type, **{"of": self.robot} | properties):
            self._objections.add(rule)
        return bool(rule)

    def _allowed(self, affordances: Iterable[tuple[str, str]]) -> frozenset[tuple[str, str]]:
        return frozenset((act, room) for act, room in affordances if not self._is_forbidden(act, room=room))

    def _domain(self, here: str) -> Domain:
        """Return what the rules leave of the passages and the operators."""
        closed = {room for room in self._rooms if room != here and self._is_forbidden("Going", to=room)}
        passages = [each for each in self.passages if closed.isdisjoint(each.between)]
        operators = {
            name: each for name, each in self.operators.items() if not (each.want and self._is_forbidden(**each.want))
        }
        return Domain(self._rooms, passages, operators)

    async def _plan(self, known: MissionState, hoped: MissionState, goal: str) -> list[MissionStep] | None:
        self._rules = await self.me.rules.current()
        self._objections: set[str] = set()
        domain = self._domain(known.room)
        states = [replace(each, affordances=self._allowed(each.affordances)) for each in (known, hoped)]
        for state in dict.fromkeys(states):
            if steps := await self.blocking(domain.solve, state, goal):
                self.me.put("pddl", dict(zip(("domain", "problem"), domain.pddl(state, goal), strict=True)))
                return steps
        return None

    async def _search(self, hoped: MissionState, goal: str) -> list[MissionStep]:
        """Return the way to a room in which what is missing may be out of sight, or raise why there is no plan."""
        domain = self._domain(hoped.room)
        hoped = replace(hoped, affordances=self._allowed(hoped.affordances))
        acts = {each.affordance for each in self.operators.values() if each.affordance}
        anywhere = replace(hoped, affordances=self._allowed(itertools.product(acts, self._rooms)))
        near = domain.reachable(hoped)
        reason = f"no plan leads to {goal}"
        if goal in domain.reachable(anywhere) - near:
            for room in [hoped.room, *self._rooms]:
                if room in near - self._attempt.searched:
                    self._attempt.searched.add(room)
                    if room == hoped.room:
                        return [MissionStep(None, room)]
                    if steps := await self.blocking(domain.solve, hoped, room):
                        return steps
            lacking = acts - {act for act, room in hoped.affordances if room in near}
            rooms = " or ".join(each for each in self._rooms if each in near)
            reason += f": nothing in {rooms} is known to afford {' or '.join(sorted(lacking or acts))}"
        reason += "".join(f'; the rule "{each}" forbids some steps' for each in sorted(self._objections))
        self._show([], 0, reason)
        raise peis.Error(reason)

    async def _follow(self, steps: list[MissionStep], situation: object) -> None:
        attempt = self._attempt
        if attempt.failures[tuple(steps), situation] >= _TRIES:
            reason = f"it has given up: {attempt.surprises[-1]}"
            self._show([], 0, reason)
            raise peis.Error(reason)
        self.log.info("the plan is to %s", ", then ".join(map(str, steps)))
        for index, step in enumerate(steps):
            self._show(steps, index)
            if surprise := await self._do(step):
                attempt.failures[tuple(steps), situation] += 1
                attempt.surprises = [*attempt.surprises[-9:], f"{step}: {surprise}"]
                self.log.warning("planning again, after %s", attempt.surprises[-1])
                return
        self._show(steps, len(steps))

    async def _do(self, step: MissionStep) -> str | None:
        """Return how its outcome differs from what was expected, if it does."""
        want = {"type": "Going", "to": step.room}
        operator = Operator()
        if step.operator:
            operator = self.operators[step.operator]
            want = operator.want or {"type": operator.affordance or "", "room": step.room}
        if setback := await run_errand(self.me, f"{self.name}-step", {"of": self.robot} | want):
            return setback.why
        with suppress(TimeoutError):
            await asyncio.wait_for(self._facts.until(lambda: not self._surprise(operator)), self.patience)
        return self._surprise(operator)

    def _surprise(self, operator: Operator) -> str | None:
        for fact in operator.adds:
            if failure := peis.unmet(self.facts[fact], self._facts):
                return f'"{fact}" was expected, but {failure}'
        for fact in operator.removes:
            if not peis.unmet(self.facts[fact], self._facts):
                return f'"{fact}" still holds'
        return None

    def _show(self, steps: list[MissionStep], done: int, problem: str | None = None) -> None:
        """As a tuple of its own, since an output goes when the task ends."""
        progress: dict[str, Any] = {"goal": self.bound["goal"], "steps": list(map(str, steps)), "done": done}
        self.me.put("progress", progress | {"surprises": self._attempt.surprises, "problem": problem})
