"""Keeps the providers' records of failures, and says what each adds to a cost. Each configurator has its own."""

import dataclasses
import math
import time
from contextlib import suppress

from msgspec import ValidationError, convert
from msgspec.structs import replace

from peis.configurator.model.observation import Observation, Reliance
from peis.configurator.model.records import Record
from peis.configurator.model.settings import Settings
from peis.configurator.observe.failures import Failures, Loss, cut_off
from peis.reasons import Reason
from peis.runtime import system
from peis.runtime.member.member import Member
from peis.runtime.member.view import View
from peis.runtime.reports import Risk
from peis.runtime.system import Presence
from peis.space import values


class RecordBook:
    def __init__(self, me: Member) -> None:
        self._me = me
        self._records: dict[str, Record] = {}
        self._failures = Failures()
        self._members: View[Presence] | None = None  # while we are asked to keep records
        self._hosts: dict[str, str] = {}  # of each member that is present
        self._losses: dict[str, Loss] = {}  # the members that went without a word
        for key, payload in me.saving.copies.items():
            kind, _, name = key.partition("/")
            with suppress(ValidationError):  # such as one in a later format
                if kind == system.FAILURES:
                    self._records[name] = convert(values.decode(*payload), Record)

    def close(self) -> None:
        if self._members is not None:
            self._members.close()
        self._members, self._hosts, self._losses = None, {}, {}
        self.pause()

    def pause(self) -> None:
        """We have missed something, so blame nobody for what we find next."""
        self._failures = Failures()

    def review(self, observation: Observation, reliance: Reliance, settings: Settings) -> Observation:
        """Note new failures, and return the observation with the cost of failing in it."""
        node, half_life = self._me.node, settings.failure_half_life
        if not settings.failure_cost or node.replay_time is not None:  # a replay must come out the same each time
            if self._members is not None:
                self.close()
            return observation
        now = time.time()
        if node.has_overslept:
            self.pause()
        else:
            for name, how in self._judge(observation, reliance).items():
                self._write(name, Record.after_failure(self._records.get(name), how, now, half_life))
        for name, record in list(self._records.items()):
            if record.last > now + half_life:  # the clock was wrong, and it would never fade
                self._write(name, replace(record, last=now))
            elif not record.counted(now, half_life):
                del self._records[name]
                self._me.delete(f"{system.FAILURES}/{name}")

        next_fall = min((each.next_fall(now, half_life) for each in self._records.values()), default=math.inf)
        next_look = min(observation.next_look, self._failures.next_look, node.now() + next_fall - now)
        return dataclasses.replace(observation.risking(self.risks(settings)), next_look=next_look)

    def risks(self, settings: Settings) -> list[Risk]:
        now, risks = time.time(), []
        for name, record in sorted(self._records.items()):
            counted = _rounded(record.counted(now, settings.failure_half_life))
            if cost := _rounded(counted * settings.failure_cost):
                risks.append(Risk(name, cost, counted, record.failures, record.last, record.how))
        return risks

    def _write(self, name: str, record: Record) -> None:
        self._records[name] = record
        write = self._me.keep if self._me.saving.is_loaded else self._me.put  # or we would replace what we can't read
        write(f"{system.FAILURES}/{name}", record)

    def _judge(self, observation: Observation, reliance: Reliance) -> dict[str, Reason]:
        if self._members is None:
            self._members = self._me.view(f"*/{system.MEMBER}", type=Presence).open()
        hosts = {name: presence.host for name, presence in self._members.by_owner().items()}
        dropped, now = self._me.node.space.directory.dropped, observation.now
        losses = self._losses | {name: Loss(host, now) for name, host in self._hosts.items() if name in dropped}
        self._hosts, self._losses = hosts, {name: losses[name] for name in losses.keys() & dropped.keys()}
        unreached = cut_off(self._losses, set(hosts.values()), now)
        return self._failures.review(observation, reliance, dropped.keys(), unreached)


def _rounded(number: float) -> float:
    return float(f"{number:.3g}")
