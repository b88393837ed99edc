import asyncio
from dataclasses import dataclass

import numpy
import pytest
from peis_devices.site import Site
from peis_devices.site.stream import SILENCE
from site_parts import Display, Door, Heat, Heater, Thermometer
from two_sites import wired

import peis
from peis.ecology.file.load import load
from peis.ontology.builtin import BUILTIN
from peis.recording.real_things import real_things

ALL = {"all": {"read": ["**"], "command": ["**"]}}


async def pair(wire, components, export=("*",), roles=ALL, **settings):
    """Return a lab, which exports, and a home, which has imported it."""
    settings = {"role": next(iter(roles), None)} | settings
    lab = await wire.site("lab", roles, export=list(export), **settings)
    for name, each in components.items():
        await lab.add(name, each)
    home = await wire.site("home", **{"import": ["lab"]})
    await is_up(home)
    return lab, home


async def is_up(ecology, up=True):
    await ecology.until("site/links/lab", lambda link: link["up"] == up)
    await asyncio.sleep(0.5)


async def drained(updates):
    await asyncio.sleep(2)
    return list(iter(updates.take, None))


def carried(wire):
    return b"".join(data for _, data in wire.carried)


@wired
async def test_a_task_uses_a_provider_in_another_site_prefers_a_local_one_and_repairs(wire):
    _, home = await pair(wire, {"thermo": Thermometer(reads=11)}, roles={})
    await home.add("display", Display())
    await home.start("show", "Quantity(of=display)")
    assert (await home.task("show", "running", "lab.thermo")).cost == 12
    await home.until("display/shown", 11)

    await home.add("near", Thermometer(reads=22))
    await home.until("display/shown", 22)
    await home.add("dear", Thermometer(reads=33), cost=50)
    await home.remove("near")
    await home.until("display/shown", 11)

    wire.is_cut = True
    await home.until("display/shown", 33, timeout=SILENCE + 1)
    await home.remove("dear")
    report = await home.task("show", "waiting")
    await asyncio.sleep(SILENCE)
    assert "the link to lab is down: lab does not answer" in str(await home.me.tasks.report("show")), report
    wire.is_cut = False
    await home.until("display/shown", 11)


@wired
async def test_data_flows_only_while_someone_reads_it(wire):
    _, home = await pair(wire, {"thermo": Thermometer(), "door": Door()})
    wire.carried.clear()
    await asyncio.sleep(10)
    assert b"temperature" not in carried(wire)
    async with home.me.view("*/temperature") as view:
        assert await view.until(lambda: view.get("lab.thermo/temperature")) == 20
    await asyncio.sleep(6)
    assert b"open" not in carried(wire)
    wire.carried.clear()
    await asyncio.sleep(10)
    assert b"temperature" not in carried(wire)
    assert await home.me.find("lab.thermo/*") == [], "a value that is no longer followed must not stay"


@wired
async def test_ages_include_the_way_and_steady_values_stay_steady(wire):
    lab, home = await pair(wire, {"thermo": Thermometer(period=1000), "door": Door()})
    wire.delay = 0.2
    await asyncio.sleep(100)
    here, there = await home.me.get("lab.thermo/temperature"), await lab.me.get("thermo/temperature")
    assert there.age <= here.age < there.age + 0.3
    door = await home.me.get("lab.door/open")
    assert (door.is_steady, door.age) == (True, 0)
    assert 100 < door.stood < 104


@wired
@pytest.mark.parametrize("cause", ["link", "owner", "site"])
async def test_a_reader_sees_the_loss_of_an_owner_and_its_return(wire, cause):
    door = Door()
    lab, home = await pair(wire, {"door": door})
    async with asyncio.timeout(60), home.me.subscribe("lab.door/open") as updates:
        assert (await anext(updates)).value is False
        began = home.now
        wire.is_cut = cause == "link"
        if cause == "owner":
            door.me.node.space.remove_owner(door.me.owner)  # as when its process is killed
        elif cause == "site":
            await lab.me.call("site/@control", "stop")
        assert (await anext(updates)).lost
        assert home.now - began < (SILENCE + 1 if cause == "link" else 0.1)
        wire.is_cut = False
        if cause == "owner":
            await lab.remove("door")
            await lab.add("door", Door())
        elif cause == "site":
            await lab.me.call("site/@control", "start")
        assert (await anext(updates)).value is False


@wired
async def test_a_sensor_behind_a_cut_link_is_unknown_and_a_site_that_never_had_a_link_works_alone(wire):
    wire.is_cut = True
    lab = await wire.site("lab", export=["door"])
    await lab.add("door", Door())
    home = await wire.site("home", **{"import": ["lab"]})
    await home.add("own door", Door())
    await home.add("thermo", Thermometer(), when={"all Open": False})
    await home.until("thermo/@status", lambda status: status["state"] == "running")
    wire.is_cut = False
    await is_up(home)
    await home.until("thermo/@status", lambda status: status["state"] == "running")
    wire.is_cut = True
    await is_up(home, False)
    async with home.me.subscribe("thermo/@status") as statuses:
        await asyncio.sleep(30)
        assert {t.value["state"] for t in await drained(statuses)} == {"waiting"}


def test_a_file_with_a_site_is_known_to_have_a_bridge_before_it_runs(lab):
    file = lab.write("lab.yaml", "components: {site: {use: site, with: {server: hub, name: lab, export: [door]}}}")
    assert real_things(load(file).adverts(), BUILTIN) == {"site": "is a bridge"}


@wired
async def test_a_site_that_only_exports_holds_up_no_condition(wire):
    wire.is_cut = True
    lab = await wire.site("lab", export=["door"])
    await lab.add("door", Door())
    await lab.add("thermo", Thermometer(), when={"all Open": False})
    await lab.until("thermo/@status", lambda status: status["state"] == "running", timeout=1)


@wired
@pytest.mark.parametrize("trouble", ["none", "loss", "cut", "slow"])
async def test_every_event_arrives_once_in_order_or_is_counted_as_missed(wire, trouble):
    door = Door()
    _, home = await pair(wire, {"door": door})
    got, missed, total = [], 0, 12_000 if trouble == "slow" else 300

    async def read(updates):
        nonlocal missed
        async for t in updates:
            missed += t.missed
            got.extend([t.value] if t.is_event else [])

    async with home.me.subscribe("lab.door/rang") as updates, home.me.subscribe("lab.door/*", lossy=True):
        reading = asyncio.create_task(read(updates))
        await asyncio.sleep(1)
        wire.loss = 0.2 * (trouble == "loss")
        for number in range(total):
            await door.rang.emit(f"{number:0100}")
            wire.is_cut = trouble == "cut" and 50 < number < 200
            await asyncio.sleep(0 if trouble == "slow" else 0.1)
        await asyncio.sleep(10)
        reading.cancel()
    assert got == sorted(set(got))
    assert len(got) + missed == total
    assert bool(missed) == (trouble in ("cut", "slow"))


@wired
async def test_calls_and_sets_work_as_they_do_at_home(wire):
    door = Door()
    _, home = await pair(wire, {"door": door, "heater": Heater()}, explain=True)
    me, reports = home.me, []
    assert await me.call("lab.door/knock", 1, progress=reports.append) == 1
    assert reports == ["knocking"]
    assert await me.call("lab.door/who") == "site home"
    with pytest.raises(peis.Refused, match=r"^lab.door/jam was refused: the vault is in the way$"):
        await me.call("lab.door/jam", "refuse")
    with pytest.raises(peis.Failed, match="RuntimeError: the vault"):
        await me.call("lab.door/jam", "fail")
    with pytest.raises(peis.Timeout):
        await me.call("lab.door/knock", {"number": 2, "takes": 5}, timeout=1)
    calling = asyncio.create_task(me.call("lab.door/knock", {"number": 3, "takes": 5}))
    await asyncio.sleep(1)
    calling.cancel()
    await asyncio.sleep(10)
    assert (door.begun, door.ended) == ([1, 2, 3], [1])
    assert (await me.call("lab.door/@describe"))["actions"]["knock"]["description"] == "Knock once."

    seq = (await me.get("lab.heater/limit")).seq
    later = await me.set("lab.heater/limit", 7, if_seq=seq)
    assert (await me.get("lab.heater/limit")).value == 7
    with pytest.raises(peis.Conflict):
        await me.set("lab.heater/limit", 8, if_seq=seq)
    await me.set("lab.heater/limit", 8, if_seq=later)
    with pytest.raises(peis.Refused, match="<= 10"):
        await me.set("lab.heater/limit", 11)


@wired
@pytest.mark.parametrize(("held_for", "timeout", "runs"), [(2, 10, True), (2, 1, False), (8, 60, False)])
async def test_a_request_that_was_held_up_runs_only_while_its_caller_waits(wire, held_for, timeout, runs):
    door = Door()
    _, home = await pair(wire, {"door": door})
    wire.held = []
    calling = asyncio.create_task(home.me.call("lab.door/knock", 1, timeout=timeout))
    await asyncio.sleep(held_for)
    wire.held *= 2
    wire.release()
    (outcome,) = await asyncio.gather(calling, return_exceptions=True)
    await asyncio.sleep(20)
    assert door.begun == [1] * runs
    assert outcome == 1 if runs else isinstance(outcome, peis.OutcomeUnknown)


@wired
async def test_no_action_runs_twice_when_packets_are_lost_or_all_are_played_again(wire):
    door = Door()
    _, home = await pair(wire, {"door": door})
    wire.loss = 0.15
    for number in range(50):
        assert await home.me.call("lab.door/knock", number, timeout=600) == number
    wire.loss, recorded = 0, list(wire.carried)
    await home.remove("site")
    for each in recorded:
        wire.send(*each)
    await asyncio.sleep(10)
    assert door.begun == list(range(50))


@wired
async def test_large_values_and_arrays_cross_and_too_large_arguments_are_refused(wire):
    door = Door()
    _, home = await pair(wire, {"door": door})
    image = numpy.arange(3_000_000, dtype="uint8").reshape(1000, 1000, 3)
    door.me.put("image", {"pixels": image})
    assert numpy.array_equal((await home.me.get("lab.door/image")).value["pixels"], image)
    assert numpy.array_equal(await home.me.call("lab.door/echo", {"value": image}), image)
    assert max(len(data) for _, data in wire.carried) < 40_000
    with pytest.raises(peis.Refused, match="the limit between sites is 4,194,304"):
        await home.me.call("lab.door/echo", b"x" * 5_000_000)


@wired
@pytest.mark.parametrize("end", ["stop", "cut", "commander", "importer", "exporter", "role"])
async def test_a_remote_command_is_made_safe_by_the_devices_own_site(wire, end):
    lab, home = await pair(wire, {"heater": Heater()})
    await home.add("heat", Heat())
    await home.start("warm", "Comfort")
    await lab.until("heater/on", True)
    for ecology, address in ((home, "lab.heater/on"), (lab, "heater/on")):
        with pytest.raises(peis.Refused, match="commands"):
            await ecology.me.set(address, False)
    match end:
        case "stop":
            await home.stop("warm")
        case "cut":
            wire.is_cut = True
        case "commander":
            await home.remove("heat")
        case "importer" | "exporter":
            await (home if end == "importer" else lab).remove("site")
        case "role":
            await wire.set_roles(lab, {"all": {"read": ["**"]}})
    await lab.until("heater/on", False, timeout=SILENCE + 1 if end == "cut" else 0.5)
    wire.is_cut = False
    await asyncio.sleep(60)
    assert (await lab.me.get("heater/on")).value == (end == "cut")


@wired
async def test_a_commander_hears_that_another_holds_the_device_or_has_overridden_it(wire):
    lab, home = await pair(wire, {"heater": Heater(), "own heat": Heat()}, ["heater"])
    await lab.start("warm", "Comfort")
    await lab.until("heater/on", True)
    await home.add("heat", Heat())
    await home.start("warm", "Comfort")

    async def unmet(kind):
        await home.until("heat/@status", lambda status: [why["kind"] for why in status["unmet"].values()] == kind)

    await unmet(["held"])
    assert b"own heat" not in carried(wire)
    await lab.stop("warm")
    await unmet([])
    await lab.me.set("heater/on", False, force=True)
    await unmet(["overridden"])


class Mover(peis.Component):
    uses = ["secret wheels"]
    on_demand = True
    temperature = peis.Input("Temperature")
    arrived = peis.Output("Comfort", room="<room>")

    def setup(self):
        self.runs, self.finish = [], asyncio.Event()

    async def run(self):
        self.runs.append((self.bound["room"], dict(self.leases)))
        self.arrived.put(1)
        await self.finish.wait()
        self.finish.clear()

    @peis.action
    def honk(self):
        return "honk"


@wired
async def test_a_component_with_inputs_and_resources_runs_at_its_own_site_for_as_long_as_it_is_wanted(wire):
    mover = Mover()
    lab, home = await pair(wire, {"mover": mover, "thermo": Thermometer()}, ["mover"])
    await lab.start("idle", "Temperature")
    await home.start("go", "Comfort(room=attic)")
    await home.task("go", "running", "lab.mover")
    assert [(room, list(leases)) for room, leases in mover.runs] == [("attic", ["secret wheels"])]
    assert (await lab.me.tasks.report("home uses mover")).components == ["thermo", "mover"]
    with pytest.raises(peis.Refused, match="the task go has booked"):
        await home.me.call("lab.mover/honk")
    assert await home.me.call("lab.mover/honk", force=True) == "honk"
    mover.finish.set()
    await home.task("go", "done")
    await lab.until("mover/@status", lambda status: not status["assignment"]["tasks"])

    await home.start("again", "Comfort(room=cellar)")
    await home.task("again", "running", "lab.mover")
    assert [room for room, _ in mover.runs] == ["attic", "cellar"]
    wire.is_cut = True
    await lab.until("mover/@status", lambda status: status["state"] == "idle", timeout=SILENCE + 1)
    await asyncio.sleep(1)
    assert list(await lab.me.tasks.reports()) == ["idle"]
    assert b"secret" not in carried(wire)
    assert b"thermo" not in carried(wire)


@wired
async def test_a_component_that_its_own_site_needs_is_replaced_and_tried_again_later(wire):
    lab, home = await pair(wire, {"mover": Mover(), "thermo": Thermometer()}, ["mover"])
    await lab.start("secret errand", "Comfort(room=hall)")
    await lab.task("secret errand", "running")
    await home.start("go", "Comfort(room=attic)")
    assert "its site cannot run it now" in str(await home.task("go", "waiting"))
    await lab.stop("secret errand")
    await home.task("go", "running", "lab.mover")
    await lab.start("secret errand", priority=1)
    await lab.task("secret errand", "running")
    await home.task("go", "waiting")
    assert b"secret" not in carried(wire)


@wired
async def test_an_on_demand_source_starts_after_its_reader_listens_and_its_failure_is_told(wire):
    class Bell(peis.Component):
        on_demand = True
        rang = peis.Output("Button", event=True)

        async def run(self):
            await self.rang.emit("first")
            await asyncio.sleep(5)
            raise RuntimeError("secret")

    class Ear(peis.Component):
        rang = peis.Input("Button")
        heard = peis.Output("Text")

        async def run(self):
            async for t in self.rang:
                self.heard.put(t.value)

    lab, home = await pair(wire, {"bell": Bell()})
    await lab._configure()
    await home.add("ear", Ear())
    await home.start("listen", "Text")
    await home.until("ear/heard", "first", timeout=3)
    await home.until("lab.bell/@status", lambda status: status["reason"] == "it failed at its site")
    assert b"secret" not in carried(wire)


@wired
async def test_with_no_role_a_site_reads_and_commands_nothing(wire):
    door, mover = Door(), Mover()
    parts = {"door": door, "heater": Heater(), "mover": mover, "thermo": Thermometer()}
    lab, home = await pair(wire, parts, roles={})
    await lab._configure()
    assert (await home.me.get("lab.heater/on")).value is False
    for request in (home.me.call("lab.door/knock", 1), home.me.set("lab.heater/on", True, force=True)):
        with pytest.raises(peis.Refused, match="no `role`"):
            await request
    await home.add("heat", Heat())
    await home.start("warm", "Comfort(room=hall)")
    assert "no `role`" in str(await home.task("warm", "waiting"))
    assert not (door.begun or mover.runs)


@wired
@pytest.mark.parametrize(("command", "starts"), [(["heat/**"], False), (["heat/**", "Heating"], True)])
async def test_a_site_starts_only_what_commands_no_more_than_its_role_may(wire, command, starts):
    roles = {"guest": {"read": ["**"], "command": command}}
    lab, home = await pair(wire, {"heater": Heater(), "heat": Heat()}, ["heat"], roles)
    await lab._configure()
    await home.start("warm", "Comfort")
    report = await home.task("warm", "running" if starts else "waiting")
    await asyncio.sleep(10)
    assert (await lab.me.get("heater/on")).value is starts
    assert starts or "lacks the right `command` for the type of a device that heat commands" in str(report)
    assert b"Heating" not in carried(wire)


@wired
async def test_each_site_gets_what_its_own_role_allows(wire):
    roles = {"warmth": {"read": ["Temperature", "Heating"], "command": ["Heating"]}, **ALL}
    parts = {"door": Door(), "heater": Heater(), "thermo": Thermometer()}
    lab, home = await pair(wire, parts, roles=roles, role={"home": "warmth", "*": "all", "typo": "nobody"})
    assert [t.owner for t in await home.me.find("lab.*/@member")] == ["lab.heater", "lab.thermo"]
    await home.me.set("lab.heater/on", True)
    with pytest.raises(peis.Refused, match='the role "warmth" lacks the right `command` for heater/limit'):
        await home.me.set("lab.heater/limit", 1)
    with pytest.raises(peis.Timeout):
        await home.me.get("lab.heater/limit", timeout=5)
    other = await wire.site("other", **{"import": ["lab.door"]})
    assert await other.me.call("lab.door/knock", 1) == 1
    typo = await wire.site("typo", **{"import": ["lab"]})
    await typo.until("site/links/lab", lambda link: "not under its `roles:`" in link["problem"])

    async with home.me.view("lab.thermo/*") as view:
        await view.until(lambda: len(view))
        await wire.set_roles(lab, {"warmth": {"read": ["Heating"]}})
        await asyncio.sleep(3)
        assert not view
    assert [t.owner for t in await home.me.find("lab.*/@member")] == ["lab.heater"]


@wired
async def test_a_site_that_the_roles_do_not_name_gets_nothing(wire):
    await pair(wire, {"door": Door()}, role={"home": "all"})
    other = await wire.site("other", **{"import": ["lab"]})
    await other.until("site/links/lab", lambda link: "does not name this site" in link["problem"])
    assert await other.me.find("lab.*/@member") == []


@wired
async def test_nothing_leaves_that_is_not_listed(wire):
    door = Door()
    parts = {"door": door, "vault": Door(), "heater": Heater()}
    _, home = await pair(wire, parts, ["door/open", "door/jam", "configurator", "heater"])
    async with home.me.subscribe("**") as updates:
        await asyncio.sleep(1)
        await door.rang.emit("ding")
        door.me.put("diary", "dear")
        seen = {t.address for t in await drained(updates) if t.owner != "site"}
    assert seen == {"lab.door/open", "lab.heater/on", "lab.heater/limit"}
    described = await home.me.call("lab.door/@describe")
    assert (list(described["actions"]), described["settings"]) == (["jam"], {})
    with pytest.raises(peis.Refused, match="does not say why"):
        await home.me.call("lab.door/jam", "refuse")
    assert [word for word in (b"vault", b"rang", b"ding", b"diary", b"knock") if word in carried(wire)] == []
    with pytest.raises(peis.Refused, match="not exported"):
        await home.me.call("lab.door/knock", 1)


@wired
@pytest.mark.parametrize(("export", "expected"), [("*", []), ("lab.*", []), ("lab.door", ["home.lab.door"])])
async def test_an_import_is_exported_again_only_by_its_full_name(wire, export, expected):
    lab = await wire.site("lab", export=["door"])
    await lab.add("door", Door())
    await wire.site("home", export=[export], **{"import": ["lab"]})
    far = await wire.site("far", **{"import": ["home"]})
    await asyncio.sleep(5)
    assert [t.owner for t in await far.me.find("home.*/@member")] == expected
    for name in expected:
        assert (await far.me.get(f"{name}/open")).is_steady


@dataclass
class Weather:
    wind: float


@dataclass
class Gale(Weather):
    name: str


@wired
async def test_a_type_of_its_own_crosses_with_its_ancestors_and_wants_can_name_a_site(wire):
    class Mast(peis.Component):
        gale = peis.Output(Gale)

        async def run(self):
            self.gale.put(Gale(30, "Ada"))

    class Kite(peis.Component):
        weather = peis.Input(Weather, site="lab")
        wind = peis.Output("Comfort")

        async def run(self):
            async for t in self.weather:
                self.wind.put(t.value.wind)

    _, home = await pair(wire, {"mast": Mast()})
    await home.add("own mast", Mast())
    await home.add("kite", Kite())
    await home.start("fly", "Comfort")
    await home.task("fly", "running", "lab.mast")
    await home.until("kite/wind", 30)


@wired
async def test_a_second_process_with_a_sites_name_is_told_so_and_disturbs_nothing(wire):
    _, home = await pair(wire, {"door": Door()})
    first = (await home.me.get("lab.door/open")).incarnation
    await home.add("twin", Site(server="x", name="home", **{"import": ["lab.x"]}))
    await home.until("twin/links/lab", lambda link: 'another process whose site is named "home"' in link["problem"])
    await asyncio.sleep(20)
    assert (await home.me.get("lab.door/open")).incarnation == first
