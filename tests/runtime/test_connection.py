"""`peis.connect` in scripts, in IPython and in Jupyter."""

import inspect
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pexpect
import pytest
from jupyter_client.manager import start_new_kernel
from lab import PATIENCE, wait_for

import peis
from peis.space import limits


@pytest.fixture
def me():
    with peis.connect("probe") as connection:
        yield connection


@pytest.fixture
def other():
    with peis.connect("other") as connection:
        yield connection


def test_state_events_and_views(me, other):
    me.put("a", 1)
    assert other.get("probe/a", timeout=PATIENCE).value == 1
    with other.subscribe("probe/*") as updates, other.view("probe/*") as view:
        assert next(updates).value == 1
        assert updates.take() is updates.take(timeout=0.01) is None
        for number in range(300):
            me.emit("tick", number)
        assert [next(updates).value for _ in range(300)] == list(range(300))
        me.put("b", 2)
        me.delete("a")
        view.until(lambda: view.copy() == {"probe/b": 2}, timeout=PATIENCE)
        assert (len(view), list(view.items()), view.latest["probe/b"].owner) == (1, [("probe/b", 2)], "probe")
        assert updates.take().value == 2
        with pytest.raises(peis.Timeout):
            view.until(lambda: "probe/a" in view, timeout=0.01)
    assert list(updates) == []
    with pytest.raises(peis.Timeout, match="did not appear"):
        other.get("probe/a", timeout=0.01)


def test_a_served_function_may_wait_and_use_the_connection(me, other):
    def double(number: int):
        peis.progress("working")
        me.put("last", number)
        return 2 * number

    def accept(value):
        if value > me.get("probe/last").value:
            raise peis.Refused("too much")

    async def deadlocks():
        me.put("x", 1)

    me.serve("double", double)
    me.serve("deadlocks", deadlocks)
    me.allow_set("level", int, accept)
    heard = []
    assert other.call("probe/double", 4, progress=lambda text: heard.append((text, threading.get_ident()))) == 8
    assert heard == [("working", threading.get_ident())]
    other.set("probe/level", 4)
    with pytest.raises(peis.Refused, match="too much"):
        other.set("probe/level", 5)
    with pytest.raises(peis.Refused, match="number"):
        other.call("probe/double", "four")
    with pytest.raises(peis.Failed, match="wait for itself"):
        other.call("probe/deadlocks")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: other.call("probe/double", n), range(20))) == list(range(0, 40, 2))


def test_connecting_again_gives_the_open_connection(me):
    with peis.connect("probe") as again:
        assert again is me
    me.put("still", 1)
    me.close()
    with pytest.raises(peis.Error, match="is closed"):
        me.put("still", 2)
    with peis.connect("probe") as anew, peis.connect() as unnamed, peis.connect() as same:
        assert anew.find("probe/*") == []
        assert unnamed is same


def test_a_name_that_another_process_holds_is_refused(lab, me):
    lab.member("taken", "pass")
    me.get("taken/@member", timeout=PATIENCE)
    threads = threading.active_count()
    with pytest.raises(peis.NameTaken):
        peis.connect("taken")
    with pytest.raises(peis.Invalid):
        peis.connect("a/b")
    wait_for(lambda: threading.active_count() <= threads)


def test_closing_wakes_a_thread_that_waits(me):
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(me.get, "nobody/ever")
        wait_for(lambda: me.member.node.space.directory.readers)
        me.close()
        with pytest.raises(peis.Error, match="is closed"):
            waiting.result(PATIENCE)


def test_a_subscription_that_is_dropped_closes(me):
    updates = me.subscribe("other/*")
    assert updates.take() is None
    assert me.member.node.space.directory.readers
    del updates
    wait_for(lambda: not me.member.node.space.directory.readers)


def test_a_script_that_just_ends_delivers_and_saves_everything(lab, me):
    script = """
        import os, peis
        me = peis.connect("script")
        me.save("kept", 1)
        me.save("dropped", 1)
        updates = me.subscribe("probe/*")
        updates.take()
        me.emit("bye", 1)
        me.delete("dropped")
    """
    with me.subscribe("script/bye") as events:
        process = lab.start(sys.executable, lab.write("script.py", script))
        assert events.take(PATIENCE).value == 1
    assert (process.wait(PATIENCE), process.output()) == (0, "")
    with peis.connect("script") as again:
        assert [each.key for each in again.find("script/*")] == ["kept"]


SLOW = """
    async def slow():
        me.put("state", "started")
        try:
            await asyncio.sleep(600)
        finally:
            me.put("state", "cancelled")
    me.serve("slow", slow)
"""


def becomes(me, address, value):
    with me.view(address) as view:
        view.until(lambda: view.get(address) == value, timeout=PATIENCE)


def test_ctrl_c_cancels_a_call_and_leaves_the_connection_open(lab, me):
    lab.member("worker", SLOW)
    script = """
        import peis
        me = peis.connect("script")
        try:
            me.call("worker/slow", timeout=600)
        except KeyboardInterrupt:
            me.put("after", True)
        me.get("nobody/ever")
    """
    process = lab.start(sys.executable, lab.write("script.py", script))
    becomes(me, "worker/state", "started")
    process.send_signal(signal.SIGINT)
    becomes(me, "worker/state", "cancelled")
    becomes(me, "script/after", True)
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE) == -signal.SIGINT


def test_a_ctrl_c_that_does_not_wake_the_waiting_thread_still_cancels_its_call(lab, me):
    lab.member("worker", SLOW)
    script = """
        import signal, threading, peis
        me = peis.connect("script")

        def interrupt():
            me.get("probe/go", timeout=60)
            signal.pthread_kill(threading.get_ident(), signal.SIGINT)

        threading.Thread(target=interrupt).start()
        me.call("worker/slow", timeout=600)
    """
    process = lab.start(sys.executable, lab.write("script.py", script))
    becomes(me, "worker/state", "started")
    me.put("go", True)
    becomes(me, "worker/state", "cancelled")
    assert process.wait(PATIENCE) == -signal.SIGINT


def test_a_program_of_the_file_reads_its_input_and_is_released_through_its_finally(lab, me):
    program = """
        import peis
        me = peis.connect()
        try:
            for t in me.input("level"):
                me.put("twice", 2 * t.value)
        finally:
            open("released", "w").close()
    """
    lab.write("program.py", program)
    file = """
        ecology: default
        components:
          probe: {provides: [{type: Humidity, key: level}]}
          doubler:
            run: [python, program.py]
            needs: [{type: Humidity, key: level}]
            provides: [{type: Pressure, key: twice}]
    """
    me.put("level", 21)
    lab.spawn("up", lab.write("ecology.yaml", file))
    me.get("configurator/@types", timeout=PATIENCE)
    me.tasks.start("double", "Pressure")
    assert "doubler" in me.tasks.wait("double", "running", timeout=PATIENCE).components
    becomes(me, "doubler/twice", 42)
    assert isinstance(me.rules.current(), peis.Rules)
    me.tasks.stop("double")
    wait_for((lab.folder / "released").exists)


CELL = "import peis; me = peis.connect('notebook'); me.put('runs', len(In)); view = me.view('probe/*')"


def stays_joined(me):
    with me.subscribe("notebook/runs") as updates:
        assert next(updates).is_state
        assert updates.take(timeout=limits.SILENCE + 1) is None


def test_in_ipython_it_lasts_between_cells_and_a_cell_runs_again(lab, me):
    options = ["-m", "IPython", "--simple-prompt", "--no-banner", "--no-confirm-exit", "--HistoryManager.enabled=False"]
    environment = os.environ | {"IPYTHONDIR": str(lab.folder)}
    with pexpect.spawn(sys.executable, options, env=environment, encoding="utf-8", timeout=60) as shell:
        for number in (1, 2):
            shell.expect_exact(f"In [{number}]")
            shell.sendline(CELL)
            becomes(me, "notebook/runs", number + 1)
        stays_joined(me)
        me.put("x", 41)
        shell.sendline("view.until(lambda: view.get('probe/x')) + 1")
        shell.expect(r"Out\[3\]: 42")
        shell.sendline("exit")
        shell.expect(pexpect.EOF)
        assert "Traceback" not in shell.before
    wait_for(lambda: not me.find("notebook/*"))


def test_in_jupyter_it_lasts_between_cells_and_survives_the_stop_button(lab, me, monkeypatch):
    for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(name, str(lab.folder))
    lab.member("worker", SLOW + "    me.serve('talk', lambda: peis.progress('half way'))\n")
    kernel, client = start_new_kernel(startup_timeout=100)
    lab.cleanups.callback(kernel.shutdown_kernel, now=True)
    lab.cleanups.callback(client.stop_channels)

    def run(cell):
        messages = []
        reply = client.execute_interactive(cell, timeout=60, output_hook=messages.append)["content"]
        assert reply["status"] == "ok", reply
        return "".join(each["content"].get("text", "") for each in messages)

    run(CELL)
    run(CELL)
    stays_joined(me)
    assert run("me.call('worker/talk', progress=print, timeout=60)") == "half way\n"
    client.execute("me.call('worker/slow', timeout=600)", stop_on_error=False)
    becomes(me, "worker/state", "started")
    kernel.interrupt_kernel()
    assert client.get_shell_msg(timeout=60)["content"]["ename"] == "KeyboardInterrupt"
    assert run("print(view.until(lambda: me.get('worker/@member').owner))") == "worker\n"
    becomes(me, "worker/state", "cancelled")


def test_a_connection_has_every_documented_method_of_a_member(me):
    for_the_runtime = {"unsaved", "read", "restore", "withdraw", "keep"}
    documented = {name for name, each in vars(peis.Member).items() if each.__doc__ and inspect.isfunction(each)}
    assert {name for name in documented - for_the_runtime if name[0] != "_" and not hasattr(me, name)} == set()
