"""`peis mcp`, as the SDK's own client meets it, against a real ecology."""

import asyncio
import json
import os
import shutil
import sys
from contextlib import asynccontextmanager

import numpy as np
import pytest
from lab import ROOT, eventually, task_is, until
from mcp import Client, StdioServerParameters

import peis
from peis.assistant.answers import LONGEST, as_text, page, value_of
from peis.assistant.discretion import Discretion
from peis.assistant.server import open_server
from peis.configurator.explain import narrate
from peis.reasons import Kind, because
from peis.runtime.reports import Report
from peis.testing import in_memory

HOME = """
%s
components:
  lamp:    {use: guarded:Lamp, device: hall}
  door:    {use: guarded:Door, device: hall}
  bedroom: {use: guarded:Bedroom, device: hall}
  guard:   {use: guarded:Latch, device: hall, when: {bedroom/occupancy: false}}
  cloud:   {use: cloud:Cloud, device: hall, with: {login: "${LOGIN}"}}
tasks:
  warmth: {want: [Temperature]}
  let-in: {set: {door/state: false}}
  sweep:  {while: {bedroom/occupancy: false}, set: {lamp/state: true}}
  sync:   {want: [Mass], start: true}
roles:
  butler: {read: [lamp/**, Temperature, "*/@status"], command: [%s cloud/**, guard/**], tasks: [warmth, sweep, "l*"]}
"""
CLOUD = """
import peis

class Cloud(peis.Component):
    login: str
    mass = peis.Output("Mass")

    async def run(self):
        raise OSError(f"{self.login} was rejected")

    @peis.action
    def retry(self):
        raise OSError(f"{self.login} was rejected")

    @peis.action
    def total(self, a: int, b: int):
        return {"sum": a + b, "token": self.login}
"""


class Assistant:
    def __init__(self, client):
        self.client, self.heard = client, ""

    async def tools(self):
        return {tool.name for tool in (await self.client.list_tools()).tools}

    async def _ask(self, tool, arguments, is_error):
        result = await self.client.call_tool(tool, arguments)
        (content,) = result.content
        assert result.is_error == is_error, content.text
        assert len(content.text) <= LONGEST
        assert "hunter2" not in content.text
        self.heard += content.text
        return content.text

    async def ask(self, tool, **arguments):
        return json.loads(await self._ask(tool, arguments, False))

    async def refusal(self, tool, **arguments):
        return await self._ask(tool, arguments, True)

    async def values(self, pattern):
        return {row["address"]: row["value"] for row in (await self.ask("read", pattern=pattern))["rows"]}


@asynccontextmanager
async def assistant(role=None, name="assistant"):
    """The server runs in this process, as a new one takes seconds to import the SDK."""
    async with open_server("default", name, role, read_only=False) as server, Client(server) as client:
        yield Assistant(client)


@pytest.fixture(autouse=True)
def files(lab, monkeypatch):
    monkeypatch.setenv("LOGIN", "hunter2")
    shutil.copy(ROOT / "tests" / "support" / "guarded.py", lab.folder)
    lab.write("cloud.py", CLOUD)
    lab.write("home.yaml", HOME % ("", "Light,"))


async def audit(lab, who, last):
    def entries():
        rows = [(r["verb"], r["address"], r["outcome"].partition(":")[0]) for r in lab.json("audit") if r["who"] == who]
        return last in rows and rows

    return await eventually(entries)


async def test_an_ecology_that_is_down_does_not_pass_for_an_empty_one():
    async with assistant() as helper:
        assert "`peis up FILE` starts it" in await helper.refusal("read", pattern="**")


@in_memory
async def test_with_no_role_it_reads_in_bounded_answers_and_changes_nothing(ecology, lab):
    await ecology.load(lab.folder / "home.yaml")
    async with assistant() as helper, peis.join("probe") as me:
        await task_is(me, "sync", "failed")
        await task_is(me, "sweep", "waiting")
        me.put("frame", np.zeros((480, 640, 3), np.uint8))
        me.put("wifi", {"password": "hunter2", "url": "mqtt://me:hunter2@broker"})
        me.put("pin", "hunter2")
        for number in range(3000):
            me.put(f"many/{number:04}", number)
        await me.node.settle()

        assert await helper.tools() == {"affords", "prospects", "read", "why"}
        provided = {row["output"]: row["components"] for row in (await helper.ask("prospects"))["rows"]}
        assert provided["Temperature(room=bedroom)"] == ["bedroom"]
        assert await helper.values("probe/*") == {
            "probe/frame": "<480x640x3 uint8 array>",
            "probe/pin": "(hidden)",
            "probe/wifi": {"password": "(hidden)", "url": "mqtt://(hidden)broker"},
        }
        numbers = []
        while len(numbers) < 3000:
            answer = await helper.ask("read", pattern="probe/many/*", skip=len(numbers))
            numbers += [row["value"] for row in answer["rows"]]
            assert ("more" in answer) == (len(numbers) < answer["total"])
        assert numbers == list(range(3000))

        rows = (await helper.ask("affords", about="BEDROOM temperature"))["rows"]
        assert [(row["address"], row["may"]) for row in rows] == [("bedroom/temperature", ["read"])]
        assert "bedroom/occupancy is true" in (await helper.ask("why", task="sweep"))["rows"][0]
        assert "cloud" in str(await helper.ask("why", task="sync"))
        assert 'Did you mean "sweep"' in await helper.refusal("why", task="swep")
        assert 'Did you mean "lamp/state"' in await helper.refusal("read", pattern="lamp/stat")
        assert "no value now" in await helper.refusal("read", pattern="cloud/mass")
        assert "system tuple" in await helper.refusal("read", pattern="*/@log/**")
        await helper.refusal("set", address="lamp/state", value=True)
        await helper.refusal("start_task", task="let-in")
        assert [(await me.get(each)).value for each in ("lamp/state", "door/state")] == [False, True]


async def test_a_role_does_what_it_lists_and_finds_no_way_round(lab, me):
    lab.spawn("up", "home.yaml")
    await task_is(me, "sweep", "waiting")
    await until(me, "bedroom/occupancy")
    async with assistant("butler", "jeeves") as helper:
        rows = (await helper.ask("affords"))["rows"]
        assert {row.get("task") or row["address"]: row["may"][-1] for row in rows} == {
            "sweep": "stop_task",
            "warmth": "stop_task",
            "bedroom/temperature": "read",
            "guard/state": "set",
            "lamp/by": "read",
            "lamp/state": "set",
        }
        await helper.ask("set", address="lamp/state", value=True)
        seen = {"lamp/state": True, "lamp/by": "jeeves", "bedroom/temperature": 18}
        assert await helper.values("**") == await helper.values("*/*") == seen
        assert (await helper.ask("start_task", task="warmth"))["state"] == "running"
        assert (await helper.ask("stop_task", task="warmth"))["state"] == "stopped"
        actions = {row["call"]: row["schema"] for row in (await helper.ask("describe", component="cloud"))["rows"]}
        assert actions["cloud/total"]["required"] == ["a", "b"]
        reply = await helper.ask("call", address="cloud/total", arguments={"a": 1, "b": 2})
        assert reply == {"reply": {"sum": 3, "token": "(hidden)"}}
        assert "cloud/retry failed: its component raised" in await helper.refusal("call", address="cloud/retry")
        assert "the role may not read why" in (await helper.ask("why", task="sweep"))["rows"][0]
        assert await helper.values("*/occupancy") == {}
        assert (await helper.ask("describe", component="door"))["rows"] == []
        assert "the role may not read why" in await helper.refusal("set", address="Guard/state", value=False)
        assert "occupancy" not in helper.heard
        assert "door" not in helper.heard

        made_up = {"name": "warmth", "steps": [{"set": {"door/state": False}}]}
        for cause, tool, arguments in [
            ("lacks the right `read`", "read", {"pattern": "bedroom/occupancy"}),
            ("lacks the right `read`", "read", {"pattern": "Bedroom/Occupancy"}),
            ("lacks the right `read`", "why", {"task": "let-in"}),
            ("lacks the right `command`", "set", {"address": "door/state", "value": False}),
            ("lacks the right `command`", "call", {"address": "door/unlock"}),
            ("lacks the right `tasks`", "start_task", {"task": "let-in"}),  # which "l*" does not hand over
            ("lacks the right `tasks`", "call", {"address": "configurator/start", "arguments": {"name": "let-in"}}),
            ("only as the file has it", "call", {"address": "configurator/start", "arguments": made_up}),
            ("only the ecology's key may", "call", {"address": "configurator/affords"}),
            ("system tuple", "read", {"pattern": "*/@status"}),
            ("system tuple", "set", {"address": "lamp/@cost", "value": 0}),
            ("system tuple", "call", {"address": "cloud/@describe"}),
            ("lamp/state was refused", "set", {"address": "lamp/state", "value": "blue"}),
            ("lacks the right `tasks`", "stop_task", {"task": "sync"}),
        ]:
            assert cause in await helper.refusal(tool, **arguments)
        assert (await me.get("door/state")).value is True
        assert {
            ("set", "lamp/state", "done"),
            ("start", "warmth", "done"),
            ("call", "door/unlock", "refused"),
            ("read", "bedroom/occupancy", "refused"),
        } <= set(await audit(lab, "jeeves", ("stop", "sync", "refused")))

        lab.write("home.yaml", HOME % ("", ""))
        await asyncio.to_thread(lab.peis, "reload")
        assert "lacks the right `command`" in await helper.refusal("set", address="lamp/state", value=False)


async def test_a_granted_key_is_held_to_its_own_role_until_it_is_revoked(lab, monkeypatch):
    lab.write("home.yaml", HOME % ("network: {listen: 127.0.0.1, mdns: false}", "Light,"))
    lab.peis("key", "new", "--ecology", "default")
    lab.peis("key", "grant", "pad", "--role", "butler", "--to", "pad.key", "--file", "home.yaml")
    up = lab.spawn("up", "home.yaml")
    await eventually(lambda: "sweep is waiting" in up.output())
    key = str(lab.folder / "pad.key")
    for path, cause in ((key, 'has the role "butler", and so cannot act as "admin"'), (f"{key}.gone", "no such file")):
        with monkeypatch.context() as patch, pytest.raises(peis.Invalid, match=cause):
            patch.setenv("PEIS_KEY", path)
            async with assistant("admin"):
                pass
    with monkeypatch.context() as patch:
        patch.setenv("PEIS_KEY", key)
        async with assistant() as helper:
            assert await helper.tools() == {"affords", "read", "why"}
            assert await helper.values("**") == {"lamp/state": False, "bedroom/temperature": 18}
    arguments = ["-m", "peis", "mcp", "--role", "butler", "--name", "someone-else"]
    process = StdioServerParameters(command=sys.executable, args=arguments, env=os.environ | {"PEIS_KEY": key})
    async with Client(process) as client:
        helper = Assistant(client)
        assert "the role may not read why" in await helper.refusal("set", address="guard/state", value=False)
        await helper.ask("set", address="lamp/state", value=True)
        assert "lacks the right `command`" in await helper.refusal("call", address="door/unlock")
        assert ("set", "lamp/state", "done") in await audit(lab, "pad", ("call", "door/unlock", "refused"))
        await asyncio.to_thread(lab.peis, "key", "revoke", "pad")
        assert "revoked" in await helper.refusal("read", pattern="**")


@pytest.mark.parametrize(
    ("why", "without_role", "with_role"),
    [
        (because(Kind.IS, address="lamp/state", value="true"), "lamp/state is true", "lamp/state is true"),
        (because(Kind.IS_NOT, address="lamp/word", value='"1234"'), "is not (hidden)", "is not (hidden)"),
        (because(Kind.IS, address="lamp/pin", value="1234"), "is (hidden)", "is (hidden)"),
        (because(Kind.NOT_ABOVE, address="bed/load", value=20), "not above 20", "may not read why"),
        (because(Kind.FORBIDDEN, rule="asleep", port="Light"), "asleep", "may not read why"),
        (because(Kind.NONE_HOLDS, condition="Presence is true"), "no Presence is true", "may not read why"),
        (because(Kind.BOOKED, name="arm", task="pills"), "booked for pills", "booked for (hidden)"),
        (because(Kind.OUT_OF_REACH, name="hub", detail="bad key 1234"), "reach: (hidden)", "reach: (hidden)"),
    ],
)
def test_why_quotes_only_what_may_be_read(why, without_role, with_role):
    report = Report("job", "waiting", 0, why=because(Kind.AWAITS, why))
    assert without_role in narrate.why(Discretion(lambda _: True, False).report(report))[0]
    assert with_role in narrate.why(Discretion(lambda each: each.startswith("lamp/"), True).report(report))[0]


def test_no_value_or_row_makes_an_answer_too_long_or_no_json():
    values = [list(range(10**6)), "é" * 10**6, {n: n for n in range(10**5)}, b"x" * 99, float("nan"), np.zeros(2)]
    rows = [value_of("a/b", each) for each in values]
    assert rows[3:] == ["<99 bytes>", "NaN", [0, 0]]
    assert all(each.startswith("<too long") and len(each) < 300 for each in rows[:3])
    assert len(as_text(page(["x" * 10**5, *["y" * 9000] * 5], 0))) <= LONGEST
