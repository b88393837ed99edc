"""A card for each room: its readings, its devices with their controls, and the tasks that drive them."""

import asyncio
import functools
from contextlib import suppress
from typing import Any

import msgspec

from peis.configurator.explain import narrate
from peis.configurator.model import schedule
from peis.console.commands import controls
from peis.console.commands.controls import Choice, Offer
from peis.console.panels.board import Board
from peis.console.rooms import NO_ROOM, Item, Room, rooms_of
from peis.console.text import plain, reading
from peis.console.widgets import STATIC, Drawing, Lookup, Region, Search, Tab, empty, text
from peis.errors import Error
from peis.operate import commands
from peis.panels import HOME
from peis.reasons import duration
from peis.runtime import system
from peis.runtime.member.subscription import Tuple
from peis.runtime.notation import parse_want
from peis.runtime.reports import Report
from peis.runtime.system import Commanded, Interface, Status

_ROOMS = 24
_ROWS = 30  # of each sort, in one card
_OLD = 600  # seconds from which a reading shows its age
_MOVED = {"Open", "Cover", "Locked", "VacuumState", "MowerState"}  # whose actions become buttons
_MOVES = {"open", "close", "stop", "lock", "unlock", "start", "pause", "dock", "return_to_base", "start_mowing"}
_LAMPS = {"Light", "Brightness"}


class _Card(Drawing, component=STATIC / "room.js"):
    pass


class HomeView:
    def __init__(self, tab: Tab) -> None:
        self._tab, self._overview, self._desk = tab, tab.overview, tab.desk
        self._rooms: dict[str, Room] = {}
        self._sorted_for: object = None
        self._cards: dict[str, _Card] = {}
        self._interfaces: dict[str, tuple[object, Interface]] = {}  # each with the run that it is of
        self._describing = Lookup(tab, self._describe, period=5)
        self._board = Board(tab, HOME)
        self._search = Search(tab, "Filter by room or device")
        self._notice = Region(self._draw_notice)
        self._grid = Region(self._draw_grid, "rooms")

    async def refresh(self) -> None:
        await self._tab.look(self._sort)
        finds = self._search.finder()
        matching = [name for name, room in self._rooms.items() if finds(name, *room.owners)]
        shown = {name: self._rooms[name] for name in matching[:_ROOMS]}
        facts = await self._tab.look(lambda: self._facts(shown))
        self._grid.show(list(shown))
        for name, card in self._cards.items():
            card.show(**facts[name])
        self._search.set_visibility(len(self._rooms) > 6 or bool(self._search.words))
        self._notice.show(bool(self._rooms), len(matching))
        if self._tab.is_live:
            await self._board.refresh()

    def _sort(self) -> None:
        overview, desk = self._overview, self._desk
        outputs, ontology = overview.outputs(), overview.ontology()
        lost = desk.lost_outputs() if self._tab.is_live else {}
        if (grounds := (outputs, lost, ontology, desk.me.sight)) != self._sorted_for:
            self._sorted_for = grounds
            allowed = {a: port for a, port in outputs.items() if desk.me.may_read(a) or desk.may_set(a)}
            self._rooms = rooms_of(lost | allowed, overview.adverts(), ontology)

    def _facts(self, rooms: dict[str, Room]) -> dict[str, dict[str, Any]]:
        overview = self._overview
        statuses, members, reports = overview.statuses(), overview.members(), overview.reports()
        holders = {
            address: each.holder for address, each in overview.feed(f"*/{system.COMMANDED}/**", Commanded).items()
        }
        if self._tab.is_live and not self._desk.read_only:
            names = {
                name for room in rooms.values() for name in (*room.drivers, *(i.owner for i in room.devices[:_ROWS]))
            }
            runs = {name: (members[name].pid, statuses.get(name, Status()).state) for name in names & members.keys()}
            self._describing.get(runs)

        def note(item: Item) -> str:
            status = statuses.get(item.owner)
            if item.owner not in members:
                return "it is lost" if status is None else ""
            if status and status.state != "running":
                return plain(status.outage or f"it is {status.state}")
            holder = holders.get(f"{item.owner}/{system.COMMANDED}/{item.port.key}")
            return f"driven by {plain(holder)}" if holder else ""

        def device(item: Item) -> Offer:
            holder = holders.get(f"{item.owner}/{system.COMMANDED}/{item.port.key}", "")
            offer = self._device(item, holder)
            offer.note, offer.opens = note(item), item.address
            offer.key = self._key(offer.key)
            return offer

        return {
            name: {
                "name": "No room" if name == NO_ROOM else name,
                "readings": [self._reading(item) for item in room.readings[:_ROWS]],
                "devices": msgspec.to_builtins([*map(device, room.devices[:_ROWS]), *self._settings(room)]),
                "tasks": msgspec.to_builtins([self._task(r) for r, _ in reports if _drives(r, name, room)][:_ROWS]),
                "hidden": sum(max(0, len(each) - _ROWS) for each in (room.readings, room.devices)),
            }
            for name, room in rooms.items()
        }

    def _key(self, key: str) -> str:
        """The outcome of a command says nothing of the past."""
        return key if self._tab.is_live else f"past {key}"

    def _latest(self, address: str) -> Tuple | None:
        return self._overview.feed(address).latest.get(address)

    def _reading(self, item: Item) -> dict[str, Any]:
        update = self._latest(item.address)
        return {
            "address": item.address,
            "label": item.label,
            "value": reading(update and update.value, item.lineage, item.unit),
            "age": f"{duration(update.age)} ago" if update and update.age > _OLD else "",
            "alarming": bool(update and update.value is True and "Presence" not in item.lineage),
        }

    def _interface(self, name: str) -> Interface:
        return self._interfaces[name][1] if name in self._interfaces else Interface()

    def _device(self, item: Item, holder: str) -> Offer:
        update, address = self._latest(item.address), item.address
        schema, buttons = self._interface(item.owner).writable.get(item.port.key), self._buttons(item)
        may_set = self._desk.may_set(address)
        if holder and not self._desk.may_operate():  # no role may overrule a commander
            may_set, buttons = False, []
        if schema is None or not may_set or (buttons and schema.get("type") != "boolean"):
            return Offer(
                address, buttons, label=item.label, state=reading(update and update.value, item.lineage, item.unit)
            )
        offer = controls.for_tuple(address, item.label, schema, item.lineage, update, item.unit)
        offer.is_slider = item.unit == "%" and offer.fields[:1] != [] and None not in offer.fields[0].bounds
        for each in offer.choices if holder else ():
            each.command.force = True
            each.asks = each.asks or _LAMPS.isdisjoint(item.lineage)
            each.caveat = f"That overrules {plain(holder)}, until it next changes its wish."
        taken = {each.label for each in offer.choices}
        offer.choices += [each for each in buttons if each.label not in taken and offer.is_on is None]
        return offer

    def _buttons(self, item: Item) -> list[Choice]:
        """Return the actions that belong to a door, a blind or the like, and that need no argument."""
        if _MOVED.isdisjoint(item.lineage):
            return []
        actions = {key: each for key, each in self._interface(item.owner).actions.items() if not each.get("required")}
        own = [key for key in actions if key.startswith(f"{item.port.key}/")]
        keys = own or ([] if any("/" in key for key in actions) else list(actions))
        return [
            controls.calling(
                label := plain(key).rpartition("/")[2].replace("_", " ").capitalize(),
                address,
                None,
                item.lineage,
                f"{label} {item.label}",
            )
            for key in keys
            if key.rpartition("/")[2] in _MOVES and self._desk.may_call(address := f"{item.owner}/{key}")
        ]

    def _settings(self, room: Room) -> list[Offer]:
        """Return what can be set on the components that drive a room, such as a thermostat's target."""
        return [
            controls.for_tuple(address, plain(f"{name} {key}"), schema, (), self._latest(address), "")
            for name in room.drivers[:_ROWS]
            for key, schema in self._interface(name).writable.items()
            if self._desk.may_set(address := f"{name}/{key}") and address not in self._overview.outputs()
        ]

    def _task(self, report: Report) -> Offer:
        may_change = self._tab.is_live and self._desk.may_start(report.name)
        choices = [controls.for_task(report)] if may_change else []
        for each in choices:
            each.is_primary = False
        note = plain(narrate.brief(report)) if report.state != "stopped" else ""
        if report.next_start and not note:
            note = f"it next starts on {schedule.spell(report.next_start)}"
        return Offer(self._key(f"task {report.name}"), choices, label=plain(report.name), note=note, state=report.state)

    async def _describe(self, runs: dict[str, object]) -> None:
        """What a lost device could do is kept, so that its controls stay."""
        turn = asyncio.Semaphore(8)

        async def describe(name: str) -> None:
            async with turn:
                with suppress(Error):
                    self._interfaces[name] = runs[name], await commands.describe(self._desk.me, name)

        await asyncio.gather(*(describe(n) for n, run in runs.items() if self._interfaces.get(n, (None,))[0] != run))

    def _draw_grid(self, names: list[str]) -> None:
        self._cards = {name: _Card().on("pick", lambda event: self._tab.inspect(event.args)) for name in names}

    def _draw_notice(self, has_any: bool, matching: int) -> None:
        if not has_any and (role := self._desk.role):
            empty("There is nothing to show", f"The role “{role.name}” covers no device or reading that is running.")
        elif not has_any:
            empty("There is no home to show", "Lamps, heating, locks and readings appear here, by their “room”.")
        elif not matching:
            empty("Nothing matches", "The filter looks at the names of rooms and devices.")
        elif matching > _ROOMS:
            text(f"Showing {_ROOMS} of {matching:,} rooms. Filter to see the others.", "muted")


def _drives(report: Report, name: str, room: Room) -> bool:
    if report.instances:  # they are listed themselves
        return False
    used = [*report.components, *(address.partition("/")[0] for address in report.commands)]
    return name in map(_wanted_room, report.wants) or not room.owners.isdisjoint(used)


@functools.lru_cache(4096)
def _wanted_room(want: str) -> str | None:
    with suppress(Error):
        return parse_want(want).properties.get("room")
    return None
