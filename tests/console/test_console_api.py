"""The console's guard, its JSON API and its metrics, and the commands that share their code."""

import json
import random
import socket

import psutil
import pytest
from lab import wait_for
from prometheus_client.parser import text_string_to_metric_families
from showroom import Console, up

from peis.console.layout import HEIGHT, WIDTH, lay_out

SOCKET = "/_nicegui_ws/socket.io/?EIO=4&transport=websocket"


def upgrade(console, **headers):
    """Return the status of an attempt to open the page's WebSocket."""
    host = console.root.removeprefix("http://")
    headers = {"Host": host, "Connection": "Upgrade", "Upgrade": "websocket", **headers}
    headers |= {"Sec-WebSocket-Version": "13", "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA=="}
    with socket.create_connection(("127.0.0.1", int(host.split(":")[1])), 10) as connection:
        lines = [f"GET {SOCKET} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
        connection.sendall("\r\n".join(lines).encode())
        return int(connection.recv(1000).split()[1])


def test_nothing_is_served_without_the_token_or_to_another_site(lab):
    console = Console(lab)
    listening = [
        each.laddr.ip for each in psutil.Process(console.process.pid).net_connections() if each.status == "LISTEN"
    ]
    assert listening == ["127.0.0.1"]
    for path in (
        "/",
        "/tasks",
        "/api/components",
        "/api/nothing",
        "/metrics",
        "/favicon.ico",
        SOCKET,
        "/?token=%C3%A9",
    ):
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer "}):
            assert console.request("GET", path, headers=headers)[0] == 401

    status, _, headers = console.request("GET", f"/?token={console.token}", headers={})
    assert status == 200
    assert "HttpOnly" in headers["set-cookie"]
    cookie = {"Cookie": headers["set-cookie"].partition(";")[0]}
    assert console.request("GET", "/api/components", headers=cookie | {"Origin": console.root})[0] == 200
    assert (upgrade(console), upgrade(console, **cookie)) == (403, 101)
    foreign = [{"Origin": each} for each in ("http://example.org", "http://127.0.0.1:1", "null")]
    for headers in [*foreign, {"Host": "example.org"}, {"Host": "localhost.example.org:80"}]:
        assert console.request("POST", "/api/tasks/warm/stop", headers=cookie | headers)[0] == 403
        assert upgrade(console, **cookie, **headers) == 403

    assert (lab.folder.parent / "home/ecologies/default/console.token").stat().st_mode & 0o077 == 0
    assert Console(lab).token == console.token != Console(lab, "--new-token").token
    assert "cannot listen" in lab.peis("console", "--port", console.root.rpartition(":")[2], code=1)


def test_the_api_reads_and_commands(lab):
    up(lab)
    console = Console(lab)
    assert console.json("POST", "/tasks/warm/start")["components"] == ["wall", "stat"]
    assert console.json("GET", "/components") == lab.json("ls")
    assert console.json("GET", "/tasks") == lab.json("task", "ls")
    assert console.json("GET", "/tuples/wall/reading")["value"] == 19
    assert [each["owner"] for each in console.json("GET", "/tuples?pattern=*/reading")] == ["spare", "wall"]
    assert 5 < wait_for(lambda: console.json("GET", "/links")[0]["rate"]) <= 11
    assert all(each["round_trip"] > 0 for each in console.json("GET", "/hosts"))

    seq = console.json("PUT", "/tuples/door/speed", {"value": 0.2})["seq"]
    assert console.json("PUT", "/tuples/door/speed", {"value": 0.3, "if_seq": seq - 1}, 409)["kind"] == "Conflict"
    assert console.json("POST", "/actions/door/open", {"arguments": {"degrees": 9}}) == {"reply": "opened 9 degrees"}
    door = console.json("GET", "/components/door")
    assert door["settings"] == {
        "password": "(hidden)",
        "url": "rtsp://(hidden)example.org/a",
        "word": "(hidden)",
        "floor": 3,
    }
    assert (door["writable"]["speed"]["maximum"], door["actions"]["open"]["required"]) == (1, ["degrees"])

    console.json("POST", "/components/wall/stop")
    wait_for(lambda: console.json("GET", "/tasks/warm")["components"] == ["spare", "stat"])
    text = console.request("GET", "/metrics")[1]
    samples = [(s.name, s.labels, s.value) for family in text_string_to_metric_families(text) for s in family.samples]
    assert ("peis_task_cost", {"task": "warm"}, 7) in samples
    assert ("peis_component_state", {"component": "wall", "device": "wall", "state": "stopped"}, 1) in samples

    typo = console.json("POST", "/tasks/typo/start", {"want": ["Heating(room='kitchn'), Smoke"]})
    assert [lack["want"] for lack in typo["lacks"]] == ["Heating(room=kitchn)", "Smoke"]
    assert typo["made_at_run_time"] and not console.json("GET", "/tasks/warm")["made_at_run_time"]
    assert console.json("DELETE", "/tasks/typo") is None
    wait_for(lambda: [each["name"] for each in console.json("GET", "/tasks")] == ["warm"])
    wait_for(lambda: ("remove", "typo") in {(act["verb"], act["address"]) for act in console.json("GET", "/audit")})

    for method, path, body, status, words in [
        ("DELETE", "/tasks/typo", None, 404, "no task"),
        ("DELETE", "/tasks/warm", None, 409, "home.yaml. Remove it there"),
        ("GET", "/components/wlal", None, 404, 'Did you mean "wall"'),
        ("GET", "/tuples/wall/nothing", None, 404, "no tuple"),
        ("GET", "/tuples?pattern=a*", None, 400, "pattern"),
        ("GET", "/nothing", None, 404, "no such route"),
        ("PUT", "/tuples/door/speed", b"{", 400, "body"),
        ("PUT", "/tuples/door/speed", b"[" * 100_000, 400, "body"),
        ("PUT", "/tuples/door/speed", {"value": 7}, 409, "<= 1"),
        ("PUT", "/tuples/door/speed", {"value": "x" * (4 << 20)}, 413, "4 MiB"),
        ("POST", "/components/wall/explode", None, 400, "the choices are"),
    ]:
        answer = console.json(method, path, body, status)
        assert words in answer["error"]
        assert (answer["kind"] == "Unknown") == (status == 404)
    assert "Traceback" not in console.process.output()


def test_a_read_only_console_changes_nothing_and_its_token_opens_no_other(lab):
    up(lab)
    console, writer = Console(lab, "--read-only"), Console(lab)
    commands = ["/tasks/warm/start", "/tasks/warm/stop", "/actions/door/open", "/components/wall/stop"]
    for path in [*commands, "/components/wall/restart-process"]:
        console.json("POST", path, status=403)
    console.json("PUT", "/tuples/door/speed", {"value": 0}, 403)
    assert console.json("GET", "/tuples/door/speed")["value"] == 0.5
    assert writer.request("GET", "/api/tasks", headers={"Authorization": f"Bearer {console.token}"})[0] == 401


def test_a_stop_by_hand_outlasts_a_restart_and_top_shows_it(lab):
    def wall():
        return next(row for row in lab.json("ls") if row["name"] == "wall")

    up(lab)
    lab.peis("stop", "wall")
    pid = wall()["pid"]
    lab.peis("restart", "wall", "--process")
    wait_for(lambda: (row := wall())["pid"] != pid and row["state"] == "stopped")
    assert "not usable: wall was stopped by hand" in lab.peis("task", "start", "warm")
    rows = [line.split() for line in lab.peis("top").splitlines()]
    assert ["warm", "running", "7", "spare,", "stat(room=kitchen)"] in rows
    assert ["wall", "stopped", "wall", "by", "hand"] in rows
    lab.peis("start", "wall")
    wait_for(lambda: json.loads(lab.peis("top", "--json"))["tasks"][0]["cost"] == 3)
    lab.peis("restart", "stat")
    wait_for(lambda: lab.json("get", "stat/starts")["value"] == 2)
    assert 'Did you mean "wall"' in lab.peis("stop", "wlal", code=1)


@pytest.mark.parametrize("upright", [False, True])
def test_a_layout_runs_from_sources_to_sinks_and_nothing_overlaps(upright):
    for seed in range(50):
        rng, names = random.Random(seed), [f"c{number}" for number in range(25)]
        is_cyclic = seed % 2
        sources = {
            name: [
                each for each in rng.sample(names, rng.choice([0, 1, 2])) if each < name or (is_cyclic and each != name)
            ]
            for name in names
        }
        layout = lay_out(sources, 1000, upright)
        for index, name in enumerate(names):
            x, y = layout.centre(name)
            assert WIDTH / 2 <= x <= layout.size[0] - WIDTH / 2 and HEIGHT / 2 <= y <= layout.size[1] - HEIGHT / 2
            assert all(abs(x - a) >= WIDTH or abs(y - b) >= HEIGHT for a, b in map(layout.centre, names[:index]))
            for source in sources[name]:
                assert layout.route(source, name)[0].startswith("M")
                assert is_cyclic or layout.centre(source)[upright] < (x, y)[upright]
