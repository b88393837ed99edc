"""Everything that is wrong now, with one entry for each cause."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from peis.configurator.explain import narrate
from peis.console.access.desk import Desk
from peis.console.access.roll import Lost
from peis.console.access.sight import CONFIGURATOR, SUPERVISOR
from peis.operate.overview import TROUBLED, Overview
from peis.reasons import Kind, duration
from peis.runtime import system
from peis.runtime.reports import Report
from peis.runtime.system import Advert, Device

_STARTING = ("starting", "restarting")
_SLOW_START = 15  # seconds
_IN_ORDER = (Kind.AWAITS, Kind.SCHEDULED)  # a task that waits for these lacks nothing


@dataclass
class Trouble:
    name: str
    state: str
    reason: str
    components: list[str] = field(default_factory=list)  # that it puts out of use
    is_task: bool = False
    lost: Lost | None = None  # what to forget, if it will not return

    @property
    def is_grave(self) -> bool:
        return self.state != "waiting"


def troubles(desk: Desk) -> list[Trouble]:
    overview, lost = desk.overview, desk.lost()
    found = [*_lost(overview, lost), *_processes(desk, lost), *_components(overview)]
    if desk.me.may_read(f"{SUPERVISOR}/{system.DEVICE}/{CONFIGURATOR}"):
        found = [*_missing(overview, found), *found]
    return sorted([*found, *_tasks(overview)], key=lambda each: not each.is_grave)


def _lost(overview: Overview, lost: list[Lost]) -> Iterator[Trouble]:
    """Those that no supervisor speaks of."""
    now, devices = overview.me.now(), overview.devices()
    unwatched = [each for each in lost if each.device not in devices]
    hosts = {each.host for each in lost if each.is_supervisor}
    alive = {each.host for each in overview.members().values()}
    for each in unwatched:
        when = f"{duration(now - each.since)} ago"
        if each.is_supervisor:
            names = [
                name for one in unwatched if one.host == each.host and not one.is_supervisor for name in one.members
            ]
            if each.host in alive:
                reason = f"it stopped answering {when}, so nothing restarts a process there that ends"
                yield Trouble(f"peis up on {each.host}", "lost", reason, names, lost=each)
            else:
                yield Trouble(f"The host {each.host}", "lost", f"it stopped answering {when}", names, lost=each)
        elif each.host not in hosts:
            reason = f"its process on {each.host} stopped answering {when}"
            yield Trouble(each.device, "lost", reason, list(each.members), lost=each)


def standing(desk: Desk, name: str, device: Device, members: Collection[str]) -> tuple[str, str] | None:
    """Return the state and the reason of a supervised process that is down."""
    has_crashed = device.why and device.why.kind not in (Kind.RESTARTED, Kind.RELOADED)
    if has_crashed and device.state in ("starting", "restarting", "crash-loop"):
        return "crash-loop" if device.state == "crash-loop" else "restarting", f"{device.reason} (peis logs {name})"
    if device.state in _STARTING and _ages(desk.overview).get(name, 0) > _SLOW_START:
        return device.state, f"its process has been starting for over {_SLOW_START} s (peis logs {name})"
    if device.state == "running" and _absent(desk, device, members) == device.components:
        return "lost", f"its process does not answer (peis logs {name})"
    return None


def _ages(overview: Overview) -> dict[str, float]:
    """Return for how long each process has been in its state."""
    updates = overview.feed(f"*/{system.DEVICE}/*", Device).latest
    return {address.rpartition("/")[2]: update.age for address, update in updates.items()}


def starting(overview: Overview) -> int:
    return sum(each.state in _STARTING for each in overview.devices().values())


def _absent(desk: Desk, device: Device, members: Collection[str]) -> list[str]:
    """What a role may not see is not thereby missing."""
    return [each for each in device.components if each not in members and desk.me.may_read(f"{each}/{system.MEMBER}")]


def _processes(desk: Desk, lost: list[Lost]) -> Iterator[Trouble]:
    members = desk.overview.members()
    for name, device in desk.overview.devices().items():
        if down := standing(desk, name, device, members):
            guests = [member for each in lost if each.device == name for member in each.members]
            yield Trouble(name, *down, list(dict.fromkeys([*device.components, *guests])))
        elif device.state == "running":
            for each in _absent(desk, device, members):
                yield Trouble(each, "lost", f"it has not joined (peis logs {name})", [each])


def _components(overview: Overview) -> list[Trouble]:
    """A bridge that is out of reach stands for all its devices."""
    statuses, adverts = overview.statuses(), overview.adverts()
    found = {
        name: Trouble(name, "offline" if status.outage else status.state, status.outage or status.reason, [name])
        for name, status in statuses.items()
        if status.state in TROUBLED or (status.outage and status.state != "stopped")
    }
    for name in [name for name in found if name in adverts]:
        if (parent := adverts[name].parent) in found:
            found[parent].components += found.pop(name).components
    return list(found.values())


def _missing(overview: Overview, found: list[Trouble]) -> Iterator[Trouble]:
    """What is gone may have gone before the console came, or in good order."""
    members, devices = overview.members(), overview.devices()
    explained = {name for each in found for name in each.components}
    has_supervisor = any(map(system.SUPERVISOR.fullmatch, members))
    configurators = [name for name in members if system.RESERVED.fullmatch(name) and name.startswith(CONFIGURATOR)]
    if configurators and not has_supervisor and not any(each.lost and each.lost.is_supervisor for each in found):
        yield Trouble("peis up", "lost", "it does not answer, so nothing restarts a process that ends")
    statuses = overview.statuses()
    stopped = [name for name in configurators if name in statuses and statuses[name].state == "stopped"]
    if stopped and stopped == configurators:
        yield Trouble(stopped[0], "stopped", "no task is started or repaired until it runs again", stopped)
    known = (
        explained | members.keys() | statuses.keys() | {name for each in devices.values() for name in each.components}
    )
    declared = {each.name for file in overview.feed(f"*/{system.DECLARED}", list[Advert]).values() for each in file}
    if absent := sorted(declared - known):
        yield Trouble("Another host", "absent", "the file has components that no `peis up` runs", absent)


def _tasks(overview: Overview) -> Iterator[Trouble]:
    for report, _ in overview.reports():
        ignored = [str(why) for why in report.unmet.values() if why.kind in (Kind.IGNORED, Kind.UNSENT)]
        if report.instances:
            continue
        if report.state == "failed" or _is_held_up(report):
            yield Trouble(report.name, report.state, narrate.brief(report), is_task=True)
        elif ignored:
            yield Trouble(report.name, "unmet", "; ".join(ignored), is_task=True)


def _is_held_up(report: Report) -> bool:
    """A heater that waits for a window to close is in order."""
    if report.state != "waiting" or report.settling or not report.why or report.why.kind in _IN_ORDER:
        return False
    lacks = report.lacks
    return not (lacks and all(any(each.why.is_a_condition for each in lack.alternatives) for lack in lacks))
