"""A backup is of one moment, a restore is whole or nothing, and neither sends an old command."""

import asyncio
import json
import os
import random
import socket
import sqlite3
import stat
import subprocess
import zipfile
from contextlib import closing

import numpy as np
import pytest
from lab import ROOT, eventually, is_value, missing, sized, task_is, until

import peis
from peis import paths
from peis.backup.disarm import at_rest
from peis.backup.restore import restore
from peis.backup.snapshot import back_up
from peis.configurator.agenda import triggers
from peis.configurator.model.tasks import Request, Step, Task
from peis.console.access.tokens import OWN, TokenFiles
from peis.net import keys
from peis.net.ledger import ledger_of
from peis.net.local import Rendezvous
from peis.space.grants import Grant


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and not path.name.endswith(("-shm", "-wal")))
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def move_home(monkeypatch, path):
    monkeypatch.setenv("PEIS_HOME", str(path))


async def save(ecology="default", **values):
    async with peis.join("owner", ecology=ecology) as owner:
        for key, value in values.items():
            await owner.save(key, value)


async def saved(ecology="default"):
    async with peis.join("owner", ecology=ecology) as owner:
        return {t.key: t.value for t in await owner.find("owner/*")}


@pytest.fixture
async def archive(tmp_path):
    await save(a="then", noise=random.Random(0).randbytes(3000))
    back_up(tmp_path / "a.zip", ["default"], with_keys=False, replace=False)
    await save(a="now")
    return tmp_path / "a.zip"


@pytest.mark.long
async def test_a_backup_taken_during_writes_restores_to_a_consistent_state(lab, monkeypatch, tmp_path):
    """Each writer saves a model and then its number, so at any one moment the number is the model's or one less."""
    body = """
        import itertools, numpy
        for n in itertools.count(1):
            await me.save("model", numpy.full(100_000, n))
            await me.save("number", n)
            print(n, flush=True)
        """
    writers = {name: lab.member(name, body) for name in ("one", "two")}
    home, before = paths.home(), 0
    for attempt in range(sized(50)):
        move_home(monkeypatch, home)
        await eventually(lambda before=before: all(len(w.output().split()) > before for w in writers.values()))
        before = min(len(each.output().split()) for each in writers.values())
        await asyncio.to_thread(back_up, tmp_path / "a.zip", ["default"], False, True)
        move_home(monkeypatch, tmp_path / f"empty-{attempt}")
        await asyncio.to_thread(restore, tmp_path / "a.zip", None, False)
        for name in writers:
            async with peis.join(name) as me:
                model, number = [(await me.get(f"{name}/{key}", timeout=5)).value for key in ("model", "number")]
            assert number >= before and model[0] - number in (0, 1) and np.all(model == model[0])
    assert all(each.poll() is None for each in writers.values())


async def test_all_files_are_of_one_moment_however_long_the_copy_takes(tmp_path, monkeypatch):
    await save(a=1)
    with closing(sqlite3.connect(paths.folder("default") / "later.db", isolation_level=None)) as later:
        later.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (n); INSERT INTO t VALUES (1)")
        write = zipfile.ZipFile.write
        monkeypatch.setattr(zipfile.ZipFile, "write", lambda *a: (later.execute("UPDATE t SET n = 2"), write(*a)))
        back_up(tmp_path / "a.zip", ["default"], with_keys=False, replace=False)
    move_home(monkeypatch, tmp_path / "empty")
    await asyncio.to_thread(restore, tmp_path / "a.zip", None, False)
    with closing(sqlite3.connect(paths.folder("default") / "later.db")) as later:
        assert later.execute("SELECT n FROM t").fetchall() == [(1,)]


PARTS = """
import peis

class Door(peis.Component):
    uses = ["latch"]
    code = peis.Writable(int, default=0)
    open = peis.Output("Open")

    async def run(self):
        self.open.put(False)
        self.me.put("lease", self.leases["latch"])
        await super().run()

class Opener(peis.Component):
    @peis.action
    def unlock(self):
        open("unlocked", "w").close()
"""
HOME = """
ecology: default
components:
  door: {use: parts:Door}
  OPENER
tasks:
  watch: {want: [Open], start: true}
  paused: {want: [Open], start: true}
  let-in: {call: {opener/unlock: null}}
"""


async def test_a_home_comes_back_with_its_settings_and_tasks_and_does_not_open_the_door(lab, monkeypatch, tmp_path):
    lab.write("parts.py", PARTS)
    up = lab.spawn("up", lab.write("home.yaml", HOME.replace("OPENER", "opener: {}")))
    async with peis.join("probe") as me:
        await task_is(me, "watch", "running")
        await me.set("door/code", 1234, force=True)
        await me.tasks.stop("paused")
        await me.call("configurator/start", {"name": "let-in"})  # which waits, as the opener is away
        await asyncio.to_thread(lab.peis, "backup", "home.zip")
        assert "is running here" in await asyncio.to_thread(lab.peis, "restore", "home.zip", "--force", code=1)
        first = await until(me, "door/lease")
        await me.call("door/@control", "restart")
    up.terminate()
    up.wait()
    move_home(monkeypatch, tmp_path / "empty")
    assert "peis task start let-in" in lab.peis("restore", "home.zip")
    lab.spawn("up", lab.write("home.yaml", HOME.replace("OPENER", "opener: {use: parts:Opener}")))
    async with peis.join("probe") as me:
        await task_is(me, "watch", "running")
        await task_is(me, "paused", "stopped")
        await task_is(me, "let-in", "stopped")
        await is_value(me, "door/code", 1234)
        assert await until(me, "door/lease") > first + 1000
        assert not (lab.folder / "unlocked").exists()
        await me.tasks.start("let-in")
        await eventually((lab.folder / "unlocked").exists)


@pytest.mark.parametrize("wish", ["armed", "active"])
@pytest.mark.parametrize("late", [30, 3 * 3600])
def test_a_time_that_has_passed_since_the_backup_is_neither_made_up_nor_mourned(wish, late):
    task = Task([Step(set={"door/locked": True})], at="0 23 * * *", within=600, otherwise="tell")
    then = Request(task, wish, {"host": 3}, due=1_800_000_000, began=1_800_000_000)
    now = triggers.next_start(then) + late
    assert triggers.step(then, None, True, triggers.Clock(now)).request.wish in ("active", "failed")
    restored = at_rest(then)
    assert triggers.step(restored, None, True, triggers.Clock(now)).request.wish == "armed"
    assert restored.merged(then) == then  # another host knows better


async def test_unsent_messages_and_how_long_conditions_held_are_forgotten(tmp_path, monkeypatch):
    await save(**{"@outbox": ["old news"], "@since/choices/1": 5.0, "@owed/heater": False})
    back_up(tmp_path / "a.zip", ["default"], with_keys=False, replace=False)
    move_home(monkeypatch, tmp_path / "empty")
    await asyncio.to_thread(restore, tmp_path / "a.zip", None, False)
    async with peis.join("owner") as owner:
        assert list(owner.saving.copies) == ["@owed/heater"]


async def test_state_that_is_there_is_replaced_only_when_told_and_even_then_kept(lab, archive):
    (log := paths.log("default", "device")).parent.mkdir()
    log.write_text("a line")
    assert "has state here already" in lab.peis("restore", archive, code=1)
    assert (await saved())["a"] == "now"
    (aside,) = lab.json("restore", archive, "--force")["set_aside"]
    assert (await saved())["a"] == "then" and log.read_text() == "a line"
    assert paths.ecologies() == ["default"]
    os.rename(aside, paths.folder("before"))
    assert (await saved("before"))["a"] == "now"


async def test_keys_go_only_if_asked_and_stay_private(lab, monkeypatch, tmp_path):
    await save("a b.c", a=1)
    await save("other", a=2)
    key = keys.create("a b.c", replace=False).read_bytes()
    (paths.folder("other") / "console.token").write_text("token")
    assert lab.json("backup", "plain.zip")["ecologies"] == {"a b.c": ["saved.db"], "other": ["saved.db"]}
    assert "exists already" in lab.peis("backup", "plain.zip", code=1)
    assert "not encrypted" in lab.peis("backup", "keys.zip", "--keys")
    move_home(monkeypatch, tmp_path / "empty")
    other = keys.create("a b.c", replace=False).read_bytes()
    restored = await asyncio.to_thread(restore, lab.folder / "keys.zip", None, True)
    assert restored.other_keys == [keys.key_path("a b.c")] and keys.key_path("a b.c").read_bytes() == other
    keys.key_path("a b.c").unlink()
    lab.peis("restore", "keys.zip", "--force")
    assert keys.key_path("a b.c").read_bytes() == key
    private = [keys.key_path("a b.c"), paths.folder("other") / "console.token", *lab.folder.glob("*.zip")]
    assert [stat.S_IMODE(each.stat().st_mode) for each in private] == [0o600] * 4
    assert keys.keyed_ecologies() == ["a b.c"] and await saved("other") == {"a": 2}


@pytest.mark.parametrize("with_keys", [False, True])
def test_a_restore_takes_back_no_revocation(lab, monkeypatch, tmp_path, with_keys):
    def standings():
        ledger = ledger_of("default", key)
        return {each.name: ledger.standing(each) for each in ledger.grants()}

    keys.create("default", replace=False)
    ledger = ledger_of("default", key := keys.Key("default"))
    for name in ("early", "late", "loyal"):
        ledger.grant(name, "guest", b"", None)
    ledger.revoke("early")
    back_up(tmp_path / "a.zip", ["default"], with_keys, replace=False)
    ledger.revoke("late")
    ledger.grant("new", "guest", b"", None)
    restore(tmp_path / "a.zip", None, replace=True)
    assert standings() == {"early": "revoked", "late": "revoked", "loyal": "valid", "new": "valid"}
    move_home(monkeypatch, tmp_path / "empty")
    done = subprocess.run(["peis", "restore", tmp_path / "a.zip"], capture_output=True, text=True)
    assert "were revoked after" in done.stderr
    assert standings() == {"early": "revoked", "late": "valid", "loyal": "valid"}


def test_a_restore_brings_no_revoked_token_back(monkeypatch, tmp_path):
    def valid():
        files = TokenFiles("default")
        return {each.digest for each in (*files.granted(), *files.own_tokens()) if each.standing == "valid"}

    files = TokenFiles("default")
    files.renew_own(OWN)
    for name in ("early", "late", "replaced", "loyal"):
        files.grant(name, None, None)
    back_up(tmp_path / "oldest.zip", ["default"], with_keys=True, replace=False)
    files.revoke("early")
    back_up(tmp_path / "a.zip", ["default"], with_keys=True, replace=False)
    then = valid()
    for name in ("late", "replaced", OWN):
        files.revoke(name)
    files.grant("replaced", None, None)
    now = valid()
    restore(tmp_path / "a.zip", None, replace=True)
    assert valid() == now and len(now) == 3
    move_home(monkeypatch, tmp_path / "empty")
    for name in ("oldest.zip", "a.zip"):
        restore(tmp_path / name, None, replace=True)
    assert valid() == then and len(then) == 4


def test_a_process_with_a_granted_key_counts_as_running_and_what_it_left_behind_does_not(archive):
    with closing(Rendezvous("default", "node", grant=Grant("ada", "guest", "1f", b"", 0, None))) as rendezvous:
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(rendezvous.socket_path("node"))
        with pytest.raises(peis.Error, match="is running here"):
            restore(archive, None, replace=True)
    assert restore(archive, None, replace=True).set_aside


def test_damage_anywhere_is_refused_with_nothing_changed_or_does_not_matter(archive, tmp_path):
    whole, before, refused = archive.read_bytes(), contents(paths.home()), 0
    flipped = [
        whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1 :]
        for at in (*range(0, len(whole), 97), *range(-160, -1, 3))
    ]
    for data in [*flipped, whole[:-1], whole[:100], b""]:
        archive.write_bytes(data)
        try:
            restore(archive, None, replace=True)
        except peis.Error:
            refused += 1
            assert contents(paths.home()) == before
        else:
            with closing(sqlite3.connect(paths.saved("default"))) as database:
                assert database.execute("SELECT value FROM saved WHERE key = 'a'").fetchall() == [(b"\xa4then",)]
            before = contents(paths.home())
    assert refused > len(whole) // 97


def manifest(format=1, files=("saved.db",)):
    return json.dumps({"format": format, "time": 0, "host": "h", "ecologies": {"default": files}})


@pytest.mark.parametrize(
    ("entries", "complaint"),
    [
        ({"photo.jpg": "x"}, "did not make it"),
        ({"peis-backup.json": '{"format": 2}'}, "Upgrade peis"),
        ({"peis-backup.json": manifest()}, "is damaged"),
        ({"peis-backup.json": manifest(), "default/saved.db": "no database" * 20}, "is damaged"),
        ({"peis-backup.json": manifest(files=["../../x.db"]), "default/../../x.db": ""}, "is damaged"),
    ],
)
def test_other_files_are_refused(archive, entries, complaint):
    before = contents(paths.home())
    with zipfile.ZipFile(archive, "w") as file:
        for name, text in entries.items():
            file.writestr(name, text)
    with pytest.raises(peis.Invalid, match=complaint):
        restore(archive, None, replace=True)
    assert contents(paths.home()) == before


def test_what_the_first_release_saved_is_backed_up_whole(tmp_path, monkeypatch):
    def rows():
        with closing(sqlite3.connect(paths.saved("default"))) as database:
            return database.execute("SELECT owner, key FROM saved ORDER BY 1, 2").fetchall()

    with closing(sqlite3.connect(paths.private_folder("default") / "saved.db")) as database:
        database.executescript((ROOT / "tests/support/released/saved.sql").read_text())
    before = rows()
    back_up(tmp_path / "a.zip", ["default"], with_keys=False, replace=False)
    move_home(monkeypatch, tmp_path / "empty")
    restore(tmp_path / "a.zip", None, replace=False)
    assert rows() == before != []


FULL = """
set -e
mount -t tmpfs -o size=3m none small
export PEIS_HOME=$PWD/small/home
peis restore big.zip >/dev/null
peis backup small/old.zip >/dev/null
sums() { find small -type f ! -name '*-shm' ! -name '*-wal' | sort | xargs sha256sum; }
for spare in 0 300 900; do
  cat /dev/zero >small/filler 2>/dev/null || truncate -s -${spare}K small/filler
  sums >before
  peis backup small/old.zip --force || echo failed
  peis restore big.zip --force || echo failed
  sums | cmp - before
  rm small/filler
done
cat /dev/zero >small/filler 2>/dev/null || peis backup elsewhere.zip
"""


async def test_a_full_disk_loses_nothing_and_can_still_be_backed_up(lab):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        missing("the right to make a mount namespace")
    await save(noise=(noise := random.Random(0).randbytes(950_000)))
    back_up(lab.folder / "big.zip", ["default"], with_keys=False, replace=False)
    (lab.folder / "small").mkdir()
    script = lab.start("unshare", "--mount", "sh", "-c", FULL)
    assert script.wait() == 0, script.output()
    assert script.output().count("failed") == 6 and "Traceback" not in script.output()
    assert script.output().count("No space left") + script.output().count("disk is full") == 6
    await asyncio.to_thread(restore, lab.folder / "elsewhere.zip", None, True)
    assert await saved() == {"noise": noise}
