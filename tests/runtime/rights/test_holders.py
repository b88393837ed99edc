"""The ways round a role that take several steps in the right order, which a random intruder would seldom find."""

import asyncio
from random import Random

import guarded
import pytest
from intruder import Wires

import peis
from peis.ecology.file.load import load
from peis.ontology.functionality import Functionality, Port
from peis.ontology.types import Type
from peis.runtime import system
from peis.runtime.member.member import Member
from peis.runtime.rights.role import Policy
from peis.runtime.system import Act, Advert, Assignment, Device, Status
from peis.space import wire
from peis.testing import in_memory

HOME = """
network:
components:
  lamp:     {use: guarded:Lamp, host: hub}
  door:     {use: guarded:Door, host: hub}
  switcher: {use: guarded:Switcher, host: hub}
  wall:     {use: guarded:Thermometer, host: ada}
  far:      {use: guarded:Thermometer, host: ada-2}
  script:   {host: hub, needs: [{key: lock, type: Locked, command: true}], provides: [{key: damp, type: Humidity}]}
roles: {r: %s}
"""
DAMP = Port("damp", "Humidity")


class Home:
    def __init__(self, ecology, lab, **rights):
        self.me, self.wires, self._lab = ecology.me, Wires(Random(0)), lab
        self.hub = self.wires.trust(self.me.node)
        self.reload(**rights)

    def reload(self, **rights):
        declared = load(self._lab.write("home.yaml", HOME % rights))
        self.me.put(system.ROLES, Policy(declared.roles, declared.placements))

    async def holder(self, name, key="ada"):
        node = self.wires.node(self.wires.grant(key, "r"))
        self.wires.dial(node, self.hub)
        await asyncio.sleep(0.1)
        node.space.directory.is_taken = lambda _: False
        member = Member(node, name, name, lambda: None)
        member.server.open.set()
        return member

    async def believed(self, member, key, value):
        """Return what the hub makes of a holder's tuple."""
        async with self.me.view(f"{member.name}/{key}") as seen:
            member.put(key, value)
            await member.node.settle()
            return seen.get(f"{member.name}/{key}")

    async def stand_by(self, member, pinned):
        """Take assignments, as a component does."""

        def assign(assignment: Assignment, by=""):
            member.put(system.STATUS, Status("running", assignment=assignment, pinned=pinned))

        member.serve(system.ASSIGN, assign)
        await self.believed(member, system.STATUS, Status(pinned=pinned))

    async def offer(self, member, inputs=(), outputs=(DAMP,), **more):
        advert = Advert(member.name.removesuffix(system.PROXY), Functionality(inputs, outputs, **more))
        return (taken := await self.believed(member, system.FUNCTIONALITY, advert)) and taken["functionality"]


@in_memory
async def test_a_proxy_that_came_first_cannot_retype_another_s_outputs(ecology, lab):
    home = Home(ecology, lab, read="Humidity", provide="Humidity")
    proxy = await home.holder("bedroom@proxy")
    assert await home.offer(proxy, outputs=(Port("occupancy", "Humidity"),))
    await ecology.add("bedroom", guarded.Bedroom())
    await ecology.until("bedroom/occupancy", True)
    assert "bedroom@proxy" not in home.hub.space.directory.holders
    assert await proxy.find("*/occupancy") == []


@in_memory
async def test_a_pattern_offers_only_the_types_that_the_file_declares(ecology, lab):
    home = Home(ecology, lab, provide=["wall/**", "ada/**"])
    wall, own = await home.holder("wall"), await home.holder("ada")
    declared = Port("reading", "Temperature", {"room": "lab"})
    assert await home.offer(wall, outputs=(declared,))
    assert not await home.offer(wall, outputs=(Port("reading", "Temperature", {"room": "bedroom"}),))
    assert not await home.offer(wall, (Port("warm", "Comfort"),), (declared,))
    assert not await home.offer(own, outputs=(declared,))
    assert await home.believed(own, "reading", 19) == 19


@in_memory
async def test_an_advert_cannot_bend_types_or_swell_the_search(ecology, lab):
    home = Home(ecology, lab, read="*", provide="Humidity")
    ada = await home.holder("ada")
    rooms = tuple(Port(f"in{n}", "Temperature", {"room": str(n)}) for n in range(10_001))
    assert not await home.offer(ada, rooms)
    assert "inputs" not in await home.offer(ada, rooms, ())
    assert (await home.offer(ada, types={"Gauge": Type("Occupancy")}))["types"] == {"Gauge": {}}


@in_memory
async def test_a_link_that_passed_for_an_input_never_becomes_a_command(ecology, lab):
    home = Home(ecology, lab, read="*", command="Light", provide="Humidity")
    ada, status = await home.holder("ada"), Status(pinned={"a": "door/state"})
    assert await home.offer(ada, (Port("a", "Light"),))
    assert (await home.believed(ada, system.STATUS, status))["pinned"] == status.pinned
    assert not await home.offer(ada, (Port("a", "Light", command=True),))


COMFORT, BY_HAND = Port("a", "Comfort"), {"a": "porter/welcome"}


@pytest.mark.parametrize(
    ("rights", "port", "pinned", "is_locked"),
    [
        ({"read": "*"}, COMFORT, {}, True),
        ({"read": "*"}, Port("a", "Comfort", many=True, optional=True, at_least=0), {}, True),
        ({"read": "Temperature"}, Port("a", "Temperature"), BY_HAND, True),
        ({"read": "Light", "command": "Light"}, Port("a", "Light"), BY_HAND, True),
        ({"read": "*", "command": "Comfort(room=lab)"}, Port("a", "Comfort", {"room": "lab"}), BY_HAND, True),
        ({"read": "*", "command": "Comfort"}, COMFORT, {}, False),
        ({"read": "*", "command": "Comfort"}, COMFORT, BY_HAND, False),
    ],
)
@in_memory
async def test_an_input_starts_only_what_its_role_may_command(ecology, lab, rights, port, pinned, is_locked):
    home = Home(ecology, lab, provide="Humidity", **rights)
    await ecology.add("latch", guarded.Latch())
    await ecology.add("porter", guarded.Porter())
    ada = await home.holder("ada")
    assert await home.offer(ada, (port,))
    await home.stand_by(ada, pinned)
    await ecology.start("air", "Humidity")
    await asyncio.sleep(1)
    assert (await home.me.get("latch/state")).value is is_locked
    if is_locked and not port.many:
        report = await home.me.tasks.report("air")
        assert 'the key "ada" may not have porter started' in repr(report)


@in_memory
async def test_an_input_takes_what_runs_anyway_and_starts_the_holder_s_own(ecology, lab):
    home = Home(ecology, lab, read="*", provide=["Humidity", "Comfort"])
    await ecology.add("bedroom", guarded.Bedroom())
    ada, feeder = await home.holder("ada"), await home.holder("ada.feeder")
    await home.offer(ada, (COMFORT,))
    await home.offer(feeder, (Port("a", "Temperature"),), (Port("b", "Comfort"),))
    for each in (ada, feeder):
        await home.stand_by(each, {})
    await ecology.start("air", "Humidity")
    await asyncio.sleep(0.5)
    assert {*(await home.me.tasks.report("air")).components} == {"ada", "ada.feeder", "bedroom"}


@pytest.mark.parametrize(
    ("read", "is_told"), [("*/@in-force", False), ("*/temperature", False), ("Locked", True), ("*", True)]
)
@in_memory
async def test_settings_are_told_only_to_a_role_that_covers_a_key_and_never_the_file_s(ecology, lab, read, is_told):
    home = Home(ecology, lab, read=[read, "*/@rates"])
    await ecology.add("latch", guarded.Latch())
    await ecology.start("idle", "Humidity")
    ada, configurator = await home.holder("ada"), await home.me.tasks.configurator()
    assert (await ada.call("latch/@describe"))["settings"] == ({"maker": "Acme"} if is_told else {})
    assert "rules" in (await home.me.call(f"{configurator}/@describe"))["settings"]
    assert (await ada.call(f"{configurator}/@describe"))["settings"] == {}


@pytest.mark.parametrize(("command", "passed"), [("Light", None), ("Locked", False)])
@in_memory
async def test_a_proxy_passes_on_only_what_its_program_may_command(ecology, lab, command, passed):
    home = Home(ecology, lab, command=command, provide="Humidity")
    assert await home.believed(await home.holder("script", key="script"), "@command/lock", False) is passed


@in_memory
async def test_a_copied_incarnation_neither_ends_nor_takes_a_lease(ecology, lab):
    home = Home(ecology, lab, uses="socket")
    await ecology.add("lamp", guarded.Lamp())
    switcher = await ecology.add("switcher", guarded.Switcher())
    await ecology.start("light", "Lighting")
    await ecology.until("lamp/state", True)
    ada, copied = await home.holder("ada"), switcher.me.incarnation
    lease = (await home.me.get("socket@keeper/lease/socket")).value
    ada.node.space._queue_for_all(wire.Joined("ada.twin", copied))
    await ada.node.settle()
    asked = {"resource": "socket", "holder": "ada.twin", "incarnation": copied}
    await ada.call("socket@keeper/release", asked)
    for number in (None, lease["number"]):
        with pytest.raises(peis.Refused, match="switcher holds it"):
            await ada.call("socket@keeper/book", asked | {"process": None, "number": number, "insists": False})
    with pytest.raises(peis.Refused, match="only for its own components"):
        await ada.call("socket@keeper/release", {"resource": "socket", "incarnation": copied})
    assert (await home.me.get("socket@keeper/lease/socket")).value == lease
    audited = [t.value for t in await home.me.find("socket@keeper/@audit/*")]
    assert [(each["who"], each["address"]) for each in audited] == [("ada", "socket@keeper/release")]


@in_memory
async def test_a_holder_speaks_in_the_journal_only_for_itself(ecology, lab):
    home = Home(ecology, lab, provide="Humidity")
    ada, supervisor = await home.holder("lock-up"), await home.holder("supervisor-on-ada")
    assert not await home.believed(ada, "@audit/0", Act("root", "call", "door/unlock"))
    assert (await home.believed(ada, "@audit/0", Act("root", "stop", "lock-up")))["address"] == "lock-up/@control"
    assert not await home.believed(ada, "@printed/0", ("wall", "hello"))
    assert await home.believed(supervisor, "@printed/0", ("wall", "hello")) == ["wall", "hello"]
    assert await home.believed(supervisor, "@printed/0", ("door", "locked")) == ["door on ada", "locked"]
    for key, value in (("@log/%s/0", "hello"), ("@device/%s", Device("crash-loop", []))):
        assert await home.believed(supervisor, key % "wall", value)
        assert not await home.believed(supervisor, key % "door", value)
    assert not await home.believed(await home.holder("supervisor-on-ada-2"), "@member", {})


@pytest.mark.parametrize("provide", [["Humidity"], ["Humidity", "front/**"]])
@in_memory
async def test_a_name_that_a_holder_s_supervisor_lists_is_no_bar_to_a_bridge(ecology, lab, provide):
    class Bridge(peis.Component):
        async def run(self):
            await peis.host(self, "front", guarded.Latch())
            await asyncio.Future()

    home = Home(ecology, lab, provide=provide)
    supervisor = await home.holder("supervisor-on-ada")
    asleep = Device("asleep", ["front"], adverts=[Advert("front", Functionality(outputs=(DAMP,)))])
    assert (await home.believed(supervisor, "@device/x", asleep))["components"] == ["front"]
    await ecology.add("bridge", Bridge())
    await ecology.start("shut", "Locked")
    assert (await ecology.task("shut", "running")).components == ["front"]
    await asyncio.sleep(0.1)
    assert (await home.me.get("supervisor-on-ada/@device/x")).value["components"] == []


@pytest.mark.parametrize("how", ["revoked", "revoked after hanging up", "narrowed"])
@in_memory
async def test_a_call_that_is_under_way_ends_with_its_right(ecology, lab, how):
    home, began, ended = Home(ecology, lab, command="test/drive"), asyncio.Event(), asyncio.Event()

    async def drive():
        began.set()
        try:
            await asyncio.Future()
        finally:
            ended.set()

    home.me.serve("drive", drive)
    ada = await home.holder("ada")
    driving = asyncio.create_task(ada.call("test/drive", timeout=3600))
    await began.wait()
    home.reload(command=["test/drive", "Light"])
    await asyncio.sleep(1)
    if how == "revoked after hanging up":
        home.wires.hang_up(ada.node, home.hub)
    assert not ended.is_set()
    if how == "narrowed":
        home.reload(command="Light")
    else:
        home.hub.space.granted.learn([home.wires.issuer.revoke("ada").signed], home.hub.now())
    await asyncio.wait_for(ended.wait(), 0.1)
    home.hub.poke()
    with pytest.raises(peis.OutcomeUnknown):
        await driving


@in_memory
async def test_holders_that_take_turns_at_not_answering_hold_nobody_up_for_long(ecology, lab):
    home = Home(ecology, lab)

    async def come_and_keep_silent():
        while True:
            node = home.wires.node(home.wires.grant("ada", "r"))
            node.space._handle = lambda *_: None
            home.wires.dial(node, home.hub)
            await asyncio.sleep(1)

    coming = asyncio.create_task(come_and_keep_silent())
    await asyncio.sleep(1.5)
    async with asyncio.timeout(3.5):
        await asyncio.gather(home.me.find("*/state"), home.hub.settle())
    coming.cancel()


@in_memory
async def test_a_component_that_never_shows_its_assignment_is_asked_at_a_pace(ecology, lab):
    home, asked = Home(ecology, lab, provide="Humidity"), []
    ada = await home.holder("ada")
    ada.serve(system.ASSIGN, lambda assignment, by: asked.append(assignment))
    ada.put(system.STATUS, Status())
    await home.offer(ada, on_demand=True)
    await ecology.start("damp", "Humidity")
    await asyncio.sleep(5)
    assert 1 < len(asked) < 30
