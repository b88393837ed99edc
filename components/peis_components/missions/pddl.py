"""Writes a mission as PDDL, and solves it with Aries. Operators name affordances and rooms, and never an object."""

import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from msgspec import Struct
from unified_planning.environment import Environment
from unified_planning.io import PDDLReader
from up_aries import Aries

_SECONDS = 10.0


class Operator(Struct, forbid_unknown_fields=True):
    affordance: str | None = None
    want: dict[str, str] | None = None
    room: str | None = None
    needs: list[str] = []
    unless: list[str] = []
    adds: list[str] = []
    removes: list[str] = []


class Passage(Struct, forbid_unknown_fields=True):
    between: tuple[str, str]
    needs: list[str] = []


@dataclass(frozen=True)
class MissionStep:
    operator: str | None  # None is to go
    room: str

    def __str__(self) -> str:
        return f"{self.operator} in {self.room}" if self.operator else f"go to {self.room}"


@dataclass(frozen=True)
class MissionState:
    room: str
    facts: frozenset[str]
    affordances: frozenset[tuple[str, str]]  # each an act and a room


class Domain:
    def __init__(self, rooms: Collection[str], passages: Sequence[Passage], operators: Mapping[str, Operator]) -> None:
        self._passages = passages
        self._operators = operators
        self._symbols: dict[tuple[str, str], str] = {}
        self._rooms = {self._symbol("room", each): each for each in rooms}
        self._actions = {self._symbol("do", name): name for name in operators}

    def _symbol(self, kind: str, name: str) -> str:
        """A name may hold any text, so PDDL gets a plain one that no other has."""
        if (kind, name) not in self._symbols:
            symbol = f"{kind}-{re.sub('[^a-z0-9]+', '-', name.lower())}"
            while symbol in self._symbols.values():
                symbol += "_"
            self._symbols[kind, name] = symbol
        return self._symbols[kind, name]

    def _facts(self, names: Iterable[str], form: str = "({})") -> list[str]:
        return [form.format(self._symbol("fact", each)) for each in names]

    def pddl(self, state: MissionState, goal: str) -> tuple[str, str]:
        """Return the domain and the problem. The goal is a room or a fact."""
        actions = []
        true = [f"(in {self._symbol('room', state.room)})", *self._facts(sorted(state.facts))]
        for index, passage in enumerate(self._passages):
            way = self._symbol("way", str(index))
            one, other = (self._symbol("room", each) for each in passage.between)
            true += [f"({way} {one} {other})", f"({way} {other} {one})"]
            before = ["(in ?from)", f"({way} ?from ?room)", *self._facts(passage.needs)]
            actions.append(_action(f"go-{index}", "?from ?room", before, ["(not (in ?from))", "(in ?room)"]))
        for symbol, name in self._actions.items():
            each = self._operators[name]
            before = ["(in ?room)", *self._facts(each.needs), *self._facts(each.unless, "(not ({}))")]
            if each.affordance:
                before.append(f"({self._symbol('affords', each.affordance)} ?room)")
            if each.room:
                before.append(f"(= ?room {self._symbol('room', each.room)})")
            after = [*self._facts(each.adds), *self._facts(each.removes, "(not ({}))")]
            actions.append(_action(symbol, "?room", before, after))
        true += [f"({self._symbol('affords', a)} {self._symbol('room', r)})" for a, r in sorted(state.affordances)]
        wanted = f"(in {self._symbol('room', goal)})" if goal in self._rooms.values() else self._facts([goal])[0]
        parameters = {"fact": "", "affords": " ?room - room", "way": " ?from ?room - room"}
        predicates = [
            f"({symbol}{parameters[kind]})" for (kind, _), symbol in self._symbols.items() if kind in parameters
        ]
        domain = [
            "(define (domain ecology)",
            "(:requirements :strips :typing :negative-preconditions :equality)",
            "(:types room)",
            f"(:constants {' '.join(self._rooms)} - room)",
            f"(:predicates (in ?room - room) {' '.join(predicates)})",
            *actions,
        ]
        problem = ["(define (problem mission) (:domain ecology)", f"(:init {' '.join(true)})", f"(:goal {wanted})"]
        return "\n  ".join(domain) + ")\n", "\n  ".join(problem) + ")\n"

    def reachable(self, state: MissionState) -> set[str]:
        """Return the rooms and facts that could be had if nothing were ever lost. Aries cannot prove that one can't."""
        rooms = {state.room}
        facts = set(state.facts)
        while True:
            before = len(rooms) + len(facts)
            for passage in self._passages:
                if rooms & {*passage.between} and facts >= {*passage.needs}:
                    rooms |= {*passage.between}
            for each in self._operators.values():
                sites = rooms & {each.room} if each.room else rooms
                is_afforded = any(not each.affordance or (each.affordance, room) in state.affordances for room in sites)
                if is_afforded and facts >= {*each.needs}:
                    facts |= {*each.adds}
            if len(rooms) + len(facts) == before:
                return rooms | facts

    def solve(self, state: MissionState, goal: str) -> list[MissionStep] | None:
        if goal not in self.reachable(state):
            return None
        problem = PDDLReader(Environment()).parse_problem_string(*self.pddl(state, goal))
        with open(os.devnull, "w") as log:
            plan = Aries().solve(problem, timeout=_SECONDS, output_stream=log).plan
        if plan is None:
            return None
        steps = [
            MissionStep(self._actions.get(each.action.name), self._rooms[str(each.actual_parameters[-1])])
            for each in plan.actions
        ]
        return self._shortened(steps, state, goal)

    def _shortened(self, steps: list[MissionStep], state: MissionState, goal: str) -> list[MissionStep]:
        """Aries returns the first plan that it finds, in which a step, or a step and its undoing, may serve nothing."""
        for first in range(len(steps)):
            room = state.room
            facts = set(state.facts)
            kept = []
            for step in steps[:first] + steps[first + 1 :]:
                if step.operator:
                    each = self._operators[step.operator]
                    if room != step.room or not facts >= {*each.needs} or facts & {*each.unless}:
                        continue
                    facts = facts - {*each.removes} | {*each.adds}
                elif not any({*p.between} == {room, step.room} and facts >= {*p.needs} for p in self._passages):
                    continue
                room = step.room
                kept.append(step)
            if goal == room or goal in facts:
                return self._shortened(kept, state, goal)
        return steps


def _action(name: str, parameters: str, before: list[str], after: list[str]) -> str:
    return (
        f"(:action {name} :parameters ({parameters} - room)\n"
        f"    :precondition (and {' '.join(before)})\n    :effect (and {' '.join(after)}))"
    )
