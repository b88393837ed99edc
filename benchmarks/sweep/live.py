"""What people and assistants ask of an ecology that runs, and its keys."""

import asyncio
import json
import secrets
from pathlib import Path

from mcp import Client
from reload import CODE, await_tasks, ecology

import peis
from peis.assistant.server import open_server
from peis.console.access.tokens import TokenFiles
from peis.net import keys
from peis.net.ledger import ledger_of
from sweep import case, command, console, running


def write_file(rooms, value):
    role = {"read": [f"wall{room}/**" for room in range(rooms)], "tasks": [f"warm{room}" for room in range(rooms)]}
    text = ecology(rooms, value, 0)
    for floor in range(rooms // 25, 0, -1):
        text = text.replace(f"floor{floor}", "floor0")
    Path("ecology.yaml").write_text(f"ecology: sweep\n{text}\nroles: {json.dumps({'guest': role})}\n")


async def assist(size, meter):
    async with open_server("sweep", "assistant", "guest", read_only=False) as server, Client(server) as client:
        with meter("an assistant's `affords`, `read` and `why`, under a role", "MCP"):
            for tool, given in ("affords", {}), ("read", {"pattern": "**"}), ("why", {"task": f"warm{size - 1}"}):
                assert not (await client.call_tool(tool, given)).is_error


@case("`ls`", "command line", 30, "rooms")
def home(size, meter):
    """Each room has two components and a task. The cost is that of all processes."""
    Path("rooms.py").write_text(CODE)
    write_file(size, 0)
    with running("up", until="are up"):
        await_tasks(Path(), size)
        with meter:
            assert f"stat{size - 1}" in command("ls")
        with meter("`top`", "command line"):
            assert f"warm{size - 1}" in command("top")
        asyncio.run(assist(size, meter))
        with console() as ask:
            with meter("`/api/components`, `/links`, `/tasks`, `/tuples` and `/metrics`", "HTTP"):
                for path in "components", "links", "tasks", "tuples":
                    assert len(json.loads(ask(f"/api/{path}"))) >= size
                assert ask("/metrics?values=**")
            write_file(size, 1)
            with meter("`/api/reload`, a dry run", "HTTP"):
                assert json.loads(ask("/api/reload", {"dry_run": True}))["restarted"] == ["wall0"]
        with meter("`reload`, of one setting", "command line"):
            assert json.loads(command("reload", "--json"))["restarted"] == ["wall0"]


@case("`get '**'`, 3 times", "command line", 4000, "tuples")
def tuples(size, meter):
    with console() as ask, peis.connect("lab") as me:
        for number in range(size):
            me.put(f"bench {number}/temperature", number)
        with meter:
            for _ in range(3):
                assert command("get", "lab/**").count("\n") >= size
        with meter("`/api/tuples`, 5 times", "HTTP"):
            for _ in range(5):
                assert len(json.loads(ask("/api/tuples?pattern=lab/**"))) == size
        with meter("`/api/tuples/ADDRESS`, 20 times", "HTTP"):
            for _ in range(20):
                ask("/api/tuples/lab/bench%200/temperature")


@case("`key ls`, after as many were revoked", "command line", 100, "keys")
def holders(size, meter):
    command("key", "new")
    ledger = ledger_of("sweep", keys.Key("sweep"))
    for number in range(size):
        ledger.revoke(f"former{number}")
    for number in range(size):
        ledger.grant(f"holder{number}", "guest", secrets.token_bytes(32), None)
    with meter:
        assert len(json.loads(command("key", "ls", "--json"))) == size
    with meter("`key revoke`", "command line"):
        command("key", "revoke", "holder0")


@case("`token ls`", "command line", 30, "tokens")
def tokens(size, meter):
    for number in range(size):
        TokenFiles("sweep").grant(f"holder{number}", "guest", None)
    with meter:
        assert command("token", "ls").count("holder") == size
