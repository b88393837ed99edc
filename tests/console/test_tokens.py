"""Tokens that have a name and a role, through the API and in a real browser."""

import asyncio
import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime

import pytest
from lab import PATIENCE, wait_for
from pages import open_browser
from playwright.sync_api import expect
from showroom import Console, up

import peis
from peis import Error, paths
from peis.console.access.desks import Desks
from peis.console.access.guard import Gatekeeper
from peis.console.access.tokens import TokenFiles

expect.set_options(timeout=PATIENCE * 1000)

PRIVATE = """
import asyncio, numpy, peis

class Watcher(peis.Component):
    image = peis.Output("Image")
    pose = peis.Output("Pose", of="sleeper")
    note = peis.Output("Flag")

    async def run(self):
        print("sleeper is in")
        self.me.put("diary", "sleeper is in")
        self.me.put("weight", 7123.5)
        while True:
            self.image.put(numpy.zeros((9, 9, 3), numpy.uint8))
            self.pose.put({"x": 1, "y": 1, "heading": 0})
            await self.me.emit("snore", "sleeper snores")
            await asyncio.sleep(0.2)

class Blind(peis.Component):
    @peis.action
    async def lower(self):
        self.me.put("moving", True)
        try:
            await asyncio.Future()
        finally:
            self.me.put("moving", False)
"""

HOME = """
ecology: default
components:
  wall: {use: parts:Thermometer, device: hub}
  lamp: {use: "home_parts:Switch", with: {type: Light}, device: hub}
  lock: {use: "home_parts:Switch", with: {type: Locked}, device: hub}
  blind: {use: "private:Blind", device: hub}
  bedroom: {use: "private:Watcher", device: hub}
  carer: {use: person, with: {contexts: {at home: {offer: [measure]}}}, device: hub}
tasks:
  night: {set: {lamp/state: false}}
  vigil: {want: [Pose, Image], start: true}
  measure: {want: [Temperature], start: true}
history: {keep: 1d}
roles:
  student: {read: [Temperature, Light], command: [Light, blind/lower], tasks: [night]}
  guard: {read: [Image, carer/**]}
  monitor: {read: ["*/@status", "*/@task/*", "*/@device/*", "*/@counters", "*/@audit/*"]}
"""
NARROWED = HOME.replace("[Temperature, Light], command: [Light, blind/lower]", "[Light]")
SECRETS = re.compile(r"bedroom|sleeper|(?<![\d.])7123|vigil|lock/|data:image/(png|jpeg)")  # a time may hold any digits


@pytest.fixture
def console(lab):
    lab.write("private.py", PRIVATE)
    up(lab, HOME)
    console = Console(lab)
    wait_for(lambda: console.request("GET", "/api/tuples/bedroom/weight")[0] == 200)
    yield console
    assert "Traceback" not in console.process.output()


def grant(console, name, role):
    return console.using(TokenFiles("default").grant(name, role, None)[1])


def narrow(lab):
    lab.write("home.yaml", NARROWED)
    lab.peis("reload", "home.yaml")


def test_a_role_bounds_every_route_and_a_token_ends_while_the_console_runs(lab, console):
    check_every_route(lab, console)
    check_that_commands_end_with_their_token(lab, console)


def check_every_route(lab, console):
    alice = console.using(lab.json("token", "grant", "alice", "--role", "student")["token"])
    assert alice.json("GET", "/token") == {"name": "alice", "role": "student", "expires": None, "read_only": False}
    assert alice.json("GET", "/tuples/wall/reading")["value"] == 19
    alice.json("PUT", "/tuples/lamp/state", {"value": True})
    alice.json("POST", "/tasks/night/start")
    console.json("PUT", "/tuples/lock/state", {"value": True})
    for method, path, body, words in [
        ("PUT", "/tuples/lock/state", {"value": False}, "`command` for lock/state"),
        ("PUT", "/tuples/lamp/state", {"value": False, "force": True}, "force"),
        ("PUT", "/tuples/lamp/@cost", {"value": 0}, "may not"),
        ("POST", "/actions/configurator/stop", {"arguments": {"name": "vigil"}}, "`tasks`"),
        ("POST", "/actions/lock/@control", {"arguments": "stop"}, "may not"),
        ("POST", "/components/lamp/stop", None, "no role may"),
        ("POST", "/components/lamp/restart-process", None, "no role may"),
        ("DELETE", "/tasks/night", None, "no role may"),
        ("POST", "/actions/configurator/remove", {"arguments": {"name": "night"}}, "may not"),
        ("POST", "/tasks/vigil/stop", None, "`tasks` for the task vigil"),
        ("POST", "/tasks/night/start", {"want": ["Pose"]}, "only as the file has it"),
        ("GET", "/tasks/vigil", None, "`read`"),
        ("GET", "/tuples/bedroom/diary", None, "`read` for bedroom/diary"),
        ("GET", "/tuples/bedroom/absent", None, "`read` for bedroom/absent"),
        ("GET", "/tuples/wall/@status", None, "`read`"),
        ("GET", "/components/bedroom", None, "`read`"),
        ("GET", "/components/wall/log", None, "`read` for the log of wall"),
        ("GET", "/affords", None, "no role may"),
    ]:
        assert words in alice.json(method, path, body, 403)["error"], path
    assert console.json("GET", "/tuples/lock/state")["value"] is True
    assert "bedroom" not in alice.json("PUT", "/tuples/bedrom/note", {"value": True}, 404)["error"]
    assert alice.request("GET", f"/mistyped?token={alice.token}", headers={})[0] == 404
    assert "/mistyped" in console.process.output()

    def acts(who):
        return {(a["who"], a["verb"], a["address"], a["outcome"].split(":")[0]) for a in who.json("GET", "/audit")}

    done = {("alice", "set", "lamp/state", "done"), ("alice", "start", "night", "done")}
    refused = {("alice", "set", "lock/state", "refused"), ("alice", "stop", "vigil", "refused")}
    assert alice.request("GET", "/api/tuples/bedroom/weight")[0] == 403
    refused.add(("alice", "read", "bedroom/weight", "refused"))
    wait_for(lambda: acts(console) >= done | refused)
    assert done <= acts(alice) and {who for who, *_ in acts(alice)} == {"alice"}
    wait_for(lambda: {"wall/reading", "bedroom/weight"} <= {e["address"] for e in console.json("GET", "/history")})

    # Every route that can be read with no name, so that one which is added later is tried too.
    routes = [each[4:] for each in console.json("GET", "/none", status=404)["routes"] if each.startswith("GET")]
    now = datetime.now().isoformat()
    asked = [f"{each}?at={now}" if each == "/api/past" else each for each in routes if "{" not in each]
    asked += ["/metrics?values=**", "/api/history?pattern=bedroom", f"/api/tasks/night?at={now}"]
    asked += [f"/api/tuples?pattern=*/@{key}/**" for key in ("status", "log", "task", "audit", "emits", "printed")]
    asked += [
        f"/api/tuples?pattern=*/@{key}" for key in ("status", "member", "functionality", "file", "roles", "declared")
    ]
    seen = {path: str(alice.request("GET", path)[1]) for path in asked}
    assert {path: found[0] for path in asked if (found := SECRETS.search(seen[path]))} == {}
    for path in ("/api/tuples", "/api/components", "/api/history", "/api/plots", "/metrics?values=**"):
        assert "wall" in seen[path]
        assert SECRETS.search(str(console.request("GET", path)[1]))
    assert {row["state"] for row in alice.json("GET", "/components")} == {"present"}

    scraper = grant(console, "prometheus", "monitor")
    metrics = scraper.request("GET", "/metrics?values=**")[1]
    assert 'component="bedroom",device="hub",state="running"' in metrics and "peis_updates_sent_total{" in metrics
    assert "peis_value{" not in metrics
    assert acts(scraper) >= done | refused

    kept = [*paths.folder("default").rglob("*"), *lab.folder.glob("output-*")]
    assert [each for each in kept if each.is_file() and alice.token.encode() in each.read_bytes()] == []


def check_that_commands_end_with_their_token(lab, console):
    def lower_until(holder, end):
        with ThreadPoolExecutor() as threads:
            call = threads.submit(holder.request, "POST", "/api/actions/blind/lower", {"timeout": 2 * PATIENCE})
            wait_for(lambda: [t["value"] for t in console.json("GET", "/tuples?pattern=blind/moving")] == [True])
            end()
            wait_for(lambda: console.json("GET", "/tuples/blind/moving")["value"] is False)
            return call.result()[:2]

    carol, bob = (grant(console, name, "student") for name in ("carol", "bob"))
    with socket.create_connection(("127.0.0.1", int(console.root.rpartition(":")[2])), PATIENCE) as slow:
        head = f"Host: localhost\r\nAuthorization: Bearer {carol.token}\r\nContent-Length: 14"
        slow.sendall(f"PUT /api/tuples/lamp/state HTTP/1.1\r\n{head}\r\n\r\n".encode())
        status, answer = lower_until(carol, lambda: lab.peis("token", "revoke", "carol"))
        assert (status, answer["error"]) == (401, "This token has been revoked.")
        assert slow.recv(12) == b"HTTP/1.1 401"
    assert carol.request("GET", "/metrics")[0] == 401

    status, answer = lower_until(bob, lambda: narrow(lab))
    assert (status, answer["kind"]) == (504, "OutcomeUnknown")
    bob.json("GET", "/tuples/wall/reading", status=403)

    brief = console.using(lab.json("token", "grant", "brief", "--unrestricted", "--expires", "1s")["token"])
    wait_for(lambda: brief.request("GET", "/api/token")[1].get("error") == "This token has expired.")
    lab.peis("token", "revoke", "console")
    assert console.request("GET", "/api/token")[0] == 401
    wait_for(lambda: console.process.output().count("?token=") == 2)

    later = Console(lab, "--read-only")
    assert [later.using(each.token).request("GET", "/api/token")[0] for each in (carol, bob, brief)] == [401, 200, 401]
    later.using(bob.token).json("POST", "/tasks/night/start", status=403)
    states = {row["name"]: row["state"] for row in lab.json("token", "ls")}
    assert [states[name] for name in ("carol", "bob", "brief", "console")] == ["revoked", "valid", "expired", "valid"]
    assert 'Did you mean "student"' in lab.peis("token", "grant", "eve", "--role", "studnet", code=1)

    paths.folder("default").joinpath("tokens.json").write_text("{")
    assert [each.request("GET", "/api/token")[0] for each in (later, later.using(bob.token))] == [200, 401]


def test_pages_show_only_what_the_role_covers_and_end_with_it(lab, console):
    alice, guard = grant(console, "alice", "student"), grant(console, "guard", "guard")
    with open_browser() as browser:
        page, other, sent = browser.new_page(), browser.new_page(), []
        page.on("websocket", lambda each: each.on("framereceived", lambda frame: sent.append(str(frame))))

        def go(view):
            page.locator("nav").get_by_role("link", name=view).click()

        other.goto(guard.url.replace("/?", "/floor?"))
        expect(other.locator(".camera img")).to_be_visible()
        expect(other.locator(".content .cards")).to_contain_text("carer")
        expect(other.locator(".camera button, .cards button, .robot")).to_have_count(0)
        # A button that is not drawn can still be pressed by a script.
        pressing = "import('/static/commands.js').then((module) => module.send('any', {command}))"
        command = {"verb": "call", "subject": "carer/choose", "value": '{"task": "measure"}'}
        other.evaluate(f"command => {pressing}", command)
        expect(other.locator(".tray .refused")).to_contain_text("lacks the right `command` for carer/choose")

        page.goto(alice.url)
        expect(page.locator(".node")).to_have_count(3)
        page.locator('.node[data-name="lamp"]').click()
        page.get_by_role("button", name="On", exact=True).click()
        wait_for(lambda: [t["value"] for t in console.json("GET", "/tuples?pattern=lamp/state")] == [True])
        expect(page.get_by_role("button", name=re.compile("Stop|Restart"))).to_have_count(0)
        go("Home")
        expect(page.locator(".room-card :is(.reading, .control .name)")).to_contain_text(["lamp", "night", "wall"])
        expect(page.locator(".room-card :is(.reading, .control)")).to_have_count(3)
        for view in ("Audit", "Tasks"):
            go(view)
            expect(page).to_have_title(re.compile(view))
        expect(page.locator(".task .title")).to_have_text(["night"])
        expect(page.get_by_role("button", name="Start new task")).to_have_count(0)
        go("Floor plan")
        expect(page.get_by_text("Nothing has a place yet")).to_be_visible()
        go("Tuples")
        page.get_by_placeholder("Search").fill("a")
        expect(page.locator(".tuple")).to_have_count(2)

        narrow(lab)
        expect(page.locator('[data-address="wall/reading"]')).to_have_count(0)
        expect(page.locator('[data-address="lamp/state"]')).to_be_visible()
        lab.peis("token", "revoke", "alice")
        expect(page.get_by_role("alert")).to_have_text("This token has been revoked.")
        assert "wall/reading" in "".join(sent) and not SECRETS.search("".join(sent))
        expect(other.locator(".camera img")).to_be_visible()


def test_tokens_are_stored_as_hashes_in_a_file_that_names_its_format(lab):
    files, path = TokenFiles("default"), paths.folder("default") / "tokens.json"
    with ThreadPoolExecutor(8) as threads:
        made = list(threads.map(lambda number: files.grant(f"t{number}", "student", None), range(16)))
    assert set(files.granted()) == {token for token, _ in made}
    assert not any(secret in path.read_text() for _, secret in made)
    assert path.stat().st_mode & 0o077 == 0
    with pytest.raises(Error, match="has a token already"):
        files.grant("t1", None, None)
    files.revoke("t1")
    files.grant("t1", None, None)
    assert made[1][0].digest not in path.read_text()

    path.write_text(json.dumps({"format": 2, "tokens": {}}))
    with pytest.raises(Error, match="format 2"):
        files.grant("another", None, None)
    assert json.loads(path.read_text())["format"] == 2


async def test_a_socket_is_closed_even_if_its_server_swallows_the_cancellation(lab):
    """In Python 3.11, `wait_for` does so if a message arrives at the same moment."""
    sent, files, is_serving, is_closed = [], TokenFiles("default"), asyncio.Event(), asyncio.Event()

    async def app(scope, receive, send):
        is_serving.set()
        with suppress(asyncio.CancelledError):
            await asyncio.Future()
        await send({"type": "websocket.send", "text": "private"})
        await is_closed.wait()

    async def send(message):
        sent.append(message["type"])
        is_closed.set()

    secret = files.grant("alice", None, None)[1]
    scope = {"type": "websocket", "headers": [(b"host", b"localhost")], "query_string": f"token={secret}".encode()}
    async with peis.join("console") as me, asyncio.timeout(PATIENCE):
        desks = Desks(me, files, read_only=False, is_demo=False)
        serving = asyncio.create_task(Gatekeeper(app, desks, ["localhost"], 1)(scope, None, send))
        await is_serving.wait()
        files.revoke("alice")
        desks.find(secret)
        await serving
    assert sent == ["websocket.close"]
