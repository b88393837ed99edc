"""The kernel between real processes."""

import asyncio
import os
import signal
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
import pytest
from lab import missing, need_program, sized, until, wait_for

import peis
from peis import paths

DOOR = """
    async def wait(seconds: float):
        me.put("state", "moving")
        try:
            await asyncio.sleep(seconds)
            return "open"
        finally:
            me.put("state", "still")

    async def relay(address: str):
        return await me.call(address, {"seconds": 0})

    def jam():
        raise OSError("jammed")

    me.serve("wait", wait)
    me.serve("relay", relay)
    me.serve("jam", jam)
    me.allow_set("speed", float)
    me.put("speed", 0.1)
    me.put("state", "new")
"""


async def test_a_late_subscriber_gets_state_and_no_old_event(lab):
    body = """
        await me.emit("button", "old")
        me.put("battery", 80)
        me.serve("press", lambda: me.emit("button", "single"))
        print("ready", flush=True)
    """
    wait_for(lab.member("remote", body).output)
    async with peis.join("probe") as me, me.subscribe("remote/*") as updates:
        await me.call("remote/press")
        await me.call("remote/press")
        seen = [await anext(updates) for _ in range(3)]
    assert [(t.key, t.value, t.is_event, t.missed) for t in seen] == [
        ("battery", 80, False, 0),
        ("button", "single", True, 0),
        ("button", "single", True, 0),
    ]


async def test_an_early_subscriber_gets_the_first_event_of_a_process_that_leaves_at_once(lab, me):
    async with me.subscribe("*/hello") as updates:
        lab.member("brief", 'await me.emit("hello", 1)\nreturn')
        t = await anext(updates)
    assert (t.owner, t.value, t.missed) == ("brief", 1, 0)


async def test_processes_that_start_together_all_find_each_other(lab, me):
    body = """
        me.put("here", True)
        for other in range(6):
            await me.get(f"m{other}/here")
        me.put("met", True)
    """
    for number in range(6):
        lab.member(f"m{number}", body)
    for number in range(6):
        assert await until(me, f"m{number}/met")


async def test_a_burst_arrives_whole_and_in_order_at_a_slow_reader(lab, me):
    async with me.subscribe("source/*") as updates:
        lab.member("source", 'for n in range(60_000):\n    await me.emit("e", n)\n    me.put("s", n)')
        events, seq = [], 0
        async for t in updates:
            assert t.seq > seq
            assert not t.missed
            seq = t.seq
            if t.is_event:
                events.append(t.value)
                await asyncio.sleep(0.001 if t.value % 100 == 0 else 0)
            elif t.value == 59_999:
                break
    assert events == list(range(60_000))


async def test_arrays_cross_at_any_depth_and_arrive_read_only(lab, me):
    lab.member("echo", 'me.serve("back", lambda value: value)')
    frame = np.random.default_rng(0).integers(0, 255, (1080, 1920, 3), np.uint8)
    sent = [{"frame": frame, "view": frame[::7, 3, ::-1].T}, np.array([]), np.array(2.5), np.arange(3, dtype=">i2")]
    got = await me.call("echo/back", sent)
    for mine, theirs in zip([*sent[0].values(), *sent[1:]], [*got[0].values(), *got[1:]], strict=True):
        np.testing.assert_array_equal(theirs, mine, strict=True)
        assert not theirs.flags.writeable


async def test_a_killed_owner_is_lost_and_its_name_is_free_at_once(lab, me):
    first = lab.member("fridge", 'me.put("a", 1)\nme.put("b", 1)')
    await until(me, "fridge/b")
    async with me.subscribe("fridge/*") as updates:
        old = await anext(updates)
        await anext(updates)
        with pytest.raises(peis.NameTaken, match='"fridge" is taken'):
            async with peis.join("fridge"):
                pass
        first.kill()
        assert [(t.deleted, t.lost) for t in (await anext(updates), await anext(updates))] == [(True, True)] * 2
        lab.member("fridge", 'me.put("a", 2)')
        new = await anext(updates)
    assert new.value == 2
    assert new.incarnation != old.incarnation
    assert [t.key for t in await me.find("fridge/*")] == ["a"]


async def test_a_frozen_owner_is_lost_and_rejoins_when_it_wakes(lab, me):
    process = lab.member("fridge", 'me.put("a", 1)')
    async with me.subscribe("fridge/a") as updates:
        before = await anext(updates)
        process.send_signal(signal.SIGSTOP)
        assert (await anext(updates)).lost
        process.send_signal(signal.SIGCONT)
        after = await anext(updates)
    assert (after.value, after.incarnation) == (1, before.incarnation)
    assert after.age > 1


async def test_of_two_holders_of_a_name_one_stops(lab, me):
    first = lab.member("door", 'me.put("who", os.getpid())')
    await until(me, "door/who")
    first.send_signal(signal.SIGSTOP)
    second = lab.member("door", 'me.put("who", os.getpid())')
    await until(me, "door/who", lambda pid: pid == second.pid)
    first.send_signal(signal.SIGCONT)
    loser = await asyncio.to_thread(wait_for, lambda: next((p for p in (first, second) if p.poll()), None))
    winner = second if loser is first else first
    assert "NameTaken" in loser.output()
    await until(me, "door/who", lambda pid: pid == winner.pid)
    assert winner.poll() is None


async def test_an_action_replies_and_can_call_another(lab, me):
    lab.member("door", DOOR)
    assert await me.call("door/wait", {"seconds": 0}) == "open"
    assert await me.call("door/relay", "door/wait") == "open"
    me.serve("back", lambda seconds: "from the caller")
    assert await me.call("door/relay", "probe/back") == "from the caller"


async def test_an_action_is_cancelled_at_its_deadline(lab, me):
    lab.member("door", DOOR)
    await until(me, "door/state")
    with pytest.raises(TimeoutError, match="deadline"):
        await me.call("door/wait", 600, timeout=0.5)
    await until(me, "door/state", lambda state: state == "still")


async def test_cancelling_the_caller_cancels_the_action(lab, me):
    lab.member("door", DOOR)
    calling = asyncio.create_task(me.call("door/wait", 600, timeout=600))
    await until(me, "door/state", lambda state: state == "moving")
    calling.cancel()
    await until(me, "door/state", lambda state: state == "still")


async def test_a_caller_whose_callee_dies_learns_that_it_cannot_know(lab, me):
    door = lab.member("door", DOOR)
    calling = asyncio.create_task(me.call("door/wait", 600, timeout=600))
    await until(me, "door/state", lambda state: state == "moving")
    door.kill()
    with pytest.raises(peis.OutcomeUnknown):
        await calling


async def test_a_request_that_was_held_up_never_runs_late(lab, me):
    door = lab.member("door", DOOR)
    await until(me, "door/state")
    door.send_signal(signal.SIGSTOP)
    with pytest.raises(peis.OutcomeUnknown):
        await me.call("door/wait", 0, timeout=0.2)
    door.send_signal(signal.SIGCONT)
    await me.set("door/speed", 0.5)
    assert await until(me, "door/state") == "new"


@pytest.mark.parametrize(
    ("address", "value", "error", "message"),
    [
        ("door/wiat", None, peis.Refused, 'Did you mean "wait"'),
        ("door/wait", {"secnds": 1}, peis.Refused, 'Did you mean "seconds"'),
        ("door/wait", {"seconds": "soon"}, peis.Refused, "expected float"),
        ("door/wait", None, peis.Refused, "missing a required argument"),
        ("door/jam", None, peis.Failed, "OSError: jammed"),
    ],
)
async def test_a_bad_call_names_its_cause_and_harms_nobody(lab, me, address, value, error, message):
    lab.member("door", DOOR)
    with pytest.raises(error, match=message):
        await me.call(address, value)
    assert await me.call("door/wait", 0) == "open"


async def test_compare_and_set_lets_one_writer_win_and_never_matches_across_restarts(lab, me):
    door = lab.member("door", DOOR)
    seq = (await me.get("door/speed")).seq
    results = await asyncio.gather(*(me.set("door/speed", n, if_seq=seq) for n in range(5)), return_exceptions=True)
    assert [isinstance(result, peis.Conflict) for result in results] == [False, True, True, True, True]
    assert (await me.get("door/speed")).seq == results[0]
    with pytest.raises(peis.Refused, match="not writable"):
        await me.set("door/state", "open")
    async with me.subscribe("door/speed") as updates:
        await anext(updates)
        door.kill()
        await anext(updates)
    lab.member("door", DOOR)
    with pytest.raises(peis.Conflict):
        await me.set("door/speed", 1, if_seq=seq)


@pytest.mark.long
@pytest.mark.timeout(600)
def test_what_save_returned_from_survives_kill(lab):
    body = """
        found = await me.find("arm/n")
        n = found[0].value[0] if found else 0
        print("restored", n, flush=True)
        while True:
            n += 1
            await me.save("n", [n, bytes(5000)])
            print("saved", n, flush=True)
    """
    acknowledged = 0
    for round in range(sized(100)):
        process = lab.member("arm", body)
        wait_for(lambda process=process, round=round: process.output().count("\n") > 1 + round % 7)
        process.kill()
        process.wait()
        lines = [line.split() for line in process.output().split("\n")[:-1]]
        assert int(lines[0][1]) >= acknowledged
        acknowledged = int(lines[-1][1])


async def test_saved_tuples_of_a_later_format_are_refused_and_left_alone():
    async with peis.join("arm") as arm:
        await arm.save("k", 1)
    database = paths.folder("default") / "saved.db"
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA user_version = 99")
    before = database.read_bytes()
    with pytest.raises(peis.Error, match="format 99"):
        async with peis.join("arm"):
            pass
    assert database.read_bytes() == before


async def test_a_long_home_with_spaces_works_and_holds_the_sockets(lab, tmp_path, monkeypatch):
    home = tmp_path / ("a long näme " * 12).strip() / ("b" * 200)
    monkeypatch.setenv("PEIS_HOME", str(home))
    lab.member("fridge", 'me.put("a", 1)')
    async with peis.join("probe") as me:
        assert await until(me, "fridge/a") == 1
        assert len(list(home.rglob("*.sock"))) == 2


async def test_the_link_to_a_long_home_goes_when_its_process_leaves_or_is_found_dead(lab, tmp_path, monkeypatch):
    monkeypatch.setenv("PEIS_HOME", str(tmp_path / ("b" * 200)))
    process = lab.member("fridge", 'me.put("a", 1)')
    async with peis.join("probe") as me:
        await until(me, "fridge/a")
        bound = {each.laddr for pid in (process.pid, None) for each in psutil.Process(pid).net_connections("unix")}
        links = [link for path in bound if (link := Path(path).parent).resolve().is_relative_to(tmp_path.resolve())]
        assert links
        process.kill()
        process.wait()
    async with peis.join("probe"):
        pass
    assert not any(link.is_symlink() for link in links)


async def test_nothing_listens_beyond_a_private_folder_and_ecologies_do_not_mix(lab, me):
    process = lab.member("fridge", 'me.put("a", 1)')
    await until(me, "fridge/a")
    assert psutil.Process(process.pid).net_connections("inet") == []
    assert stat.S_IMODE(os.stat(paths.folder("default")).st_mode) == 0o700
    async with peis.join("fridge", ecology="other") as other:
        assert await other.find("**") == []


def test_importing_peis_loads_nothing_heavy():
    heavy = "{'numpy', 'mujoco', 'highspy', 'typer', 'ruamel.yaml', 'peis_devices', 'peis_components'}"
    program = f"import sys, peis; print({heavy} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


async def test_two_that_emit_to_each_other_from_their_read_loops_do_not_deadlock(lab, me):
    body = """
        async with me.subscribe("{other}/ball") as balls:
            me.put("ready", True)
            await me.get("{other}/ready")
            for _ in range(20_000):  # more than both queues hold, before reading anything
                await me.emit("ball", 2)
            heard = 0
            async for t in balls:
                heard += t.is_event + t.missed
                me.put("heard", heard)
                for _ in range(3 if t.value == 2 else 0):
                    await me.emit("ball", 1)
                me.put("sent", me.owner.slots["ball"].count)
    """
    for name, other in (("ping", "pong"), ("pong", "ping")):
        lab.member(name, body.format(other=other))
    for name in ("ping", "pong"):
        await until(me, f"{name}/sent", lambda sent: sent > 20_000)

    async def tallies():
        return {t.address: t.value for t in await me.find("*/*")}

    async with asyncio.timeout(60):
        while (now := await tallies())["ping/heard"] != now["pong/sent"] or now["pong/heard"] != now["ping/sent"]:
            await asyncio.sleep(0.05)


def test_a_full_disk_is_an_error_at_the_caller_and_loses_nothing(lab):
    need_program("unshare")
    if subprocess.run(["unshare", "--mount", "true"]).returncode:
        missing("the right to make a mount namespace")
    body = """
        await me.save("k", "old")
        with open(os.environ["PEIS_HOME"] + "/filler", "wb", buffering=0) as filler:
            filler.write(bytes(1 << 20))
        try:
            await me.save("k", "new" * 10_000)
        except peis.Error as error:
            print(str(error).rpartition(": ")[2], (await me.get("arm/k")).value)
        os.remove(filler.name)
        print(await me.node.disk.load("arm"))
        await me.save("k", "newer")
        return
    """
    mount = 'mkdir "$PEIS_HOME" && mount -t tmpfs -o size=256k tmpfs "$PEIS_HOME" && exec "$@"'
    process = lab.member("arm", body, prefix=["unshare", "--mount", "sh", "-c", mount, "sh"])
    assert process.wait() == 0
    assert process.output().splitlines() == ["the disk is full. Free some space. old", "{'k': (b'\\xa3old', ())}"]


async def test_counters_are_tuples(lab, me):
    async with me.subscribe("source/*", lossy=True):
        lab.member("source", 'for n in range(5000):\n    me.put("s", n)\n    await me.emit("e", n)')
        ours = await until(me, "probe/@counters", lambda counters: counters["missed"] + counters["queued"] > 5000)
        assert ours["missed"] > 0
        assert ours["received"] >= 4096
        theirs = await until(me, "source/@counters", lambda counters: counters["sent"] >= 4096)
        assert theirs["skipped"] > 4000
