"""The journal and the history of real processes, across kills, full disks and steps of the clock."""

import asyncio
import json
import os
import signal
import subprocess
import sys

import psutil
import pytest
from lab import eventually, is_alive, is_gone, is_value, missing, pid_of, sized, state_is, task_is, wait_for
from scripted_home import FILE, HomeWithClock
from showroom import Console

import peis
from peis import paths
from peis.ecology.file.load import load
from peis.history.journal.queries import Journal
from peis.history.journal.store import Topic
from peis.history.values.queries import History

PARTS = """
import asyncio, peis

class Meter(peis.Component):
    word: str = ""
    reading = peis.Output("Temperature", room="hall")
    power = peis.Output("Power")
    level = peis.Writable(float, default=0, saved=False)

    async def run(self):
        print("logging in with", self.word)
        for value in (18, 19, 20):
            self.reading.put(value)
        self.power.put(5)
        await asyncio.Future()

class Idle(peis.Component):
    light = peis.Output("Illuminance")

    async def run(self):
        self.light.put(1)
"""

HOME = """
ecology: default
components:
  meter: {use: "meters:Meter", with: {word: "${WORD}"}}
  idle: {use: "meters:Idle", on_demand: true, device: meter}
history: {exclude: [Power, probe/noise]}
"""


def kept(pattern):
    with History("default") as history:
        return [each.value for each in history.samples(pattern) if each.kind in ("state", "event")]


def audited():
    with Journal("default") as journal:
        return list(journal.audit())


def up(lab, prefix=()):
    lab.write("meters.py", PARTS)
    file = lab.folder / "home.yaml" if (lab.folder / "home.yaml").exists() else lab.write("home.yaml", HOME)
    process = lab.start(*prefix, "env", "WORD=hunter2", sys.executable, "-m", "peis", "up", file)
    wait_for(lambda: "are up" in process.output())
    return process


def kill_all(process):
    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    for each in family:
        each.kill()
    process.wait()
    wait_for(lambda: not any(map(is_alive, family)))


async def test_one_command_says_why_the_door_did_not_lock_after_everything_was_killed(lab, me):
    home = HomeWithClock(lab, me)
    home.zigbee.pair("front door")
    home.set_time("2030-10-28 22:15")
    text = FILE + "    history: {keep: 1d}\n"
    await home.up(text)
    home.zigbee.report("front door", state="UNLOCK")
    await is_value(me, "front door/state", False)
    home.zigbee.set_online("front door", False)
    await state_is(me, "front door", "waiting")
    await home.pass_by("2030-10-28 22:15:30")  # so that the journal has the outage before the next jump
    await home.pass_by("2030-10-28 22:59:56")  # each process sees a faked jump in its own time, so none may start it
    await eventually(lambda: any(each["who"] == "task lock-up" for each in audited()))
    await home.pass_by("2030-10-28 23:09:56")  # nor end it
    await task_is(me, "unlocked", "done")
    await home.pass_by("2030-10-29 03:00")
    home.zigbee.set_online("front door", True)
    await state_is(me, "front door")
    await me.call("carer/tell", "Good morning.")
    await eventually(lambda: any(each["value"] == "Good morning." for each in audited()))
    await asyncio.to_thread(kill_all, home.process)
    await is_gone(me, "home/@member")
    home.set_time("2030-10-29 07:30")
    await home.up(text)
    await task_is(me, "lock-up", "failed")

    def why(at, *options):
        command = ["peis", "task", "why", "lock-up", "--at", at, *options]
        return subprocess.run(command, env=os.environ | home.environment, capture_output=True, text=True).stdout

    print(answer := await asyncio.to_thread(why, "23:00"))
    assert answer.startswith("At 2030-10-28 23:00:00:\nlock-up is waiting: front door is out of reach")
    offline = next(line for line in answer.splitlines() if line.startswith("front door was unavailable"))
    assert "from 22:15:" in offline and "until 2030-10-29 03:00:" in offline and "offline" in offline
    facts = [
        "lock-up was started by its schedule",
        "task lock-up set front door/state to true: refused: front door is out of reach",
        "lock-up has failed: it was not done within 10m",
        "unlocked was started by task lock-up",
        'task unlocked called carer/tell with "The front door did not lock.": done',
    ]
    assert [answer.index(each) for each in facts] == sorted(answer.index(each) for each in facts)
    later = json.loads(await asyncio.to_thread(why, "2030-10-28 23:11", "--json"))
    assert (later["report"]["state"], later["outages"][0]["why"]["kind"]) == ("failed", "outage")
    missed = await asyncio.to_thread(why, "05:00")
    assert "peis was not running on this host, from 03:00:" in missed
    assert "was started by its schedule" not in missed and "unavailable from 2030-10-28 22:15" not in missed
    assert (await asyncio.to_thread(why, "yesterday")).startswith("At 2030-10-28 23:10:")

    # The clock goes back by years and then forward by more, which is far beyond `keep`.
    for number, time in enumerate(["2021-01-01 12:00", "2037-01-01 12:00"]):
        me.put("count", 2 * number)
        await home.pass_by(time)
        me.put("count", 2 * number + 1)
        await me.call("carer/tell", f"In {time}")
    await eventually(lambda: 3 in kept("probe/count") and any("2037" in str(each["value"]) for each in audited()))
    assert kept("probe/count") == [0, 1, 2, 3]
    told = [each["value"] for each in audited() if each["who"] == "probe"]
    assert told == ["Good morning.", "In 2021-01-01 12:00", "In 2037-01-01 12:00"]
    assert kept("front door/state")[0] is False
    written = b"".join(each.read_bytes() for each in paths.folder("default").glob("journal.db*"))
    assert home.environment["CARER_URL"].encode() not in written


async def test_every_change_is_kept_and_can_be_asked_for_when_nothing_runs(lab, me):
    me.serve("ring", lambda: None)
    await me.call("probe/ring")  # before there is any journal
    process = await asyncio.to_thread(up, lab)
    count = sized(50_000)
    for number in range(count):
        me.put("burst", number)
    for number in range(count):
        await me.emit("press", number)
    for key, value in {
        "noise": 1,
        "frame": bytes(5000),
        "pin": 4711,
        "users": {"pin_code": 4711},
        "text": "=1",
    }.items():
        me.put(key, value)
    await eventually(lambda: kept("probe/text"))
    assert kept("probe/burst") == kept("probe/press") == list(range(count))
    assert kept("meter/reading") == [18, 19, 20], "even what is put at the very start"
    assert kept("meter/power") + kept("probe/noise") + kept("probe/frame") + kept("probe/pin") == []
    assert (kept("probe/users"), kept("idle/**")) == ([{"pin_code": "(hidden)"}], [])

    def ask_the_console():
        console = Console(lab)
        console.json("PUT", "/tuples/meter/level", {"value": 2})
        assert [each["value"] for each in console.json("GET", "/history?pattern=meter/reading&last=2")] == [19, 20]
        assert console.json("GET", "/plots?pattern=meter/reading&points=1")["meter/reading"][0]["max"] == 20
        assert wait_for(lambda: console.json("GET", "/audit?since=10m")[1:])[0]["who"].startswith("console on ")
        moment = console.json("GET", "/past?at=now&pattern=meter/*")
        assert (moment["values"]["meter/reading"], moment["components"]["idle"]["state"]) == (20, "idle")
        assert "yesterday" in console.json("GET", "/history?since=soon", status=400)["error"]
        metrics = console.request("GET", "/metrics?values=meter/*&values=probe/pin")[1]
        assert 'peis_value{address="meter/reading",room="hall",type="Temperature",unit="°C"} 20.0' in metrics
        assert "4711" not in metrics

    await asyncio.to_thread(ask_the_console)
    lab.write("home.yaml", HOME.replace("Power, ", ""))
    await asyncio.to_thread(lab.peis, "reload")
    await eventually(lambda: kept("meter/power") == [5])
    process.terminate()
    await asyncio.to_thread(process.wait)

    audit = lab.json("audit", "--since", "1h")
    assert [(each["verb"], each["outcome"]) for each in audit] == [
        ("call", "done"),
        ("set", "done"),
        ("reload", "done"),
    ]
    assert list(audit[0]) == ["time", "who", "verb", "address", "value", "outcome"]
    assert audit[2]["who"].endswith("(command line)")
    assert list(lab.json("history", "METER/reading", "--until", "now")[0]) == ["time", "address", "value"]
    assert "20 °C" in (table := lab.peis("history", "meter/*")) and "▁" in table
    assert ",probe/text,'=1," in lab.peis("history", "probe/text", "--csv")
    lines = lab.peis("logs", "--since", "today")
    assert (
        "logging in with (hidden)" in lines and "probe/frame: leaving out its values of more than 1,024 bytes" in lines
    )
    assert b"hunter2" not in paths.journal("default").read_bytes()


async def test_a_frozen_history_holds_nobody_up_and_says_what_it_skipped(lab, me):
    await asyncio.to_thread(up, lab)
    me.put("burst", 0)
    await me.emit("press", 0)
    await eventually(lambda: kept("probe/press"))
    os.kill(pid := await pid_of(me, "history"), signal.SIGSTOP)
    try:
        await is_gone(me, "history/@member")
        for number in range(1, 1001):
            me.put("burst", number)
            await me.emit("press", number)
    finally:
        os.kill(pid, signal.SIGCONT)

    def is_accounted_for():
        with History("default") as history:
            return history.skipped("probe/*") == {"probe/burst": 999, "probe/press": 1000}

    await eventually(is_accounted_for)
    assert kept("probe/burst")[-1] == 1000
    done = await asyncio.to_thread(subprocess.run, ["peis", "history", "probe/burst"], capture_output=True, text=True)
    assert "999 values of probe/burst were skipped" in done.stderr


def test_a_full_disk_stops_history_and_nothing_else_until_there_is_room(lab):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        missing("the right to make a mount namespace")
    paths.home().mkdir()
    script = 'mount -t tmpfs -o size=8m tmpfs "$PEIS_HOME" && echo mounted && exec sleep 300'
    wait_for((holder := lab.start("unshare", "--mount", "sh", "-c", script)).output)
    inside = ["nsenter", f"--target={holder.pid}", "--mount", f"--wd={lab.folder}"]

    def run(*command, stream="stdout"):
        done = subprocess.run([*inside, *map(str, command)], capture_output=True, text=True, timeout=60)
        return getattr(done, stream)

    def levels():
        return [each["value"] for each in json.loads(run("peis", "history", "meter/level", "--json") or "[]")]

    def states():
        return {each["name"]: (each["state"], each["pid"]) for each in json.loads(run("peis", "ls", "--json"))}

    process = up(lab, inside)
    wait_for(lambda: levels() == [0])
    before = states()
    run("dd", "if=/dev/zero", f"of={paths.home()}/filler")
    run("peis", "set", "meter/level", 1)
    wait_for(lambda: all(f"{each}.db: the disk is full" in process.output() for each in ("history", "journal")))
    run("peis", "set", "meter/level", 2)
    assert states() == before | {"history": ("waiting", before["history"][1])}
    assert levels() == [0], "what was kept can still be read"
    assert "the journal has nothing after" in run("peis", "audit", stream="stderr")

    run("rm", paths.home() / "filler")
    wait_for(lambda: levels() == [0, 1, 2])
    wait_for(lambda: [each["value"] for each in json.loads(run("peis", "audit", "--json"))] == [1, 2])
    assert states() == before and "Traceback" not in process.output()


async def test_two_supervisors_on_one_machine_write_each_entry_once_and_take_over(lab, me):
    first = await asyncio.to_thread(up, lab)
    lab.write("other.yaml", "components: {other: {use: 'meters:Meter', with: {word: second}}}")
    second = lab.spawn("up", "other.yaml")
    await state_is(me, "other")
    await me.set("other/level", 1)
    await eventually(audited)
    await asyncio.to_thread(kill_all, first)
    await me.set("other/level", 2)
    await eventually(lambda: len(audited()) > 1)
    assert [each["value"] for each in audited()] == [1, 2] and second.poll() is None
    with Journal("default") as journal:
        assert [each.data for each in journal.entries(Topic.LOG, subjects=["other"])] == ["logging in with second"]


@pytest.mark.parametrize(
    ("section", "words"),
    [
        ("history: {keep: forever}", "no length of time"),
        ("history: {kept: 1d}", 'Did you mean "keep"'),
        ("history: {size: 500}", "at least 1MB"),
        ("history: {include: [Temprature]}", 'Did you mean "Temperature"'),
        ("history: {exclude: [computer]}", '"computer/**"'),
        ("journal: {size: big}", "is no size"),
        ("  history: {use: host}\nhistory: {}", "its own process"),
    ],
)
def test_a_mistake_in_the_section_is_named_with_its_line(lab, section, words):
    with pytest.raises(peis.Invalid, match=r"home.yaml:3: ") as error:
        load(lab.write("home.yaml", f"components:\n  computer: {{use: host}}\n{section}\n"))
    assert words in str(error.value)


def test_a_code_that_a_condition_waits_for_is_a_secret(lab):
    text = """
        components:
          computer: {use: host, when: {pad/pin: "1111"}}
        rules: {quiet: {forbid: [Temperature], when: {pad/code: {is: 2222}}}}
        tasks:
          open: {while: {pad/pin: "3333", pad/mode: armed}, want: [Open], until: {pad/password: sesame}}
    """
    assert load(lab.write("home.yaml", text)).secrets == ["1111", "2222", "3333", "sesame"]
