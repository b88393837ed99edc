"""Saved is saved, and a fault of the disk stays small."""

import asyncio
import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from lab import ROOT, missing, wait_for

import peis
from peis import paths
from peis.testing import in_memory


class Meter(peis.Component):
    total = peis.Output("Energy")

    async def run(self):
        saved = await self.me.find(f"{self.name}/total")
        await self.me.save("total", saved[0].value + 1 if saved else 1)
        await asyncio.Future()


@in_memory
async def test_a_saved_output_is_withdrawn_by_a_stop_and_returns_with_the_next_start(ecology):
    await ecology.add("meter", Meter())
    await ecology.until("meter/total", 1)
    await ecology.me.call("meter/@control", "restart")
    await ecology.until("meter/total", 2)
    await ecology.me.call("meter/@control", "stop")
    await ecology.remove("meter")
    await ecology.add("meter", Meter())
    assert await ecology.me.find("meter/total") == []
    await ecology.me.call("meter/@control", "start")
    await ecology.until("meter/total", 3)


def dimmer(**options):
    class Dimmer(peis.Component):
        level = peis.Writable(float, default=1, **options)
        commands = 0

        @level.accept
        def _command(self, value):
            self.commands += 1

    return Dimmer()


@in_memory
async def test_a_writable_keeps_what_was_set_and_replays_no_command(ecology):
    async def restarted(**options):
        await ecology.remove("lamp")
        return await ecology.add("lamp", dimmer(**options))

    await ecology.add("lamp", dimmer())
    await ecology.me.set("lamp/level", 80)
    lamp = await restarted()
    assert (lamp.level.value, lamp.commands) == (80, 0)
    assert (await restarted(max=1)).level.value == 1  # it no longer fits
    lamp = await restarted()
    assert lamp.level.value == 80
    lamp.level.put(50)
    assert (await restarted()).level.value == 50
    await restarted(saved=False)
    await ecology.me.set("lamp/level", 30)
    assert (await restarted()).level.value == 1


HOME = """
ecology: default
components:
  wall: {use: parts:Thermometer}
  stat: {use: parts:Thermostat}
tasks:
  warm: {want: [{type: Heating, room: kitchen}], start: true}
  other: {want: [Temperature]}
"""


class Home:
    """An ecology whose state is on a small file system of its own, in a mount namespace."""

    def __init__(self, lab):
        if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
            missing("the right to make a mount namespace")
        self.lab, self.database = lab, paths.saved("default")
        shutil.copy(ROOT / "tests" / "support" / "parts.py", lab.folder)
        lab.write("home.yaml", HOME)
        paths.home().mkdir()
        script = 'mount -t tmpfs -o size=2m tmpfs "$PEIS_HOME" && echo mounted && exec sleep 300'
        holder = lab.start("unshare", "--mount", "sh", "-c", script)
        wait_for(holder.output)
        self._inside = ["nsenter", f"--target={holder.pid}", "--mount", f"--wd={lab.folder}"]

    def run(self, *command):
        return subprocess.run([*self._inside, *map(str, command)], capture_output=True, text=True, timeout=60)

    def peis(self, *arguments, code=0):
        done = self.run("peis", *arguments)
        assert (done.returncode, "Traceback" in done.stderr) == (code, False), done.stdout + done.stderr
        return done.stdout + done.stderr

    def tasks(self):
        return {each["name"]: each["state"] for each in json.loads(self.peis("task", "ls", "--json"))}

    def up(self, expected):
        self.process = self.lab.start(*self._inside, "peis", "up", "home.yaml")
        wait_for(lambda: "processes are up" in self.process.output())
        wait_for(lambda: self.tasks() == expected)

    def down(self):
        self.process.terminate()
        assert self.process.wait() == 0
        assert "Traceback" not in self.process.output()

    def transaction(self, begin):
        """Return another program that has the file open in a transaction."""
        program = (
            f"import sqlite3, time; database = sqlite3.connect({str(self.database)!r}, isolation_level=None)\n"
            f"database.execute({begin!r}); database.execute('SELECT * FROM saved').fetchone(); print(); time.sleep(99)"
        )
        process = self.lab.start(*self._inside, sys.executable, "-u", "-c", program)
        wait_for(process.output)
        return process

    def break_disk(self, fault):
        """Return what mends it."""
        if fault == "locked":
            return self.transaction("BEGIN EXCLUSIVE").kill
        if fault == "full":
            self.run("dd", "if=/dev/zero", f"of={paths.home()}/filler")
            return lambda: self.run("rm", paths.home() / "filler")
        if fault == "read-only":
            self.run("mount", "--bind", "-o", "ro", self.database, self.database)
            return lambda: self.run("umount", "--lazy", self.database)
        self.run("truncate", "--size=5000", self.database)
        return lambda: self.run("rm", self.database)


RUNNING, STOPPED = {"warm": "running", "other": "stopped"}, {"warm": "stopped", "other": "stopped"}


@pytest.mark.parametrize("fault", ["full", "read-only", "locked", "damaged"])
def test_a_fault_of_the_disk_costs_only_what_must_be_written(lab, fault):
    home = Home(lab)
    home.up(RUNNING)
    home.down()
    mend = home.break_disk(fault)
    home.up(RUNNING)
    assert "true" in home.peis("get", "stat/heating")
    assert fault in home.peis("doctor", code=1)

    assert "was not started" in home.peis("task", "start", "other", code=1)
    assert "not saved" in home.peis("task", "stop", "warm")
    assert home.tasks() == STOPPED
    assert "not saved" in home.peis("set", "wall/mode", "hangs")
    assert "not saved" in home.peis("stop", "wall")

    mend()
    wait_for(lambda: home.peis("get", "*/@unsaved", "--json").strip() == "[]")
    home.down()
    home.up(STOPPED)
    assert home.peis("get", "wall/mode").strip() == '"hangs"'
    home.peis("doctor")


def test_a_reader_of_the_file_blocks_no_writer(lab):
    home = Home(lab)
    home.up(RUNNING)
    home.transaction("BEGIN")
    assert "not saved" not in home.peis("task", "stop", "warm")
    home.peis("task", "start", "other")
    home.down()
    home.up({"warm": "stopped", "other": "running"})


async def test_a_member_that_could_not_read_its_saved_tuples_does_not_overwrite_them():
    async with peis.join("learner") as me:
        await me.save("model", "a year's work")
    with closing(sqlite3.connect(paths.saved("default"), isolation_level=None)) as other:
        other.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        async with peis.join("learner") as me:
            assert await me.find("learner/model") == []
            other.close()
            with pytest.raises(peis.Error, match="could not read its saved model"):
                await me.save("model", "nothing yet")
            await me.save("notes", "are new")
    async with peis.join("learner") as me:
        assert [t.value for t in await me.find("learner/*")] == ["a year's work", "are new"]


async def test_what_was_set_survives_a_kill(lab, me):
    shutil.copy(ROOT / "tests" / "support" / "parts.py", lab.folder)
    first = lab.spawn("run", "parts:Thermometer", "--name", "wall")
    await me.get("wall/@status")
    async with me.subscribe("wall/mode") as modes:
        await me.set("wall/mode", "hangs")
        first.kill()
        while not (await anext(modes)).lost:
            pass
        lab.spawn("run", "parts:Thermometer", "--name", "wall")
        assert (await anext(modes)).value == "hangs"


@in_memory
async def test_a_saved_output_returns_after_an_outage(ecology):
    meter = await ecology.add("meter", Meter())
    await ecology.until("meter/total", 1)
    meter.outage = "connecting"
    assert await ecology.me.find("meter/total") == []
    meter.outage = ""
    assert (await ecology.me.get("meter/total", timeout=1)).value == 1


async def unreadable(*_):
    await asyncio.sleep(0)
    raise peis.Error("it is locked")


@in_memory
async def test_saves_that_fail_together_leave_the_old_value(ecology, monkeypatch):
    meter = await ecology.add("meter", Meter())
    await ecology.until("meter/total", 1)
    with monkeypatch.context() as patch:
        patch.setattr(ecology.me.node.disk, "write", unreadable)
        await asyncio.gather(meter.me.save("total", 10), meter.me.save("total", 20), return_exceptions=True)
    await ecology.me.call("meter/@control", "restart")
    await ecology.until("meter/total", 2)


@in_memory
async def test_a_configurator_and_a_keeper_that_could_not_read_recover_with_the_disk(ecology, monkeypatch):
    async def restart():
        for name in ("configurator", "meter", "bus@keeper"):
            await ecology.remove(name)
        await ecology.add("meter", peis.Component(), uses=("bus",))
        await ecology.start("other", "Mass")

    await ecology.add("meter", peis.Component(), uses=("bus",))
    await ecology.start("job", "Mass")
    await ecology.until("bus@keeper/lease/bus", lambda lease: lease["number"] == 1)
    with monkeypatch.context() as patch:
        patch.setattr(ecology.me.node.disk, "load", unreadable)
        await restart()
        await asyncio.sleep(5)
    await ecology.until("bus@keeper/lease/bus", lambda lease: lease["number"] == 2)
    await ecology.start("job", "Mass")
    assert await ecology.me.tasks.stop("job") is None
    await restart()
    await ecology.task("job", "stopped")
