"""Wrong settings, and sites that do not keep to the protocol."""

import asyncio
import random
from contextlib import asynccontextmanager
from dataclasses import dataclass

import pytest
from lab import sized
from msgspec import Raw, msgpack
from peis_devices.site import Site
from peis_devices.site.messages import Ask, Hello, Listed, Offer, Read, Reply, Update, Use, Wish
from peis_devices.site.sessions import Sessions
from site_parts import Door, Heater, Thermometer
from two_sites import wired

import peis
from peis.ontology.functionality import Port
from peis.ontology.types import Type
from peis.runtime.system import Device

SEED = "SU" + "A" * 56


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"name": "my lab"}, 'the `name` "my lab" must be'),
        ({"name": "a.b"}, "must be 1 to 64"),
        ({"server": "nats://me:hunter2@hub"}, "holds no login"),
        ({"server": "hub:4222,hub:4223"}, "several as a list"),
        ({"server": "http://hub"}, "tls://HOST:PORT"),
        ({"server": []}, "lists no server"),
        ({"export": []}, "would do nothing"),
        ({"export": ["door/@status"]}, 'cannot export "door/@status"'),
        ({"import": ["*"]}, "Write SITE, or SITE.COMPONENT"),
        ({"import": ["other/door"]}, "Write SITE, or SITE.COMPONENT"),
        ({"import": ["lab.door"]}, "is this site"),
        ({"imports": ["x"]}, 'Did you mean "import"?'),
        ({"password": "hunter2"}, "go together"),
        ({"token": "hunter2", "nkey": "x"}, "only one of"),
        ({"nkey": SEED}, "`nkey` is the path of a file"),
        ({"credentials": __file__}, "holds no JWT"),
        ({"role": {"my home": "x"}}, "under `role`"),
        ({"tls": {"ca": "absent.crt"}}, "cannot use absent.crt"),
    ],
)
def test_a_wrong_setting_is_named_and_no_secret_is_repeated(settings, words):
    with pytest.raises(peis.Invalid) as caught:
        Site(**{"server": "hub", "name": "lab", "export": ["door"]} | settings)
    assert words in str(caught.value)
    assert "hunter2" not in str(caught.value) and SEED not in str(caught.value)


@asynccontextmanager
async def rogue(wire):
    """Yield the sessions of a site that says what it likes, and a queue of those that others open with it."""
    client, accepted = wire.client([], "rogue", None, None), asyncio.Queue()
    sessions = Sessions("rogue", client, asyncio.get_running_loop().time, accepted.put_nowait)
    tasks = [asyncio.create_task(each) for each in (sessions.run(), client.keep("", sessions.hear, None))]
    try:
        yield sessions, accepted
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


def mangled(message, luck):
    """Put something odd in place of one part."""
    odd = [None, True, -1, 2**62, 1e14, float("nan"), "", "@status", "a//b", "**", "x@keeper", "<v>", "y" * 700]
    odd += [b"", b"\xc1", peis.pack({"a": [1]}), peis.pack(None), [], {}, {"a": "b"}, ["a**b", "/"]]
    whole = part = msgpack.decode(msgpack.encode(message))
    while True:
        index = luck.choice(list(part) if isinstance(part, dict) else range(len(part)))
        if not (part[index] and isinstance(part[index], list | dict) and luck.random() < 0.8):
            part[index] = luck.choice(odd)
            return whole
        part = part[index]


@wired
async def test_an_importer_that_asks_for_what_it_was_not_offered_gets_nothing(wire):
    door, vault, roles = Door(), Door(), {"all": {"read": ["**"], "command": ["**"]}}
    lab = await wire.site("lab", roles, export=["door/open", "heater/limit"], role="all")
    for name, each in {"door": door, "vault": vault, "heater": Heater()}.items():
        await lab.add(name, each)
    async with rogue(wire) as (sessions, _):
        session, heard = sessions.open("lab"), []
        session.handle = heard.append
        session.send(Hello(["*"]))
        await asyncio.sleep(1)
        for id, name in enumerate(("door", "vault", "heater", "site", "configurator")):
            session.send(Read(name, frozenset({"**"})))
            session.send(Use(name, 1))
            session.send(Wish(name, "on", "1", peis.pack(True), peis.pack(True)))
            session.send(Ask(id, name, "knock", peis.pack(1), 1e9))
        await asyncio.sleep(1)
        assert {(each.name, each.key) for each in heard if isinstance(each, Update)} == {
            ("door", "open"),
            ("heater", "limit"),
        }
        assert [each.detail for each in heard if isinstance(each, Reply)] == ["it is not exported"] * 5
        session.send(Ask(9, "door", "@control", peis.pack("stop"), 1e9))
        await asyncio.sleep(1)
        assert "broke the protocol" in session.problem
    assert not (door.begun or vault.begun or (await lab.me.get("heater/on")).value)


@wired
async def test_a_wish_and_a_job_end_when_their_component_gets_a_type_that_the_role_may_not_command(wire):
    class Plug(peis.Component):
        on_demand = True
        on = peis.Output("Light", writable=True)

    class Retyped(Plug):
        on = peis.Output("Heating", writable=True)

    async def standing():
        return [t.key for each in ("*/@wish/**", "*/@task/*") for t in await lab.me.find(each)]

    lab = await wire.site("lab", {"r": {"read": ["**"], "command": ["Light"]}}, export=["plug"], role="r")
    lab.me.put("@device/plug", Device("running", ["plug"]))  # as if a file declared it, so that it may return
    await lab.start("other", "Pose")
    await lab.add("plug", Plug())
    async with rogue(wire) as (sessions, _):
        session = sessions.open("lab")
        session.send(Hello(["*"]))
        await asyncio.sleep(1)
        session.send(Use("plug", 1))
        session.send(Wish("plug", "on", "1", peis.pack(True), peis.pack(None)))
        await asyncio.sleep(1)
        assert await standing() == ["@wish/plug/on", "@task/other", "@task/rogue uses plug"]
        await lab.remove("plug")
        await lab.add("plug", Retyped())
        await asyncio.sleep(1)
        assert await standing() == ["@task/other"]


@wired
async def test_an_exporter_cannot_take_names_put_system_tuples_or_give_values_of_the_wrong_shape(wire):
    home = await wire.site("home", **{"import": ["rogue.t*"]})
    outline = peis.Outline((Port("t", "Temperature", {"site": "home"}),), state="running", present={"t": True})
    async with rogue(wire) as (_, accepted), home.me.view("rogue.t/t") as view:
        for wrong in (Offer("t@keeper", outline), Offer("other", outline), Update("t", "@status", "state")):
            session = await accepted.get()
            session.send(Offer("t", outline))
            await asyncio.sleep(0.5)
            session.send(Update("t", "t", "state", value=peis.pack(20)))
            await view.until(lambda: len(view))
            session.send(Update("t", "t", "state", value=peis.pack("hot")))
            await view.until(lambda: not view)
            session.send(wrong)
            await session.ended.wait()
    (advert,) = await home.me.find("rogue*/@functionality")
    assert advert.value["functionality"]["outputs"][0]["properties"] == {"site": "rogue"}


@wired
async def test_an_exporter_cannot_change_what_a_type_of_this_site_means(wire):
    @dataclass
    class Weather:
        wind: float

    class Mast(peis.Component):
        weather = peis.Output(Weather)

        async def run(self):
            self.weather.put(Weather(3))

    home = await wire.site("home", **{"import": ["rogue"]})
    await home.add("the mast", Mast())
    async with rogue(wire) as (_, accepted):
        (await accepted.get()).send(Offer("t", peis.Outline(types={"Weather": Type("Temperature")})))
        await home.until("rogue.t/@functionality", lambda advert: advert["functionality"]["types"])
        await home.start("feel", "Temperature")
        assert (await home.task("feel", "waiting")).components == []


@wired
@pytest.mark.parametrize("seed", range(sized(10)))
async def test_mangled_messages_and_packets_disturb_no_other_site(wire, seed):
    luck, roles = random.Random(seed), {"all": {"read": ["**"], "command": ["**"]}}
    lab = await wire.site("lab", roles, export=["*"], role="all", **{"import": ["rogue"]})
    for name, each in {"thermo": Thermometer(period=5), "door": Door(), "heater": Heater()}.items():
        await lab.add(name, each, on_demand=name == "door")
    await lab.start("any", "Temperature")
    home = await wire.site("home", **{"import": ["lab.thermo"]})
    life = (await home.me.get("lab.thermo/temperature")).incarnation
    ports = Port("t", "Temperature", {"room": "<room>"}, writable=True), Port("e", "Odd", event=True)
    types = {"Odd": Type("Button", {"a": "text"})}
    offer = Offer("t", peis.Outline(ports, types, 2, True, True, life=1, state="running", present={"t": True}), 1)
    one = peis.pack(1)
    told = [offer, offer, Listed(), Reply(0, "done", one)]
    told += [Update("t", key, kind, 1, 1, 1, one, 1) for key, kind in (("t", "state"), ("e", "event"), ("e", "missed"))]
    asked = [Read("heater", frozenset({"on"})), Use("door", 1, {"room": "a"}), Wish("heater", "on", "1", one, one)]
    asked += [Ask(1, "heater", "limit", one, 1e9, True, 1, True, True), Ask(2, "door", None, one, 1e9)]
    async with rogue(wire) as (sessions, accepted), lab.me.view("**"):
        asking = telling = None
        for _ in range(150):
            if not asking or asking.problem:
                asking = sessions.open("lab")
                asking.send(Hello(["*"]))
            if not telling or telling.problem:
                telling = await accepted.get()
                telling.send(offer)
            await asyncio.sleep(0.2)
            asking.send(mangled(luck.choice(asked), luck))
            telling.send(mangled(luck.choice(told), luck))
            subject, data = next(each for each in reversed(wire.carried) if each[0].startswith("peis.rogue."))
            if luck.random() < 0.2:
                wire.send(subject, luck.choice([luck.randbytes(20), msgpack.encode(mangled(Raw(data), luck))]))
            await asyncio.sleep(0.2)
    assert (await home.me.get("lab.thermo/temperature")).incarnation == life
    await lab.task("any", "running", "thermo")
