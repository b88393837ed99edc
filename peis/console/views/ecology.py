"""The graph of components and links."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from peis.console import folding
from peis.console.folding import Labels
from peis.console.layout import HEIGHT, WIDTH, Layout, lay_out, possible_sources
from peis.console.place import Place
from peis.console.text import plain
from peis.console.widgets import PHONE, STATIC, Drawing, Region, Search, Tab, box, empty, link, named, state, text
from peis.ontology.functionality import Functionality
from peis.operate.overview import LIVE, TROUBLED, ComponentRow, Link
from peis.runtime.system import Advert, Status

_MOST = 1000  # nodes drawn
_NEIGHBOURS = 40  # that are drawn beside the members of a group
_NEWS = 5.0  # seconds for which a new link and a dropped one stand out
_MOURNED = 60.0  # seconds for which a component that has left keeps its place
_ILL = (*TROUBLED, "offline")


class _Graph(Drawing, component=STATIC / "graph.js"):
    pass


@dataclass
class _Known:
    row: ComponentRow
    functionality: Functionality
    pinned: dict[str, str]
    seen: float
    room: str = ""


class EcologyView:
    def __init__(self, tab: Tab) -> None:
        self._tab, self._overview = tab, tab.overview
        self._known: dict[str, _Known] = {}
        self._linked: dict[tuple[str, str], tuple[float, float]] | None = None  # when each was first and last seen
        self._laid_out_for: object = None
        self._layout = Layout(False)
        self._nodes: dict[str, list[str]] = {}
        self._node_of: dict[str, str] = {}
        self._kind = "none"
        self._room = tab.width
        self._looked = 0.0
        with box("toolbar"):
            self._tasks = Region(self._draw_tasks, "tasks")
            with box("chips"):
                self._grouping = Region(self._draw_grouping, "chips")
                self._search = Search(tab, "Filter by name, room, task or state")
        self._notice = Region(self._draw_notice)
        self._graph = _Graph().on("pick", lambda event: self._pick(str(event.args)))

    def _pick(self, id: str) -> None:
        if id.startswith("/"):
            self._tab.go(within=(*self._tab.place.within, id[1:]), group="")
        else:
            self._tab.inspect(id)

    async def refresh(self) -> None:
        overview, place = self._overview, self._tab.place
        rows, adverts, statuses, links, reports, _ = await self._tab.look(
            lambda: (
                overview.components(),
                overview.adverts(),
                overview.statuses(),
                overview.links(),
                overview.reports(),
                overview.ontology(),
            )
        )
        now = overview.me.now()
        self._note(rows, adverts, statuses, now)
        finds = self._search.finder()
        matching = [n for n, k in self._known.items() if finds(n, k.row.device, k.room, k.row.state, *k.row.tasks)]
        self._arrange(matching)

        stale = {f"{name}/{key}" for name, status in statuses.items() for key in status.stale}
        self._graph.show(
            size=[*self._layout.size, WIDTH, HEIGHT],
            nodes=[self._node(id, names) for id, names in self._nodes.items()],
            edges=self._edges(links, stale, now),
            selected=place.open.partition("/")[0],
        )
        instances = {name for report, _ in reports for name in report.instances}  # their task stands for them
        tasks = [(r.name, r.state) for r, _ in reports if r.state != "stopped" and r.name not in instances]
        self._tasks.show(tasks[:8])
        self._grouping.show(replace(place, open=""), self._kind, bool(self._known))
        self._notice.show(bool(self._known), len(self._nodes))

    def _note(
        self, rows: list[ComponentRow], adverts: dict[str, Advert], statuses: dict[str, Status], now: float
    ) -> None:
        lost = self._tab.desk.lost() if self._tab.is_live else []
        listed = {row.name for row in rows}
        for each in (each for each in lost if not each.is_supervisor):
            absent = {name: advert for name, advert in each.members.items() if name not in listed and "@" not in name}
            rows += [ComponentRow(name, each.device, None, "lost", "it stopped answering", []) for name in absent]
            adverts = {name: advert for name, advert in absent.items() if advert} | adverts
        for row in rows:
            known = self._known.setdefault(row.name, _Known(row, Functionality(), {}, now))
            known.row, known.seen = row, now
            status = statuses.get(row.name)
            if status:
                known.pinned = status.pinned
                row.state = "offline" if status.outage and row.state == "waiting" else row.state
            if row.name in adverts and adverts[row.name].functionality is not known.functionality:
                known.functionality = adverts[row.name].functionality
                known.room = folding.room_of(known.functionality)
        self._known = {name: each for name, each in self._known.items() if now < each.seen + _MOURNED}
        for known in self._known.values():
            if known.seen < now:
                known.row = ComponentRow(known.row.name, known.row.device, None, "absent", "it is not there", [])

    def _arrange(self, matching: list[str]) -> None:
        overview, place, known = self._overview, self._tab.place, self._known
        if not place.open:  # the inspector narrows the room, and must not move what has just been clicked
            self._room = self._tab.width // 40 * 40 - 80
        entries = {name for device in overview.devices().values() for name in device.components} - known.keys()
        labels = {
            name: Labels(each.room, each.row.device, family if (family := name.partition(".")[0]) in entries else "")
            for name, each in known.items()
        }
        parts, pinned = (
            {name: getattr(each, what) for name, each in known.items()} for what in ("functionality", "pinned")
        )
        grounds = parts, pinned, labels, matching, overview.ontology(), self._room, place.group, place.within
        if grounds == self._laid_out_for:
            return
        self._laid_out_for = grounds
        sources = possible_sources(parts, pinned, overview.ontology())
        chosen = {name: labels[name] for name in folding.members_of({n: labels[n] for n in matching}, place.within)}
        self._kind = folding.chosen_kind(chosen, place.group)
        is_family = any(each.startswith("each:") for each in place.within)
        nodes = folding.fold(chosen, self._kind, folds_instances=not (is_family or self._search.words))
        if place.within and self._kind == "none":
            near = {source for name in chosen for source in sources[name]}
            near |= {name for name, each in sources.items() if not chosen.keys().isdisjoint(each)}
            if len(near := near - chosen.keys()) <= _NEIGHBOURS:
                nodes |= {name: [name] for name in near}
        urgent = sorted(nodes, key=lambda id: not any(known[name].row.state in _ILL for name in nodes[id]))
        self._nodes = {id: nodes[id] for id in sorted(urgent[:_MOST])}
        self._node_of = node_of = {name: id for id, names in self._nodes.items() for name in names}
        feeding = {
            id: sorted({node_of[source] for name in names for source in sources[name] if source in node_of} - {id})
            if id.startswith("/")
            else list(dict.fromkeys(node_of[source] for source in sources[id] if source in node_of))
            for id, names in self._nodes.items()
        }
        self._layout = lay_out(feeding, self._room, self._tab.width < PHONE)

    def _node(self, id: str, names: list[str]) -> dict[str, Any]:
        x, y = self._layout.centre(id)
        rows = [self._known[name].row for name in names]
        if not id.startswith("/"):
            label, standing, reason = id, rows[0].state, rows[0].reason
            caption = standing if rows[0].device == id else f"{standing} on {rows[0].device}"
        else:
            kind, _, label = id[1:].partition(":")
            states, ill = Counter(row.state for row in rows), [row.name for row in rows if row.state in _ILL]
            standing = "failed" if ill else next((e for e in ("waiting", *LIVE) if e in states), rows[0].state)
            caption = f"{len(rows):,} {'instances' if kind == 'each' else 'components'}"
            if count := len(ill) or states["waiting"]:
                caption = f"{count:,} of {len(rows):,} {'in trouble' if ill else 'waiting'}"
            label, reason = label or "no room", ", ".join(ill[:5])
        facts = {"label": plain(label), "caption": plain(caption), "reason": plain(reason)}
        return {"name": id, "device": rows[0].device, "state": standing, "x": round(x), "y": round(y), **facts}

    def _edges(self, links: list[Link], stale: set[str], now: float) -> list[dict[str, Any]]:
        rates, earlier = {(link.source, link.input): link.rate for link in links}, self._linked
        self._linked = {key: times for key, times in (earlier or {}).items() if now < times[1] + _NEWS}
        for key in rates:
            if key in self._linked and self._linked[key][1] >= self._looked:
                first = self._linked[key][0]
            elif earlier is None:  # it was there when the page opened, so it is no news
                first = now - _NEWS
            else:
                first = now
            self._linked[key] = first, now
        self._looked = now
        edges: dict[str, dict[str, Any]] = {}
        for (source, input), (first, last) in self._linked.items():
            owners = source.partition("/")[0], input.partition("/")[0]
            provider, consumer = (self._node_of.get(each, "") for each in owners)
            is_folded = (provider, consumer) != owners
            if not (provider and consumer) or (is_folded and provider == consumer):
                continue
            if last < now:
                kind = "dropped"
            elif now < first + _NEWS:
                kind = "new"
            else:
                kind = "broken" if input in stale or self._known[owners[0]].row.state not in LIVE else ""
            name = f"{provider} → {consumer} {kind}" if is_folded else f"{source} → {input}"
            path, (x, y) = self._layout.route(provider, consumer)
            per_second = None if is_folded else rates.get((source, input))
            edge = {
                "name": name,
                "ends": [provider, consumer],
                "rate": "" if per_second is None else f"{per_second:g}/s",
            }
            edges[name] = edge | {"kind": kind, "path": path, "x": round(x), "y": round(y)}
        return list(edges.values())

    def _draw_tasks(self, tasks: list[tuple[str, str]]) -> None:
        for name, each in tasks:
            with box("chip"):
                named(name, "strong")
                state(each)

    def _draw_grouping(self, place: Place, kind: str, knows_any: bool) -> None:
        if place.within:
            with link(replace(place, within=place.within[:-1], group=""), "chip"):
                named(f"← Leave {place.within[-1].partition(':')[2] or 'no room'}")
        if knows_any:
            text("Group by", "muted")
            for each in (*folding.KINDS, "none"):
                with link(replace(place, group=each), "chip") as chip:
                    chip.props["aria-current"] = "true" if each == kind else "false"
                    text("nothing" if each == "none" else each)

    def _draw_notice(self, knows_any: bool, drawn: int) -> None:
        if not knows_any and not self._tab.is_live:
            empty("Nothing ran at that moment", "Or this host kept no record of it.")
        elif not knows_any and (role := self._tab.desk.role):
            advice = f"Nothing that the role “{role.name}” covers is running."
            empty(
                "There is nothing to show", advice if role.files else f"No running ecology has the role “{role.name}”."
            )
        elif not knows_any:
            advice = f"This shows the ecology “{self._tab.desk.me.ecology}”. For another, start it with --ecology NAME."
            empty("Nothing has joined yet", advice)
        elif not drawn:
            empty("Nothing matches", "The filter looks at names, devices, rooms, tasks and states.")
        elif drawn == _MOST:
            text(f"At most {_MOST:,} components are drawn. Group or filter them to see the others.", "muted")
