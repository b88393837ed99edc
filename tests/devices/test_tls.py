"""A home-made authority, as the usual `openssl` recipes make one."""

import asyncio
import json
import ssl
import subprocess

import pytest
import websockets
from broker import THERMOMETER, Broker, free_port
from lab import need_program
from peis_devices.tls import client_context

RECIPE = [
    "req -x509 -config empty -newkey rsa:2048 -nodes -subj /CN=home -addext basicConstraints=CA:TRUE"
    " -keyout ca.key -out ca.crt",
    "req -new -config empty -newkey rsa:2048 -nodes -subj /CN=localhost -keyout server.key -out server.csr",
    "x509 -req -in server.csr -CA ca.crt -CAkey ca.key -CAcreateserial -out server.crt",
]


@pytest.fixture
async def port(lab):
    """Give that of a server which greets as Home Assistant does, and then refuses any token."""
    need_program("openssl")
    lab.write("empty", "[req]\ndistinguished_name = name\n[name]\n")
    for step in RECIPE:
        subprocess.run(["openssl", *step.split()], cwd=lab.folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(lab.folder / "server.crt", lab.folder / "server.key")

    async def refuse(socket):
        await socket.send(json.dumps({"type": "auth_required"}))
        await socket.recv()
        await socket.send(json.dumps({"type": "auth_invalid"}))

    async with websockets.serve(refuse, "127.0.0.1", 0, ssl=context) as server:
        yield server.sockets[0].getsockname()[1]


async def test_it_is_trusted_where_python_is_strict_and_the_name_still_counts(lab, port, monkeypatch):
    create = ssl.create_default_context

    def strict(**options):  # as from Python 3.13
        context = create(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    async def greet(context, name="localhost"):
        _, writer = await asyncio.open_connection("127.0.0.1", port, ssl=context, server_hostname=name)
        writer.close()
        await writer.wait_closed()

    monkeypatch.setattr(ssl, "create_default_context", strict)
    ca = lab.folder / "ca.crt"
    await greet(client_context(ca))
    for arguments in ([strict(cafile=ca)], [client_context()], [client_context(ca), "other"]):
        with pytest.raises(ssl.SSLCertVerificationError):
            await greet(*arguments)


async def test_both_bridges_take_it_from_peis_init(lab, port, monkeypatch):
    monkeypatch.setenv("HASS_TOKEN", "a token")
    hass = "init", "--home-assistant", f"https://localhost:{port}"
    assert "certificate verify failed" in await asyncio.to_thread(lab.peis, *hass, code=1)
    assert "refuses the token" in await asyncio.to_thread(lab.peis, *hass, "--ca", "ca.crt", code=1)

    secure = free_port()
    broker = Broker(lab, f"listener {secure} 127.0.0.1", "certfile server.crt", "keyfile server.key")
    broker.pair({"shelf": THERMOMETER})
    assert "found 1 device" in lab.peis("init", "new", "--mqtt", f"mqtts://localhost:{secure}", "--ca", "ca.crt")
    assert str(lab.folder / "ca.crt") in (lab.folder / "new" / "ecology.yaml").read_text()
    assert "not answer with TLS" in lab.peis("init", "--mqtt", f"mqtts://127.0.0.1:{broker.port}", code=1)
