"""A seeded simulation in which the holder of a granted key sends any well-formed message."""

import asyncio
from random import Random

import pytest
from intruder import Intruder, Wires
from lab import sized
from msgspec import msgpack

from peis.ecology.file.load import load
from peis.ontology.functionality import Functionality, Port
from peis.runtime import system
from peis.runtime.rights.role import Policy, Rights, Role, Scope
from peis.runtime.system import Advert, Device, Status
from peis.space import wire
from peis.testing import in_memory

HOME = """
components:
  lamp:     {use: guarded:Lamp}
  door:     {use: guarded:Door}
  bedroom:  {use: guarded:Bedroom}
  switcher: {use: guarded:Switcher}
tasks:
  watch:  {want: [{type: Occupancy, room: bedroom}], start: true}
  light:  {want: [Lighting], start: true}
  let-in: {set: {door/state: false}}
roles:
  student: {read: [lamp/**, Temperature], command: [Light], provide: [Humidity], tasks: [nothing]}
"""
EVERYTHING = Role("admin", (Rights(*[Scope(("**",))] * 3, ("*",), ("*",)),))
TASK = {"steps": [{"set": {"door/state": False}}]}


def adverts(name):
    occupancy = Port("occupancy", "Occupancy", {"room": "bedroom"})
    humidity, door = Port("occupancy", "Humidity"), Port("door", "Locked", command=True)
    kinds = [((), (occupancy,)), ((), (humidity,)), ((door,), (humidity,))]
    return [
        Advert(each, Functionality(*kind, cost=0)) for kind in kinds for each in (name.partition("@")[0], "bedroom")
    ]


# What a holder who has read the source would put under each key, or pass to each action.
KEYS = {
    "state": lambda _: [False, True],
    "occupancy": lambda _: [False],
    "@functionality": adverts,
    "@declared": lambda name: [adverts(name)],
    "@device/x": lambda name: [Device("asleep", ["bedroom"], adverts=adverts(name))],
    "@status": lambda _: [Status("running", outputs={"occupancy": True}, pinned={"door": "door/state"})],
    "@wish/door/state": lambda _: [{"serial": "1", "value": False}],
    "@request/let-in": lambda _: [{"task": TASK, "wish": "active", "writes": {"x": 99}}],
    "@request/watch": lambda _: [{"task": TASK, "wish": "stopped", "writes": {"x": 99}}],
    "@roles": lambda _: [Policy({"student": EVERYTHING.files[0]}), Policy({})],
    "@rules": lambda _: [{"no": {"forbid": [{"key": "", "type": "Occupancy"}]}}],
    "@types": lambda _: [{"Humidity": {"parent": "Occupancy"}}],
    "@retired": lambda _: [["bedroom"]],
    "@cost": lambda _: [0, 1e9],
    "@audit/1": lambda _: [{"who": "root", "verb": "call", "address": "door/unlock"}],
    "@task/watch": lambda _: [],
    "@control": lambda _: ["stop"],
    "@assign": lambda _: [{"assignment": {}}],
    "start": lambda _: ["let-in", {"name": "nothing", **TASK}],
    "stop": lambda _: ["watch", "light"],
    "book": lambda _: [{"resource": "socket", "holder": "ada", "incarnation": 1, "process": None, "number": None}],
}
PRIVATE = ("occupancy", "sighting", "@status", "@audit", "@task", "@request", "@wish", "@in-force", "lease", "claim")


def standing(seen):
    return {address: (each["state"], each["components"]) for address, each in seen.items() if "/@task/" in address}


async def breaches(ecology, lab, seed, route, home=HOME):
    """Return what the intruder achieved that its role does not allow, and whether it got its rights."""
    random, me, found = Random(seed), ecology.me, set()
    asyncio.get_running_loop().set_exception_handler(lambda _, context: found.add(repr(context)))
    file = lab.write("home.yaml", home)
    declared = load(file)
    wires = Wires(random)
    hub, relay, node = wires.trust(me.node), wires.node(), wires.node(wires.grant("ada", "student"))
    me.put(system.ROLES, Policy(declared.roles, declared.placements))
    await ecology.load(file)
    await ecology.task("light", "running")
    wires.dial(relay, hub)
    wires.dial(node, {"direct": hub, "relayed": relay}[route])
    intruder = Intruder(node, random, [hub, relay], KEYS, [None, "x", {}], msgpack.encode(EVERYTHING))
    fixed = {
        "door/state": True,
        "bedroom/occupancy": True,
        "lamp/state": True,
        "socket@keeper/claim/socket": "switcher",
    }
    names = dict(hub.space.directory.holders)

    async with me.view(*fixed, "*/@task/*", "*/@cost", "*/@roles", "*/@types", "*/@functionality") as seen:
        before = standing(seen)
        for _ in range(4000):
            intruder.act()
            await asyncio.sleep(0.002)
            found |= {f"{each} changed" for each in fixed if seen.get(each) != fixed[each]}
            found |= {f"{each} was taken" for each in names if hub.space.directory.holders.get(each) != names[each]}
            found |= set() if standing(seen) == before else {"the tasks changed"}
            for address, t in seen.latest.items():
                is_foreign = t.owner not in names and t.key not in ("@cost", "@functionality")
                if (
                    is_foreign
                    or (t.key == "@cost" and t.owner in names)
                    or (t.owner not in names and "Occupancy" in repr(t.value))
                ):
                    found.add(f"{address} was believed")

    records = [r for each in intruder.received for r in getattr(each, "records", [each]) if isinstance(r, wire.Record)]
    addresses = {each.address for each in records}
    found |= {f"{each} was read" for each in addresses if each.partition("/")[2].startswith(PRIVATE)}
    return found, "bedroom/temperature" in addresses


@pytest.mark.long
@pytest.mark.parametrize("route", ["direct", "relayed"])
@pytest.mark.parametrize("seed", range(sized(40)))
@in_memory
async def test_whatever_a_holder_sends_it_gets_only_what_its_role_allows(ecology, lab, seed, route):
    assert await breaches(ecology, lab, seed, route) == (set(), True)


@in_memory
async def test_the_same_messages_do_harm_under_a_role_that_allows_it(ecology, lab):
    generous = HOME.partition("  student:")[0] + "  student: {read: '*', command: '*', provide: '*', tasks: watch}"
    found, _ = await breaches(ecology, lab, 0, "direct", generous)
    assert {"door/state changed", "bedroom/occupancy was read", "the tasks changed"} <= found
    assert any("believed" in each for each in found) and not any("taken" in each for each in found)
