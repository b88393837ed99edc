"""Reads and acts for one speaker. Owners hold its requests to that speaker's role, and it screens what it reads."""

import asyncio
import itertools
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

import peis
from peis_components.language import wants
from peis_components.language.dialogue import Dialogue, Order
from peis_components.language.sentences import Names

_SETTLING = 5.0  # seconds that a speaker waits to hear whether a task runs, or a lamp has followed


@dataclass
class Reply:
    outcome: Literal["done", "started", "asked"]
    text: str
    task: str = ""
    question: str = ""  # its id
    options: list[str] = field(default_factory=list)


class Deputy:
    """Use it within `peis.on_behalf_of(caller)`. `errands` has the file's task that last served for each doer."""

    def __init__(
        self,
        component: peis.Component,
        caller: peis.Caller,
        outlines: peis.Outlines,
        lamps: peis.Inputs,
        errands: dict[str, str],
    ) -> None:
        self._errands = errands
        self.caller = caller
        self._component, self._me = component, component.me
        self._outputs = {f"{name}/{port.key}": port for name, each in outlines.items() for port in each.outputs}
        ports = {address: self._outputs[address] for address in lamps.sources if address in self._outputs}
        self._lamps = {address: port for address, port in ports.items() if port.writable and "room" in port.properties}
        self._members = list(outlines)
        self._reports: dict[str, peis.Report] = {}

    def readable(self, port: peis.Inputs) -> list[peis.Tuple]:
        return [t for t in port.latest.values() if self._may_read(t.address)]

    def _may_read(self, address: str) -> bool:
        return not self.caller.role or self.caller.role.may_read(address, self._outputs.get(address))

    async def names(self, robots: list[str], places: list[str]) -> Names:
        try:
            self._reports = await self._me.tasks.reports()
        except peis.Error as error:
            raise peis.Refused(str(error)) from None
        families = {name.partition(".")[0] for name in self._reports}
        rooms = {port.properties["room"] for port in self._lamps.values()}
        return Names(robots, sorted({*self._reports, *families}), places, sorted(rooms), self._members)

    async def carry_out(self, order: Order, dialogue: Dialogue, robot: str, stand_off: float) -> Reply:
        rules = await self._me.rules.current()
        if order.verb == "stop":
            return await self._stop(order)
        if not rules.are_known:
            raise peis.Refused("the rules are not known yet")
        if order.verb in ("light", "darken"):
            return await self._switch(order, dialogue, rules)
        if order.verb == "start":
            return await self._start(order.name, f"start the task {order.name}")
        want = wants.want_of(order, dialogue.reference.scene, stand_off)
        offers = [port for port in self._outputs.values() if rules.ontology.is_a(port.type, want["type"])]
        if robot and (order.robot or not offers or any("of" in port.properties for port in offers)):
            want["of"] = robot  # but a door that opens itself needs no robot
        doer = want.get("of", "a robot" if order.verb == "go" else "the ecology")
        understood = await self._component.blocking(wants.in_words, order, dialogue, doer)
        if not offers:
            raise _refusal(understood, f"nothing in this ecology provides {want['type']}")
        if rule := _forbidding(rules, order, want, dialogue):
            raise _refusal(understood, f'the rule "{rule}" forbids it')
        doer = want.get("of") or want["type"].lower()
        declared = self._declared(want, is_addressed=bool(order.robot))
        if (declared or not self.caller.role) and (earlier := self._errands.get(doer)) not in (None, declared):
            with suppress(peis.Refused):  # the new one then finds the robot busy
                await self._me.tasks.stop(str(earlier))
                self._errands.pop(doer, None)
        if not declared:
            return await self._start(f"{self._me.name}-{peis.escape(doer)}", understood, want)
        self._errands[doer] = declared
        return await self._start(declared, understood, is_errand=True)

    # Tasks

    def _declared(self, want: dict[str, str], is_addressed: bool) -> str | None:
        """A role may start only the file's tasks. Name one of those that wants just this."""
        if not (role := self.caller.role):
            return None
        given = [f"{key}={value}" for key, value in want.items() if key != "type"]
        ways = [given] if is_addressed else [given, [each for each in given if not each.startswith("of=")]]
        spellings = [[f"{want['type']}({', '.join(each)})"] for way in ways for each in itertools.permutations(way)]
        for name, report in self._reports.items():
            if role.may_start(name) and report.wants in spellings and report.steps == 1 and not report.commands:
                return name
        return None

    async def _start(self, name: str, understood: str, *want: dict[str, str], is_errand: bool = False) -> Reply:
        tasks = self._me.tasks
        if want and name in self._reports and not self._reports[name].made_at_run_time:
            raise _refusal(understood, f'the file has a task "{name}", and I need that name')
        try:
            await tasks.start(name, *want)
        except peis.Refused as error:
            why = error.detail or str(error)
            is_new = want and self.caller.role
            raise _refusal(understood, f"that needs a new task, and {why}" if is_new else why) from None
        try:
            report = await tasks.wait(name, timeout=_SETTLING)
        except peis.Timeout:
            return Reply("started", f"Understood: {understood}. The task {name} is starting.", name)
        if report.state == "waiting" and report.why and report.why.kind is peis.Kind.HINDERED:
            with suppress(peis.Timeout):  # on a busy machine, a component waits a moment for its first input
                report = await tasks.wait(name, "running", "done", "failed", timeout=_SETTLING)
        if (want or is_errand) and report.state in ("waiting", "failed"):
            await (tasks.remove if want else tasks.stop)(name)  # or the robot might set off when nobody expects it
            raise _refusal(understood, str(report.obstacle))
        why = f": {report.obstacle}" if report.state in ("waiting", "failed") and report.obstacle else ""
        return Reply("started", f"Understood: {understood}. The task {name} is {report.state}{why}.", name)

    async def _stop(self, order: Order) -> Reply:
        names = [order.name] if order.name else self._under_way(order.robot)
        if not names:
            raise peis.Refused('nothing that was asked in words is under way. To stop a task, say "stop" and its name.')
        understood = f"stop the task {' and '.join(names)}"
        unsaved, refusals = [], []
        for name in names:  # one refusal must not keep another robot going
            try:
                unsaved.append(await self._me.tasks.stop(name))
            except peis.Refused as error:
                refusals.append(error.detail or str(error))
        if refusals:
            raise _refusal(understood, "; ".join(refusals + (["the rest is stopped"] if unsaved else [])))
        warning = next((f" That may not outlast a restart: {each}." for each in unsaved if each), "")
        return Reply("done", f"Understood: {understood}.{warning}", names[0])

    def _under_way(self, robot: str) -> list[str]:
        prefix = f"{self._me.name}-"
        own = {name for name, each in self._reports.items() if each.made_at_run_time and name.startswith(prefix)}
        asked = own | set(self._errands.values())
        if robot:
            asked &= {prefix + peis.escape(robot), self._errands.get(robot)}
        return [name for name, each in self._reports.items() if name in asked and each.state not in ("stopped", "done")]

    # Lamps

    async def _switch(self, order: Order, dialogue: Dialogue, rules: peis.Rules) -> Reply:
        speaker, is_on = dialogue.reference.scene.speaker, order.verb == "light"
        room = order.name or (speaker and dialogue.reference.room_of(speaker))
        if not room:
            raise peis.Refused('I don\'t know which room you are in. Name it, as in "turn on the light in the hall".')
        understood = f"switch the light in {room} {'on' if is_on else 'off'}"
        there = {address: port for address, port in self._lamps.items() if port.properties["room"] == room}
        # The configurator links no forbidden lamp, but one may be linked by hand, or the rule may be a moment old.
        bans = {address: _ban(rules, address, port.type, port.properties) for address, port in there.items()}
        lamps = [address for address, rule in bans.items() if not rule]
        if not lamps:
            rule = next(iter(bans.values()), None) or rules.forbidding("Light", room=room)
            raise _refusal(understood, f'the rule "{rule}" forbids it' if rule else "no lamp there can be switched")
        faults = list(filter(None, await asyncio.gather(*(self._set(address, is_on) for address in lamps))))
        if faults:
            others = len(lamps) - len(faults)
            raise _refusal(understood, "; ".join(faults + ([f"the other {others} did follow"] if others else [])))
        return Reply("done", f"Understood: {understood}.")

    async def _set(self, address: str, is_on: bool) -> str | None:
        """Return why a lamp did not follow, if it didn't."""
        try:
            await self._me.set(address, is_on, timeout=_SETTLING)
        except peis.Error as error:
            return str(error)
        async with self._me.view(address) as lamp:
            with suppress(TimeoutError):
                await asyncio.wait_for(lamp.until(lambda: lamp.get(address) is is_on), _SETTLING)
                return None
        return f"{address} was told, but has not shown that it followed"


def _forbidding(rules: peis.Rules, order: Order, want: dict[str, str], dialogue: Dialogue) -> str | None:
    """A want names places by their numbers, so the configurator cannot tell what a rule says of them."""
    robot, room_of = want.get("of"), dialogue.reference.room_of
    about: dict[str, str | None] = {"of": robot or ""}
    if order.thing:  # one that is not recognised may be the thing that a rule protects
        about |= {"thing": order.thing.name or None, "room": room_of(order.thing)}
    entered = [order.name, *(room_of(each) for each in (order.thing if robot else None, order.goal) if each)]
    found = [rules.forbidding(want["type"], **about, to=entered[-1] or order.name)]
    found += [rules.forbidding("Going", of=robot or "", to=room) for room in entered if room]
    return next(filter(None, found), None)


def _ban(rules: peis.Rules, address: str, type: str, properties: dict[str, str]) -> str | None:
    binding = {name: rule for name, rule in rules.in_force.items() if address.partition("/")[0] not in rule.exempt}
    return replace(rules, in_force=binding).forbidding(type, **properties)


def _refusal(understood: str, why: str) -> peis.Refused:
    return peis.Refused(f"I understood: {understood}. But {why}")
