"""Takes requests to reload the file, one at a time, and says what came of each."""

import asyncio
import dataclasses
import functools
import os
import traceback
from collections.abc import Callable, Coroutine, Mapping
from pathlib import Path
from typing import Any, TypeVar

from msgspec.structs import replace

from peis.ecology import ledger
from peis.ecology.compare import Comparison, compare, only_device, refusal
from peis.ecology.file.afresh import load_afresh
from peis.ecology.file.declaration import Ecology
from peis.ecology.file.doubts import doubts
from peis.ecology.supervisor import rewiring
from peis.ecology.supervisor.arrivals import Arrivals
from peis.ecology.supervisor.logs import Echo
from peis.ecology.supervisor.running import Running
from peis.errors import Error, Invalid, Refused, describe
from peis.reasons import Kind, Reason, because
from peis.runtime import system
from peis.runtime.locality import is_proved
from peis.runtime.redaction import SHORTEST, without
from peis.runtime.reloads import Difference, Reloaded, RunningFile, Setup, variables_in
from peis.runtime.rights.caller import callers_name
from peis.runtime.system import Advert, Status

T = TypeVar("T")

_NOT_LOCAL = "a reload must be asked for on the host itself, by the user that runs `peis up`"


@dataclasses.dataclass
class Origin:
    """How `peis up` came by its ecology, so that it can do so again."""

    path: Path  # with its links unresolved, as one may come to point elsewhere
    is_renamed: bool = False  # by --ecology, so that the file's own name means nothing
    is_watched: bool = False
    environment: dict[str, str] = dataclasses.field(default_factory=lambda: dict(os.environ))
    variables: dict[str, str] = dataclasses.field(default_factory=dict)  # that reloads have given other values
    hung_up: asyncio.Event = dataclasses.field(default_factory=asyncio.Event)  # SIGHUP


class Reloader:
    def __init__(self, running: Running, origin: Origin | None, echo: Echo, group: asyncio.TaskGroup) -> None:
        self._running, self._me, self._origin, self._group = running, running.me, origin, group
        self._say = functools.partial(echo, "peis")
        self._turn = asyncio.Lock()
        self._is_closing = False
        self._me.serve(system.RELOAD, self._asked_to_reload)
        self._me.serve(system.RESTART, self._asked_to_restart)

    async def serve(self) -> None:
        try:
            if not self._origin:
                await asyncio.Future()
                return
            if self._origin.is_watched:
                self._group.create_task(self._watch(self._origin))
            while True:
                await self._origin.hung_up.wait()
                self._origin.hung_up.clear()
                await self._reload_unasked("SIGHUP")
        finally:
            self._is_closing = True

    async def _watch(self, origin: Origin) -> None:
        from peis.ecology.supervisor.edits import edits

        async for _ in edits(lambda: (origin.path, self._running.ecology), self._say):
            await self._reload_unasked("peis up --watch")

    async def _reload_unasked(self, who: str) -> None:
        try:
            await self._in_turn(lambda: self._reload(None, False, {}, who))
        except Refused:
            return  # it has been told

    async def _asked_to_reload(
        self, file: str = "", dry_run: bool = False, variables: Mapping[str, str] = {}, proof: str = ""
    ) -> Reloaded:
        who = callers_name()
        if not is_proved(self._me.ecology, proof):
            self._note(who, self._running.ecology.path, Refused(_NOT_LOCAL))
            raise Refused(_NOT_LOCAL)
        return await self._in_turn(lambda: self._reload(Path(file) if file else None, dry_run, variables, who))

    async def _asked_to_restart(self, device: str, variables: Mapping[str, str] = {}, proof: str = "") -> Reason | None:
        who = callers_name()
        if variables and not is_proved(self._me.ecology, proof):
            raise Refused(_NOT_LOCAL)
        return await self._in_turn(lambda: self._restart(device, variables, who))

    async def _in_turn(self, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """The work is ours: a caller that leaves must not stop it halfway, and the end of `peis up` must."""

        async def take_turn() -> T | Error:
            async with self._turn:
                try:
                    return await work()
                except Error as error:
                    return error
                except Exception as error:  # which must not take the whole ecology down
                    for line in traceback.format_exc().splitlines():
                        self._say(line)
                    return Error(f"the reload broke off, and may be half done: {describe(error)}")

        if not self._is_closing:
            task = self._group.create_task(take_turn())
            await asyncio.wait([task])
        if self._is_closing or task.cancelled():
            raise Refused("`peis up` is stopping. It reads the file when it next starts.")
        if isinstance(result := task.result(), Error):
            raise Refused(str(result))
        return result

    async def _reload(self, file: Path | None, dry_run: bool, variables: Mapping[str, str], who: str) -> Reloaded:
        if not self._origin:
            raise Refused("a demo cannot be reloaded. To edit one, copy its file and run that with `peis up`.")
        origin, path = self._origin, file or self._origin.path
        try:
            new = await self._load(origin, path, variables)
            if dry_run:
                foreseen = await self._preview(new)
                return replace(foreseen, warnings=[*foreseen.warnings, *doubts(new)])
            done = await self._apply(new)
        except asyncio.CancelledError:
            if not dry_run:
                self._me.trail.note(who, "reload", str(path), outcome="unknown: `peis up` was stopped meanwhile")
            raise
        except Error as error:
            if not dry_run:
                secrets = variables_in(path, origin.environment | origin.variables | dict(variables)).values()
                self._note(who, path, Error(without((each for each in secrets if len(each) >= SHORTEST), str(error))))
            raise
        origin.path, origin.variables = path, origin.variables | dict(variables)
        warnings = [*doubts(new), *await self._still_failing(done), *await self._hosts_behind()]
        done = replace(done, warnings=[*done.warnings, *warnings])
        self._note(who, path, done)
        return done

    async def _still_failing(self, done: Reloaded) -> list[str]:
        """Whoever reloads again after a failure would take "nothing changed" to mean that all is well."""
        statuses, daemons = await self._me.read(f"*/{system.STATUS}", Status), self._running.daemons
        warnings = []
        for name, declared in self._running.ecology.components.items():
            status, device = statuses.get(f"{name}/{system.STATUS}"), daemons.devices.get(declared.device)
            why = status.why if status and status.state == "failed" else None
            if detail := daemons.unstarted.get(declared.device, {}).get(name):
                why = because(Kind.RAISED, detail=detail)
            elif device and device.state in ("restarting", "crash-loop"):
                why = device.why
            if why and name not in {*done.added, *done.restarted, *done.failed}:
                warnings.append(f"{name} is still failing: {because(Kind.ENDED, why, device=declared.device)}")
        return warnings

    async def _hosts_behind(self) -> list[str]:
        ours = self._running.ecology
        files = (await self._me.read(f"*/{system.FILE}", RunningFile)).values() if ours.hosts else ()
        hosts = sorted(each.host for each in files if each.host and each.digest != ours.digest)
        return [f'the host "{host}" runs another file. Copy this one there, and reload there too.' for host in hosts]

    async def _restart(self, device: str, variables: Mapping[str, str], who: str) -> Reason | None:
        """A process that starts again takes what the file now says of it. Return a warning if any edit is left."""
        running, origin = self._running, self._origin
        if not origin:
            running.daemons.restart(device)
            return None
        old = running.ecology
        try:
            new = await self._load(origin, origin.path, variables)
        except Error as error:
            running.daemons.restart(device)
            return because(Kind.UNREAD, detail=error)
        own = only_device(device, old, new) or old
        left = await self._compare(own, new)
        taken = await self._compare(old, own)
        if taken.differences:
            done = await self._apply(own if left.differences else new)
            origin.variables |= variables
            self._note(who, origin.path, done)
            if done.failed:
                raise Refused("\n".join(done.failures()))
        if device not in taken.devices:
            running.daemons.restart(device)
        if device in left.devices:
            return because(Kind.NEEDS_RELOAD)
        return because(Kind.UNAPPLIED, file=origin.path) if left.differences else None

    async def _load(self, origin: Origin, path: Path, variables: Mapping[str, str]) -> Ecology:
        old = self._running.ecology
        new = await load_afresh(path, old, origin.environment, origin.variables | dict(variables))
        new = dataclasses.replace(new, name=old.name) if origin.is_renamed else new
        if why := refusal(old, new):
            raise Invalid(f"{path}: {why}")
        holders = self._me.node.space.directory.holders
        for keeper in (name for names in new.keepers_by_daemon().values() for name in names):
            peer = holders[keeper].peer if keeper in holders else None
            if peer and peer.route.remote and not old.is_here(old.keepers.get(keeper, "")):
                resource, host = keeper.removesuffix(system.KEEPER), old.placed[old.keepers[keeper]]
                raise Invalid(f'{path}: the host "{host}" still keeps "{resource}". Reload there first.')
        return new

    async def _compare(self, old: Ecology, new: Ecology) -> Comparison:
        do_guests_matter = (old.types, old.templates) != (new.types, new.templates)
        guests = [each for each in await self._adverts() if each.parent] if do_guests_matter else []
        return compare(old, new, guests, ledger.written(self._running.claim.ledger))

    async def _adverts(self) -> list[Advert]:
        return list((await self._me.read(f"*/{system.FUNCTIONALITY}", Advert)).values())

    def _claim(self, new: Ecology, comparison: Comparison) -> set[str]:
        names = {*new.member_names()} - {*self._running.ecology.member_names()}
        if taken := self._running.claim.take(sorted(names), self._running.daemons.members_of(comparison.devices)):
            advice = "If it moves here from another host, reload there first." if new.hosts else "See `peis ls`."
            raise Invalid(f"{new.path}: something else in the ecology is already named {taken}. {advice}")
        return names

    async def _preview(self, new: Ecology) -> Reloaded:
        old = self._running.ecology
        comparison = await self._compare(old, new)
        self._running.claim.release(self._claim(new, comparison))
        if not comparison.differences:
            return _summary(new, True, comparison, {}, {})
        try:
            before = await rewiring.present(self._me)
            after = await rewiring.foreseen(self._me, old, new, comparison, await self._adverts())
        except Error as error:
            return _summary(new, True, comparison, {}, {}, warnings=[f"how tasks would be wired is unknown: {error}"])
        return _summary(new, True, comparison, before, after)

    async def _apply(self, new: Ecology) -> Reloaded:
        running = self._running
        comparison = await self._compare(running.ecology, new)
        self._claim(new, comparison)
        if not comparison.differences:
            await running.change(new, comparison)  # it may have another path, or differ for other hosts
            await running.finish()
            return _summary(new, False, comparison, {}, {})
        async with Arrivals(running, comparison) as arrivals, rewiring.Reports(self._me) as reports:
            before = reports.setups()
            await running.change(new, comparison)
            await arrivals.joined()
            warnings = await running.finish()
            if comparison.devices or comparison.proxies:
                await reports.settled()  # as most components run only once they are chosen
                await arrivals.proved()
                running.retire(arrivals.departed())
            await reports.settled()
            failed = {name: str(why) for name, why in arrivals.failed.items()}
            warnings += arrivals.outages()
            return _summary(new, False, comparison, before, reports.setups(), failed=failed, warnings=warnings)

    def _note(self, who: str, path: Path, outcome: Reloaded | Error) -> None:
        """Every reload but a dry run ends here."""
        if isinstance(outcome, Error):
            lines = [f"the reload by {who} was refused, and changed nothing:", *str(outcome).splitlines()]
            self._me.trail.note(who, "reload", str(path), outcome=f"refused: {outcome}")
        else:
            names = {"added": outcome.added, "removed": outcome.removed, "restarted": outcome.restarted}
            ending = f"failed: {'; '.join(outcome.failures())}" if outcome.failed else "done"
            self._me.trail.note(who, "reload", str(path), names | {"tasks": list(outcome.tasks)}, ending)
            lines = [f"reloaded by {who}:", *outcome.lines(), *outcome.warnings, *outcome.failures()]
        for index, line in enumerate(lines):
            self._say(f"  {line}" if index else line)


def _summary(
    new: Ecology,
    dry_run: bool,
    comparison: Comparison,
    before: Mapping[str, Setup],
    after: Mapping[str, Setup],
    **more: Any,
) -> Reloaded:
    tasks = rewiring.task_changes(comparison, before, after)
    changes = [each for each in comparison.differences if each.subject != "task"]
    changes += [Difference("task", name, each.change) for name, each in tasks.items()]
    added, removed, restarted = (comparison.names("component", verb) for verb in ("added", "removed", "restarted"))
    return Reloaded(str(new.path), dry_run, added, removed, restarted, tasks, changes, **more)
