"""The connection to a real server: logins, permissions and TLS."""

import asyncio
import base64
import json
import os

import nats
import nkeys
import pytest
from lab import task_is, until
from manual import blocks
from namespace import Namespace
from nats_servers import PAGE, prepare, start_server
from peis_devices.site import Site
from peis_devices.site.server import Login, Server

import peis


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


def test_with_the_manuals_permissions_a_site_cannot_pose_as_another_or_listen_in(lab):
    space = Namespace(lab)
    passwords, _ = prepare(lab, "hub.conf", ("DNS:hub.example.org", "IP:127.0.0.1"))
    start_server(space, "-c", "hub.conf")
    tls = Site(server="x", name="x", export=["x"], tls={"ca": space.lab.folder / "hub.crt"})._tls

    async def pose():
        complaints = []

        async def complain(error):
            complaints.append(str(error))

        async def connect(name):
            return await nats.connect("127.0.0.1", user=name, password=passwords[name], tls=tls, error_cb=complain)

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
    own = Login("home", passwords["home"])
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
    start_server(space, "-c", lab.write("server.conf", config))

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
    start_server(space, "-a", "127.0.0.1")
    for block in [each for each in blocks(PAGE) if each.language == "yaml"][:2]:
        space.start("peis", "up", lab.write(block.title, block.body))
    async with peis.join("probe", ecology="home") as me:
        await task_is(me, "watch", "running", "lab.computer")
        assert (await until(me, "lab.computer/load")) >= 0
