"""A program gets its time to clean up, and nothing that it started outlives it."""

import asyncio
import os
import signal
import sys

import psutil
import pytest
from lab import eventually, is_alive, need_program

from peis.ecology.supervisor.children import Children

WORKER = """
import os, pathlib, signal, sys, time
def brake(*_):
    time.sleep(0.3)
    pathlib.Path("braked").touch()
    sys.exit()
signal.signal(signal.SIGTERM, signal.SIG_IGN if "deaf" in sys.argv else brake)
if "detached" in sys.argv:
    os.fork() and os._exit(0)
    os.setsid()
    os.fork() and os._exit(0)
    os.closerange(0, 100)
pathlib.Path("pid.new").write_text(str(os.getpid()))
os.rename("pid.new", "pid")
time.sleep(90)
"""
PYTHON = f'"{sys.executable}"'
STARTS = {
    "in its group": f"{PYTHON} worker.py",
    "in another group": f"{PYTHON} -c 'import os; os.setpgrp(); import worker'",
    "in another session": f"{PYTHON} -c 'import os; os.setsid(); import worker'",
    "detached": f"{PYTHON} worker.py detached",
    "detached, with no environment": f"env -i {PYTHON} worker.py detached",
}


@pytest.fixture(autouse=True)
def files(lab):
    lab.write("worker.py", WORKER)


async def worker_of(lab):
    await eventually((lab.folder / "pid").exists)
    worker = psutil.Process(int((lab.folder / "pid").read_text()))
    (lab.folder / "pid").unlink()
    lab.cleanups.callback(lambda: is_alive(worker) and worker.kill())
    return worker


def script(children, start, pids, guarded=True):
    """Run a script that starts a worker, and exits with 0 on SIGUSR1."""
    command = ["sh", "-c", f"trap 'exit 0' USR1; {start} & sleep 90 & wait $!"]
    return asyncio.create_task(children.run(command, print, pids.append, guarded=guarded))


@pytest.mark.parametrize("end", ["stop", "crash", "exit"])
@pytest.mark.parametrize("where", STARTS)
async def test_a_worker_cleans_up_and_is_gone_when_its_program_has_ended(lab, where, end):
    if "no environment" in where and sys.platform != "linux":
        pytest.skip("only Linux can trace it")
    async with Children(lab.folder) as children:
        running = script(children, STARTS[where], pids := [], guarded=end != "stop")
        worker = await worker_of(lab)
        if end == "stop":
            running.cancel()
            await asyncio.wait([running])
        else:
            os.kill(pids[0], signal.SIGKILL if end == "crash" else signal.SIGUSR1)
            assert await running == (-signal.SIGKILL if end == "crash" else 0)
        assert not is_alive(worker)
        assert (lab.folder / "braked").exists()


async def test_a_deaf_worker_is_killed_however_often_we_are_cancelled_and_others_are_left_alone(lab):
    async with Children(lab.folder) as children:
        other = script(children, STARTS["detached"], [])
        bystander = await worker_of(lab)
        running = script(children, STARTS["detached"] + " deaf", [])
        worker = await worker_of(lab)
        while running.cancel():
            await asyncio.sleep(0.05)
        assert running.cancelled()
        assert not is_alive(worker)
        assert is_alive(bystander)
        other.cancel()
        await asyncio.wait([other])


async def test_the_workers_of_a_killed_daemon_are_gone_before_its_end_is_reported(lab):
    async with Children(lab.folder) as children:
        running = script(children, STARTS["detached"] + " deaf", pids := [], guarded=False)
        worker = await worker_of(lab)
        os.kill(pids[0], signal.SIGKILL)
        assert await running == -signal.SIGKILL
        assert not is_alive(worker)


async def test_what_a_script_starts_in_order_to_clean_up_is_waited_for(lab):
    start = f"trap '(sleep 0.3 && touch parked) & exit' TERM; {STARTS['in its group']} & wait"
    async with Children(lab.folder) as children:
        running = asyncio.create_task(children.run(["sh", "-c", start], print, print))
        await worker_of(lab)
        running.cancel()
        await asyncio.wait([running])
        assert (lab.folder / "parked").exists()


def write_ecology(lab, start):
    lab.write("start.sh", f"#!/bin/sh\n{start} &\nsleep 90\n", executable=True)
    lab.write(
        "ecology.yaml",
        """
        components:
          first: {run: [./start.sh], provides: [Mass], uses: [scale]}
          second: {run: [sh, -c, "touch second; sleep 90"], provides: [Distance], uses: [scale]}
        tasks:
          weigh: {want: [Mass], start: true}
          measure: {want: [Distance], priority: 1}
        """,
    )


async def test_a_resource_passes_on_only_when_its_holders_workers_are_gone(lab):
    write_ecology(lab, STARTS["detached"] + " deaf")
    lab.spawn("up")
    worker = await worker_of(lab)
    await asyncio.to_thread(lab.peis, "task", "start", "measure")
    await eventually((lab.folder / "second").exists)
    assert not is_alive(worker)


async def test_a_frozen_supervisors_programs_lose_their_detached_workers(lab):
    write_ecology(lab, STARTS["detached"])
    up = lab.spawn("up")
    worker = await worker_of(lab)
    up.send_signal(signal.SIGSTOP)
    await eventually(lambda: not is_alive(worker))
    assert (lab.folder / "braked").exists()


@pytest.mark.parametrize(
    "start", [STARTS["detached"], "env -i " + STARTS["in another session"]], ids=["mark", "parent"]
)
async def test_where_no_limit_can_hold_the_mark_the_environment_and_the_parent_tell(lab, start):
    need_program("prlimit")
    write_ecology(lab, start)
    lab.start("prlimit", "--locks=1000", "peis", "up")
    worker = await worker_of(lab)
    await asyncio.to_thread(lab.peis, "task", "stop", "weigh")
    await eventually(lambda: not is_alive(worker))
    assert (lab.folder / "braked").exists()


@pytest.mark.parametrize("with_reaper", [False, True])
async def test_the_next_start_comes_after_a_killed_supervisors_leftovers(lab, with_reaper):
    write_ecology(lab, STARTS["detached"] + " deaf")
    up = lab.spawn("up")
    worker = await worker_of(lab)
    if with_reaper:
        next(each for each in psutil.Process(up.pid).children() if "reaper.py" in str(each.cmdline())).kill()
    up.kill()
    again = lab.spawn("up")
    await eventually(lambda: "starting the ecology" in again.output())
    assert not is_alive(worker)
    await worker_of(lab)
