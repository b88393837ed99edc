"""`peis reload` on real processes."""

import asyncio
import json
import os
import pty
import shutil
import signal
import sys

import psutil
import pytest
from lab import ROOT, SOAK, eventually, is_alive, is_gone, is_value, pid_of, state_is, task_is, until, wait_for
from lan import Lan

import peis
from peis.operate import commands
from peis.operate.reload import reload

HOME = """
components:
  wall: {use: things:Sensor, with: {value: 19}}
  heat: {use: things:Heat}
tasks:
  warm: {want: [{type: Heating, room: hall}], start: true}
"""


@pytest.fixture(autouse=True)
def code(lab):
    shutil.copy(ROOT / "tests" / "support" / "reloaded_parts.py", lab.folder / "things.py")


def edit(lab, old, new, name="ecology.yaml"):
    text = (lab.folder / name).read_text()
    assert text.count(old) == 1
    (lab.folder / name).write_text(text.replace(old, new))


async def start(lab, me, text, *options):
    lab.write("ecology.yaml", text)
    up = lab.spawn("up", *options)
    await eventually(lambda: "are up" in up.output())
    await me.tasks.reports()
    return up


async def cli(lab, *arguments, **options):
    return await asyncio.to_thread(lab.peis, *arguments, **options)


async def pids(me):
    return {t.key.partition("/")[2]: t.value["pid"] for t in await me.find("*/@device/*")}


async def test_a_change_of_one_device_leaves_every_other_process_link_and_lease_and_misses_no_event(lab, me):
    """The device that changes is the keeper of the lease, and takes longer to start than a lease lasts."""
    lab.write("slow.py", "import sys, time\nfrom things import Sensor\nif sys.argv[1:] == ['hub']:\n    time.sleep(2)")
    text = """
        components:
          hub: {use: slow:Sensor, with: {value: 1}}
          counter: {use: things:Counter}
          tally: {use: things:Tally}
        resources: {track: hub}
        tasks:
          count: {want: [Distance], start: true}
    """
    await start(lab, me, text)
    await until(me, "tally/result", lambda heard: heard > 10)
    before, tally = await pids(me), await until(me, "tally/tally")
    assert tally == {"runs": 1, "missed": 0, "leases": {"track": 1}}

    async with me.subscribe("tally/@link/*") as links, me.subscribe("tally/@status") as statuses:
        await anext(links), await anext(statuses)
        edit(lab, "value: 1", "value: 2")
        done = json.loads(await cli(lab, "reload", "--json"))
        assert (done["added"], done["removed"], done["restarted"], done["tasks"]) == ([], [], ["hub"], {})
        assert (await me.get("hub/state")).value == 2
        after = await pids(me)
        assert {name for name in before if before[name] != after[name]} == {"hub"}
        await until(me, "track@keeper/@member", lambda member: member["pid"] == after["hub"])

        edit(lab, "track: hub", "track: counter")
        assert (await reload(me)).lines() == ["changed the resource track: it moves from the device hub to counter"]
        await until(me, "track@keeper/@member", lambda member: member["pid"] == after["counter"])
        heard = await until(me, "tally/result")
        await until(me, "tally/result", lambda now: now > heard + 300)  # longer than a lease lasts
        assert (links.take(), statuses.take()) == (None, None)
    assert await until(me, "tally/tally") == tally
    assert await pids(me) == after


async def test_a_dry_run_foretells_the_rewiring_and_a_wrong_file_changes_nothing(lab, me):
    await start(lab, me, HOME)
    before = await pids(me)
    edit(lab, "  heat:", "  near: {use: things:Sensor, cost: 0.1, device: heat}\n  heat:")
    assert (await cli(lab, "reload", "--dry-run")).splitlines() == [
        "would add near",
        'would restart heat: it shares the process "heat" with near',
        "would rewire the task warm: it would use near, heat",
        "  without wall",
        "  near/state -> heat/temperature",
    ]
    good = (lab.folder / "ecology.yaml").read_text()
    lab.write("crash.py", "import os\nos._exit(7)")
    for wrong, complaint in (
        (good.replace("value:", "valeu:"), 'ecology.yaml:2: component "wall": unknown setting "valeu"'),
        ("ecology: other\n" + good, 'the name "default" cannot change while the ecology runs'),
        (good.replace("near:", "probe:"), 'something else in the ecology is already named "probe"'),
        (good.replace("things:Heat", "crash:Heat"), "ended the process with code 7"),
    ):
        lab.write("ecology.yaml", wrong)
        with pytest.raises(peis.Invalid, match=complaint):
            await reload(me)
    with pytest.raises(peis.Refused, match="on the host itself"):
        await me.call("supervisor/@reload", {"file": str(lab.folder / "ecology.yaml")})
    assert await pids(me) == before

    lab.write("ecology.yaml", good)
    both = await asyncio.gather(reload(me), reload(me))
    assert [(each.added, each.restarted) for each in both] == [(["near"], ["heat"]), ([], [])]
    assert both[0].tasks["warm"].after.links == {"heat/temperature": "near/state"}

    def audited():
        return [(act["who"], act["outcome"].partition(":")[0]) for act in lab.json("audit") if act["verb"] == "reload"]

    await eventually(lambda: audited() == [("probe", "refused")] * 5 + [("probe", "done")] * 2)


async def test_a_component_that_fails_to_start_is_named_and_a_reload_ends_its_crash_loop(lab, me):
    up = await start(lab, me, HOME)
    edit(lab, "value: 19}}", "mood: dies}}\n  other: {use: things:Sensor, with: {mood: raises}}")
    edit(lab, "  heat:", "  guest: {use: things:Sensor, device: other, with: {mood: unmade}}\n  heat:")
    complaint = await cli(lab, "reload", code=1)
    assert "guest failed to start: OSError: no such bus (things.py:" in complaint
    assert "wall failed to start: its process exited with code 3: no such port (peis logs wall)" in complaint
    assert "other failed to start: OSError: the bus is down" in complaint

    edit(lab, "tasks:", "tasks:\n  slip: {set: {wal/state: 1}}")
    doubt = 'slip needs "wal", which the file lacks. Did you mean "wall"?'
    assert doubt in (await reload(me, dry_run=True)).warnings
    warnings = (await reload(me)).warnings
    assert doubt in warnings and any(each.startswith("guest is still failing: OSError") for each in warnings)

    lab.write("ecology.yaml", HOME)
    done = await reload(me)
    assert (done.removed, done.restarted, done.failed) == (["other", "guest"], ["wall"], {})
    assert (await task_is(me, "warm", "running"))["alternatives"] == []  # the other is gone, and not lost

    descendants = psutil.Process(up.pid).children(recursive=True)
    edit(lab, "value: 19", "value: 18")
    reloading = asyncio.create_task(reload(me))
    await until(me, "supervisor/@device/wall", lambda device: device["state"] != "running")
    descendants += psutil.Process(up.pid).children(recursive=True)
    up.terminate()
    with pytest.raises(peis.Error, match="reads the file when it next starts"):
        await reloading
    assert await asyncio.to_thread(up.wait) == 0
    assert not any(map(is_alive, descendants))
    assert "Traceback" not in up.output().rpartition("removed guest")[2]


async def test_a_commander_that_is_restarted_or_removed_leaves_its_actuator_safe(lab, me):
    text = "components:\n  plug: {use: things:Plug}\n  on: {use: things:Switcher, with: {wish: true}}\n"
    task = "tasks: {light: {want: [Flag], start: true}}"
    await start(lab, me, text + task)
    await is_value(me, "plug/state", True)
    edit(lab, "wish: true}", "wish: true}, cost: 2")
    await reload(me)
    await is_value(me, "plug/switched", [True, False, True])
    lab.write("ecology.yaml", "components: {plug: {use: things:Plug}}\n" + task)
    await reload(me)
    await is_value(me, "plug/state", False)


async def test_links_types_rules_and_tasks_change_with_no_restart(lab, me):
    text = """
        components:
          wall: {use: things:Sensor, device: senses}
          spare: {use: things:Sensor, device: senses, cost: 3}
          door: {use: things:Sensor, device: senses, with: {type: Open, value: false}}
          screen: {use: things:Display, device: hub}
          heat: {use: things:Heat, device: hub, when: {all Open: false}}
        links: {screen/shown: wall/state}
        tasks:
          warm: {want: [{type: Heating, room: hall}], start: true}
          idle: {want: [Temperature], start: true}
          calm: {want: [Open], while: {door/state: {is: false, for: 1h}}}
    """
    await start(lab, me, text)
    await task_is(me, "warm", "running", using="wall")
    await me.tasks.stop("idle")
    before, clocks = await pids(me), await until(me, "configurator/@since/choices/*")
    edit(lab, "shown: wall/state}", "shown: spare/state}\nrules: {no: {forbid: [Temperature], exempt: [spare]}}")
    edit(lab, "tasks:", "types: {Skylight: Open}\ntasks:\n  new: {want: [Open], start: true}")
    edit(lab, "components:", "components:\n  roof: {use: things:Sensor, with: {type: Skylight, value: true}, cost: 9}")
    done = await reload(me)
    assert (done.added, done.restarted) == (["roof"], [])
    await is_value(me, "screen/source", "spare")
    await task_is(me, "new", "running")
    assert "roof/state" in (await task_is(me, "warm", "waiting"))["alternatives"][0]["reason"]
    assert (await me.tasks.report("idle")).state == "stopped"
    await me.call("heat/@assign", {"assignment": {"tasks": ["t"], "links": {"temperature": "spare/state"}}})
    assert (await me.get("heat/@status")).value["state"] != "running"  # its own daemon knows the new type

    edit(lab, "when: {all", "cost: 2, when: {all")
    assert not (await reload(me, dry_run=True)).tasks  # the skylight would still be open
    edit(lab, "cost: 2, when: {all", "when: {all")

    # A sensor that is merely offline would keep `all` from holding.
    edit(lab, "  roof: {use: things:Sensor, with: {type: Skylight, value: true}, cost: 9}\n", "")
    assert (await reload(me)).tasks["warm"].after.components == ["spare", "heat"]
    await state_is(me, "heat")
    assert await pids(me) == before
    assert await until(me, "configurator/@since/choices/*") == clocks

    os.kill(before["configurator"], signal.SIGKILL)
    await until(me, "configurator/@member", lambda member: member["pid"] != before["configurator"])
    assert (await me.tasks.reports()).keys() == {"warm", "idle", "calm", "new"}


async def test_variables_code_and_the_files_that_settings_name_count_but_not_what_a_component_writes(
    lab, me, monkeypatch
):
    monkeypatch.setenv("TOKEN", "first")
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    lab.write("table.txt", "a")
    lab.write("own.py", "from things import Scribe")
    text = """
        components:
          wall: {use: things:Sensor, with: {token: "${TOKEN}"}}
          scribe: {use: own:Scribe, with: {table: table.txt, diary: diary.txt}}
    """
    up = await start(lab, me, text)
    await is_value(me, "scribe/read", "a")
    monkeypatch.setenv("TOKEN", "hunter2")
    assert await cli(lab, "reload") == "restarted wall: its setting token changed\n"
    assert (await me.get("wall/made-from")).value == [1, 19, "hunter2"]

    lab.write("table.txt", "b")
    assert (await reload(me)).lines() == ["restarted scribe: table.txt changed"]
    assert (await me.get("scribe/read")).value == "b"

    stamp = (lab.folder / "things.py").stat()
    edit(lab, "VERSION = 1", "VERSION = 2", "things.py")
    os.utime(lab.folder / "things.py", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))  # as if within the same second
    up.send_signal(signal.SIGHUP)
    await is_value(me, "wall/made-from", [2, 19, "hunter2"])
    await eventually(lambda: "restarted scribe: things.py changed" in up.output())
    assert "hunter2" not in up.output()


async def test_a_process_that_is_restarted_takes_its_new_settings_or_says_why_not(lab, me):
    await start(lab, me, HOME)
    heat = await pid_of(me, "heat")
    edit(lab, "value: 19", "value: 25")
    edit(lab, "things:Heat", "things:Heat, cost: 4")
    assert "has other changes, which wait for `peis reload`" in str(await commands.restart_process(me, "wall"))
    assert ((await me.get("wall/state")).value, await pid_of(me, "heat")) == (25, heat)
    edit(lab, "value:", "valeu:")
    assert "it keeps its old settings, as the file cannot be used" in str(await commands.restart_process(me, "heat"))
    await until(me, "heat/@member", lambda member: member["pid"] != heat)


async def test_history_is_turned_on_narrowed_and_turned_off(lab, me):
    text = "components: {wall: {use: things:Sensor, with: {value: 19}}}\n"
    await start(lab, me, text)
    for value, section in ((20, "history: {keep: 1d}"), (21, "history: {exclude: [wall/**]}"), (21, "")):
        lab.write("ecology.yaml", text.replace("19", str(value)) + section)
        assert "changed the section history" in (await reload(me)).lines()
    assert "history" not in await pids(me)
    kept = [row["value"] for row in json.loads(await cli(lab, "history", "wall/state", "--json"))]
    assert [value for value in kept if value is not None] == [20]


async def test_watch_follows_a_save_by_renaming_and_waits_for_a_file_that_is_half_written(lab, me):
    up = await start(lab, me, HOME, "--watch")
    heat = await pid_of(me, "heat")
    lab.write("ecology.yaml~", HOME.replace("19", "21")).rename(lab.folder / "ecology.yaml")
    await is_value(me, "wall/state", 21)
    await eventually(lambda: "restarted wall" in up.output())
    first, _, rest = HOME.replace("19", "22").partition("  heat:")
    with (lab.folder / "ecology.yaml").open("w") as file:
        file.write(first)  # which is a valid file, with no thermostat
        file.flush()
        await asyncio.sleep(2)
        file.write("  heat:" + rest)
    await is_value(me, "wall/state", 22)
    assert await pid_of(me, "heat") == heat


async def test_a_program_and_a_sleeping_device_are_reloaded_too(lab, me):
    lab.write("job.sh", "#!/bin/sh\necho one $1\nexec sleep 600\n", executable=True)
    text = """
        components:
          job: {run: [./job.sh, a]}
          wall: {use: things:Sensor, with: {room: hall}}
        devices: {wall: {on_demand: true}}
    """
    await start(lab, me, text)
    await until(me, "*/@log/job/*", lambda line: line.endswith("one a"))
    edit(lab, "echo one", "echo two", "job.sh")
    edit(lab, "room: hall", "room: bath")
    assert (await reload(me)).restarted == ["job", "wall"]
    await until(me, "*/@log/job/*", lambda line: line.endswith("two a"))
    await me.tasks.start("read", "Temperature(room=bath)")
    await task_is(me, "read", "running")
    lab.write("ecology.yaml", "components: {}")
    assert (await reload(me)).removed == ["job", "wall"]
    await is_gone(me, "job@proxy/@member")
    assert (await pids(me)).keys() == {"configurator"}


def test_closing_its_terminal_still_stops_the_ecology(lab):
    lab.write("ecology.yaml", "components: {}")
    ours, theirs = pty.openpty()
    program = (
        "import os, sys; os.login_tty(int(sys.argv[1]));os.execv(sys.executable, [sys.executable, '-m', 'peis', 'up'])"
    )
    up = lab.start(sys.executable, "-c", program, str(theirs), pass_fds=[theirs])
    os.close(theirs)
    with open(ours, "rb") as terminal:
        next(line for line in terminal if b"are up" in line)
        up.send_signal(signal.SIGHUP)
        next(line for line in terminal if b"nothing changed" in line)
    assert up.wait(30) == 0


def test_each_host_reloads_its_own_file_and_the_doctor_names_those_that_differ(lab):
    lan = Lan(lab)
    hub, pi = lan.host(), lan.host()
    text = "network:\n" + HOME.lstrip().replace("19}", "19}, host: pi").replace("Heat}", "Heat, host: hub}")
    lab.write("hub.yaml", text)
    lab.write("pi.yaml", "# a copy\n" + text)
    hub.up("hub.yaml", "--host", "hub"), pi.up("pi.yaml", "--host", "pi")
    wait_for(lambda: "wall, heat" in hub.peis("task", "ls").stdout)

    edit(lab, "value: 19", "value: 25", "hub.yaml")
    assert 'the host "pi" runs another file' in hub.peis("reload").stderr
    (problem,) = json.loads(hub.peis("doctor", "--json").stdout)["problems"]
    assert f"one runs on hub ({lab.folder}/hub.yaml); another runs on pi ({lab.folder}/pi.yaml)" in problem
    edit(lab, "value: 19", "value: 25", "pi.yaml")
    assert "restarted wall" in pi.peis("reload").stdout
    assert json.loads(hub.peis("doctor", "--json").stdout)["problems"] == []


@pytest.mark.long
@pytest.mark.skipif(not SOAK, reason="it runs under PEIS_SOAK")
def test_a_keeper_and_a_component_move_to_another_host_once_the_first_has_let_go(lab):
    lan = Lan(lab)
    hub, pi = lan.host(), lan.host()
    text = """
        network:
        components:
          wall: {use: things:Sensor, host: pi}
          spare: {use: things:Sensor, host: pi, cost: 0}
          heat: {use: things:Heat, host: hub, uses: [gas]}
        resources: {gas: wall}
        tasks: {warm: {want: [Heating], start: true}}
    """
    lab.write("ecology.yaml", text)
    hub.up("--host", "hub"), pi.up("--host", "pi")
    for old, new, complaint in (
        ("gas: wall", "gas: heat", 'the host "pi" still keeps "gas". Reload there first.'),
        ("host: pi, cost", "host: hub, cost", 'already named "spare". If it moves here from another host'),
    ):
        wait_for(lambda: "spare, heat" in hub.peis("task", "ls").stdout)
        edit(lab, old, new)
        assert complaint in hub.peis("reload").stderr
        assert [host.peis("reload").returncode for host in (pi, hub)] == [0, 0]
    wait_for(lambda: "spare, heat" in hub.peis("task", "ls").stdout)
