"""A daemon that is forked from the template is as its own as one that starts from nothing."""

import asyncio
import ctypes
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from lab import eventually, is_alive, need_program, until

from peis.ecology.supervisor.children import Children
from peis.ecology.supervisor.forks import FOR_MANY

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="daemons are forked only on Linux")

PTRACE_SEIZE = 0x4206
PARTS = """
    import asyncio, multiprocessing, os, random, resource, sys, time, peis
    class Teller(peis.Component):
        async def run(self):
            sys.stdout.reconfigure(errors="replace")
            print("hello from", self.name)
            self.me.put("facts", {
                "pid": os.getpid(),
                "session": os.getsid(0),
                "folder": os.getcwd(),
                "marks": [os.environ["PEIS_LAUNCH"], str(resource.getrlimit(10)[0])],
                "random": random.random(),
                "hash": hash("peis"),
                "edition": getattr(sys.modules.get("sitecustomize"), "EDITION", None),
                "has_numpy": "numpy" in sys.modules,
            })

        @peis.action
        def end(self):
            os._exit(7)

        @peis.action
        async def end_a_worker(self):
            forking = multiprocessing.get_context("fork")
            began = forking.Event()
            worker = forking.Process(target=lambda: (began.set(), time.sleep(20)))
            worker.start()
            await asyncio.to_thread(began.wait)
            worker.terminate()
            await asyncio.to_thread(worker.join)
            return worker.exitcode
"""


@pytest.fixture
def up(lab, monkeypatch):
    lab.write("parts.py", PARTS)
    lab.write("ecology.yaml", "components: {one: {use: parts:Teller}, two: {use: parts:Teller}}")
    (lab.folder / "site").mkdir()
    monkeypatch.setenv("PYTHONPATH", str(lab.folder / "site"))
    monkeypatch.setenv("PYTHONWARNINGS", "error")
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    return lambda: psutil.Process(lab.spawn("up").pid)


def facts_of(me, name, after=None):
    return until(me, f"{name}/facts", lambda facts: not after or facts["pid"] != after["pid"])


async def restarted(me, name, facts):
    os.kill(facts["pid"], signal.SIGKILL)
    return await facts_of(me, name, after=facts)


def template_of(supervisor):
    (template,) = (each for each in supervisor.children() if "peis.ecology.template" in each.cmdline())
    return template


def channels(pid):
    files = set()
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            files.add(os.readlink(link))
    return {each for each in files if each.startswith(("pipe:", "socket:"))}


async def test_daemons_share_memory_and_nothing_else(lab, me, up):
    names = ["one", "two", *"abcdef"]  # so many that the template rehearses
    lab.write("ecology.yaml", json.dumps({"components": {name: {"use": "parts:Teller"} for name in names}}))
    supervisor = up()
    one, two = await facts_of(me, "one"), await facts_of(me, "two")
    assert one["hash"] == two["hash"]  # which shows that they were forked
    assert one["random"] != two["random"]
    assert one["marks"] != two["marks"]
    for name, facts in (("one", one), ("two", two)):
        process = psutil.Process(facts["pid"])
        assert process.cmdline()[-2:] == ["peis.ecology.device", name]
        assert (process.ppid(), facts["session"], facts["folder"]) == (supervisor.pid, process.pid, str(lab.folder))
        assert facts["marks"][0] == facts["marks"][1]
        assert not facts["has_numpy"]
        memory = process.memory_full_info()
        assert memory.uss < memory.rss / 2
        await until(me, f"*/@log/{name}/*", lambda line, name=name: line.endswith(f"hello from {name}"))

    template = template_of(supervisor)
    assert FOR_MANY in template.cmdline()
    assert not channels(one["pid"]) & (channels(two["pid"]) | channels(template.pid))

    ending = asyncio.create_task(me.call("one/end"))
    await until(me, "*/@log/one/*", lambda line: "exited with code 7" in line)
    await asyncio.gather(ending, return_exceptions=True)
    await restarted(me, "two", two)
    await until(me, "*/@log/two/*", lambda line: "SIGKILL" in line)
    await eventually(lambda: all(map(is_alive, supervisor.children())))


async def test_a_template_that_is_killed_or_out_of_date_is_replaced(lab, me, up):
    lab.write("site/sitecustomize.py", "EDITION = 1")  # which the template loads, as it does peis
    supervisor = up()
    one, two = await facts_of(me, "one"), await facts_of(me, "two")
    template_of(supervisor).kill()
    one = await restarted(me, "one", one)
    assert one["hash"] != two["hash"]

    lab.write("site/sitecustomize.py", "EDITION = 22")
    two = await restarted(me, "two", two)
    assert (one["edition"], two["edition"]) == (1, 22)

    (lab.folder / "site" / "new-1.0.dist-info").mkdir()
    assert (await restarted(me, "one", one))["hash"] != two["hash"]
    assert psutil.Process(two["pid"]).is_running()


async def test_a_daemon_that_ends_under_a_debugger_does_not_hold_up_the_supervisor(me, up):
    up()
    one, two = await facts_of(me, "one"), await facts_of(me, "two")
    if ctypes.CDLL(None).ptrace(PTRACE_SEIZE, one["pid"], None, None):
        pytest.skip("no debugger may attach here")
    os.kill(one["pid"], signal.SIGKILL)
    try:
        await eventually(lambda: not is_alive(psutil.Process(one["pid"])))
        await restarted(me, "two", two)
    finally:
        os.waitpid(one["pid"], 0)
    await facts_of(me, "one", after=one)


async def test_a_signal_to_a_forked_worker_ends_it_and_not_its_daemon(me, up):
    up()
    await facts_of(me, "one")
    assert await me.call("one/end_a_worker", timeout=30) == -signal.SIGTERM


async def test_daemons_start_from_nothing_if_python_starts_a_thread_of_its_own(lab, me, up):
    lab.write(
        "site/sitecustomize.py",
        "import threading\nthreading.Thread(target=threading.Event().wait, daemon=True).start()",
    )
    up()
    one, two = await facts_of(me, "one"), await facts_of(me, "two")
    assert one["hash"] != two["hash"]


async def test_daemons_are_forked_though_there_is_no_room_to_rehearse(lab, up, monkeypatch):
    lab.write("site/sitecustomize.py", "import tempfile\ntempfile.tempdir = '/dev/null'")
    monkeypatch.setenv("PEIS_ECOLOGY", "home")
    async with Children(lab.folder, daemons=50) as children:
        await children.prepare()
        # A forked daemon that gets no order ends well. Only one that starts from nothing runs the command.
        assert await children.run(["false"], print, print, stdin=b"", is_daemon=True) == 0


def test_a_template_that_is_ended_as_it_rehearses_leaves_no_files(tmp_path):
    program = """if True:
        import os, signal
        from peis.ecology import rehearsal
        rehearsal.run_until_signal = lambda play: (play.close(), os.kill(os.getpid(), signal.SIGTERM))
        rehearsal.rehearse(1)
    """
    ended = subprocess.run([sys.executable, "-c", program], env=os.environ | {"TMPDIR": str(tmp_path)}, timeout=60)
    assert ended.returncode == -signal.SIGTERM
    assert not list(tmp_path.glob("peis-*"))


async def test_the_supervisor_closes_no_descriptor_twice(lab, me):
    """By the second time it may be another thread's, and libzmq aborts the process when it loses one."""
    need_program("strace")
    lab.write("parts.py", PARTS)
    file = lab.write("a.yaml", "components: {one: {use: parts:Teller}, two: {use: parts:Teller}}")
    tracer = lab.start("strace", "--trace=close", "--output=closes", sys.executable, "-m", "peis", "up", file)
    await facts_of(me, "one"), await facts_of(me, "two")
    psutil.Process(tracer.pid).children()[0].terminate()
    await asyncio.to_thread(tracer.wait, 60)
    closes = (lab.folder / "closes").read_text()
    assert "close(" in closes and "EBADF" not in closes
