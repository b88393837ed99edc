"""Real sites and real servers, with the manual's own configuration."""

import asyncio
import base64
import json
import os
import re
import signal
from contextlib import AsyncExitStack

import nats
import nkeys
import numpy
import pytest
from lab import ROOT, is_value, need_program, task_is, until
from manual import blocks
from namespace import Namespace
from nats_servers import start_server, start_site
from peis_devices.site import Site
from peis_devices.site.server import Login, Server

import peis

PAGE = ROOT / "docs" / "how-to" / "operate" / "join-sites.md"
PASSWORDS = {"lab": "lab-hunter2", "home": "home-hunter2"}


@pytest.fixture
def space(lab, monkeypatch):
    """A namespace, in a folder that has the manual's files and its certificate."""
    need_program("openssl")
    namespace = Namespace(lab)
    for block in blocks(PAGE):
        if block.title and block.title.endswith(".conf"):
            lab.write(block.title, block.body)
        elif block.body.startswith("openssl"):
            namespace.run("bash", "-c", block.body.partition("nats-server")[0])
    for name, password in PASSWORDS.items():
        monkeypatch.setenv(f"{name.upper()}_PASSWORD", password)
    return namespace


def login(name):
    return {"username": name, "password": PASSWORDS[name], "tls": {"ca": "hub.crt"}}


async def lab_and_home(stack, space, lab_servers, home_servers):
    parts = {name: {"use": f"site_parts:{name.title()}"} for name in ("thermometer", "door", "heater")}
    settings = {"server": lab_servers, "export": ["*"], "role": "all", **login("lab")}
    processes = [start_site(space, "lab", settings, parts, roles={"all": {"read": ["**"], "command": ["**"]}})]
    parts = {
        "display": {"use": "site_parts:Display"},
        "heat": {"use": "site_parts:Heat"},
        "dear": {"use": "site_parts:Thermometer", "with": {"reads": 33}, "cost": 50},
    }
    tasks = {
        "show": {"want": [{"type": "Quantity", "of": "display"}], "start": True},
        "warm": {"want": ["Comfort"], "start": True},
    }
    settings = {"server": home_servers, "import": ["lab"], **login("home")}
    processes.append(start_site(space, "home", settings, parts, tasks=tasks))
    there, here = [await stack.enter_async_context(peis.join("probe", ecology=name)) for name in ("lab", "home")]
    await task_is(here, "show", "running", "lab.thermometer")
    await is_value(there, "heater/on", True)
    return there, here, processes


async def test_a_hub_carries_a_task_which_repairs_when_the_link_is_cut_and_no_command_comes_late(space):
    server = start_server(space, "hub.conf")
    async with AsyncExitStack() as stack:
        there, here, processes = await lab_and_home(stack, space, "127.0.0.1", "127.0.0.1")
        await is_value(here, "display/shown", 20)
        image = numpy.random.default_rng(1).integers(0, 255, 3_000_000, dtype="uint8")  # NATS takes 1 MiB at most
        assert numpy.array_equal(await here.call("lab.door/echo", {"value": image}, timeout=30), image)

        space.cut(4222)
        with pytest.raises(peis.OutcomeUnknown):
            await here.call("lab.door/knock", 1, timeout=600)
        await is_value(here, "display/shown", 33)
        await is_value(there, "heater/on", False)
        with pytest.raises(peis.Refused, match="the link to lab is down"):
            await here.call("lab.door/knock", 2, timeout=600)
        space.cut()
        await is_value(there, "heater/on", True)
        await task_is(here, "show", "running", "lab.thermometer")
        await here.call("lab.door/knock", 3)
        assert (await there.get("door/knocks")).value == [3]

        shown = [await here.call("site/@describe"), await here.find("site/**"), await here.get("site/@status")]
        assert "hunter2" not in f"{shown}{[each.output() for each in processes]}"
        assert "Violation" not in server.output()


async def test_a_task_and_its_calls_carry_on_when_a_server_of_a_cluster_is_killed_or_frozen(space):
    ports, written = (4301, 4302, 4303), (space.lab.folder / "cluster.conf").read_text()
    for letter, port in zip("abc", ports, strict=True):
        written = written.replace(f"{letter}.example.org:6222", f"127.0.0.1:{port + 2000}")
    servers = {
        port: start_server(space, space.lab.write(f"{port}.conf", written.replace("6222", f"{port + 2000}")), port)
        for port in ports
    }
    urls = [f"127.0.0.1:{port}" for port in ports]

    def server_of(process):
        return servers[int(re.findall(r"connected to nats://127.0.0.1:(\d+)", process.output())[-1])]

    async with AsyncExitStack() as stack:
        there, here, processes = await lab_and_home(stack, space, urls, urls)
        life = (await here.get("lab.thermometer/temperature")).incarnation
        heater = await stack.enter_async_context(there.subscribe("heater/on"))
        for number in range(60):
            calling = asyncio.create_task(here.call("lab.door/knock", {"number": number, "takes": 0.01}))
            await asyncio.sleep(0.001 * (number % 3))
            if number == 20:
                server_of(processes[0]).kill()
            elif number == 40:
                server_of(processes[1]).send_signal(signal.SIGSTOP)
            assert await calling == number
        assert (await there.get("door/knocks")).value == list(range(60))
        assert (await here.get("lab.thermometer/temperature")).incarnation == life
        assert [t.value for t in iter(heater.take, None)] == [True]
        assert (await here.tasks.report("show")).components == ["lab.thermometer", "display"]


def inside(space, work):
    return space.call(asyncio.run, asyncio.wait_for(work, 60))


async def visit(login, tls=None, name="lab"):
    """Return what a site says of its first attempt to connect."""
    server, changed = Server(["nats://127.0.0.1:4222"], name, login, tls), asyncio.Event()
    keeping = asyncio.create_task(server.keep(f"peis.*.{name}.*.*", print, changed.set))
    await changed.wait()
    keeping.cancel()
    await asyncio.wait([keeping])
    return server.problem


def test_with_the_manuals_permissions_a_site_cannot_pose_as_another_or_listen_in(space):
    start_server(space, "hub.conf")
    tls = Site(server="x", name="x", export=["x"], tls={"ca": space.lab.folder / "hub.crt"})._tls

    async def pose():
        complaints = []

        async def complain(error):
            complaints.append(str(error))

        async def connect(name):
            return await nats.connect("127.0.0.1", user=name, password=PASSWORDS[name], tls=tls, error_cb=complain)

        lab, home = await connect("lab"), await connect("home")
        heard, overheard = await lab.subscribe("peis.*.lab.*.*"), await home.subscribe("peis.>")
        await lab.flush()
        await home.flush()
        await lab.publish("peis.lab.other.1.export", b"private")
        await lab.flush()
        await home.publish("peis.other.lab.1.import", b"forged")
        await home.publish("peis.home.lab.1.import", b"honest")
        first = await heard.next_msg(30)
        await home.flush()
        await lab.close()
        await home.close()
        return first.data, overheard.delivered, len(complaints)

    assert inside(space, pose()) == (b"honest", 0, 2)
    own = Login("home", PASSWORDS["home"])
    assert inside(space, visit(own, tls, "home")) == ""
    assert "permissions violation for subscription" in inside(space, visit(own, tls, "lab"))
    assert "Authorization Violation" in inside(space, visit(Login("lab", "wrong"), tls))
    assert "certificate verify failed" in inside(space, visit(own, None, "home"))


@pytest.mark.parametrize(
    "line",
    [
        b"PUB peis.evil.lab.\xff.import 1\r\nx",
        b"PUB peis.evil.lab.1.import \xff\xfe 1\r\nx",
        b"HPUB peis.evil.lab.1.import 4 5\r\n\xff\x00\r\nx",
    ],
)
def test_subjects_and_headers_that_are_no_text_cost_no_connection(lab, line):
    space = Namespace(lab)
    start_server(space)

    async def send():
        server, heard, changes = (
            Server(["nats://127.0.0.1:4222"], "lab", Login(), None),
            asyncio.Queue(),
            asyncio.Queue(),
        )
        listening = server.keep("peis.*.lab.*.*", lambda _, data: heard.put_nowait(data), lambda: changes.put_nowait(1))
        keeping = asyncio.create_task(listening)
        await changes.get()
        reader, writer = await asyncio.open_connection("127.0.0.1", 4222)
        await reader.readline()
        writer.write(
            b'CONNECT {"headers":true,"verbose":false}\r\n' + line + b"\r\nPUB peis.a.lab.1.import 3\r\nend\r\n"
        )
        while await heard.get() != b"end":
            pass
        writer.close()
        keeping.cancel()
        await asyncio.wait([keeping])
        return changes.qsize()

    assert inside(space, send()) == 0


def keypair(prefix):
    return nkeys.from_seed(bytearray(nkeys.encode_seed(os.urandom(32), prefix)))


def jwt(signer, subject, **claims):
    def spelt(data):
        return base64.urlsafe_b64encode(data if isinstance(data, bytes) else json.dumps(data).encode()).rstrip(b"=")

    body = {"iss": signer.public_key.decode(), "sub": subject.public_key.decode(), "nats": {"version": 2, **claims}}
    text = spelt({"typ": "JWT", "alg": "ed25519-nkey"}) + b"." + spelt(body)
    return (text + b"." + spelt(signer.sign(text))).decode()


@pytest.mark.parametrize("kind", ["token", "nkey", "credentials"])
def test_each_kind_of_credentials_logs_in_also_from_a_file_that_was_saved_on_windows(lab, kind):
    user, stranger = keypair(nkeys.PREFIX_BYTE_USER), keypair(nkeys.PREFIX_BYTE_USER)
    operator, account = keypair(nkeys.PREFIX_BYTE_OPERATOR), keypair(nkeys.PREFIX_BYTE_ACCOUNT)
    free = {"subs": -1, "data": -1, "payload": -1}
    vouched = jwt(operator, account, type="account", limits=free | {"conn": -1, "wildcards": True})
    config = {
        "token": "authorization {token: sesame}",
        "nkey": f"authorization {{users: [{{nkey: {user.public_key.decode()}}}]}}",
        "credentials": f"operator: {jwt(operator, operator, type='operator')}\nresolver: MEMORY\n"
        f"resolver_preload: {{{account.public_key.decode()}: {vouched}}}",
    }[kind]
    space = Namespace(lab)
    start_server(space, lab.write("server.conf", config))

    def of(pair):
        if kind == "token":
            return Login(token="sesame" if pair is user else "barley")
        lines = [bytes(pair.seed).decode()]
        if kind == "credentials":
            token = jwt(account, user, type="user", **free)
            lines = ["-----BEGIN NATS USER JWT-----", token, "", "-----BEGIN USER NKEY SEED-----", *lines]
        (file := lab.folder / "secret").write_bytes("\r\n".join([*lines, ""]).encode("utf-8-sig"))
        return Login(**{kind: file})

    assert inside(space, visit(of(user))) == ""
    assert "Authorization Violation" in inside(space, visit(of(stranger)))


def test_a_site_that_wants_tls_never_talks_to_a_server_without_it(lab):
    space = Namespace(lab)
    start_server(space)
    tls = Site(server="x", name="x", export=["x"], tls=True)._tls
    assert "secure connection not available" in inside(space, visit(Login(), tls))


async def test_the_manuals_first_example(lab):
    space = Namespace(lab)
    start_server(space)
    for block in [each for each in blocks(PAGE) if each.language == "yaml"][:2]:
        space.start("peis", "up", lab.write(block.title, block.body))
    async with peis.join("probe", ecology="home") as me:
        await task_is(me, "watch", "running", "lab.computer")
        assert (await until(me, "lab.computer/load")) >= 0
