"""`pdb` in a component under `peis run`, on a terminal."""

import signal
import sys

import pexpect
import pytest
from lab import PATIENCE, wait_for

import peis

COMPONENT = """
    import asyncio, pdb, peis

    class Buggy(peis.Component):
        on_demand = {on_demand}
        count = peis.Output("Quantity")
        has_stopped = False

        async def run(self):
            number = 41
            try:
                if not self.has_stopped:
                    self.has_stopped = True
                    await self.me.get("probe/go")
                    {stop}
                while True:
                    number += 1
                    self.count.put(number)
                    await asyncio.sleep(0.05)
            finally:
                await asyncio.sleep(0.1)
                print("made", "safe")
"""


@pytest.fixture
def me():
    with peis.connect("probe") as connection:
        yield connection


def start(lab, me, stop="breakpoint()", task=False):
    lab.write("buggy.py", COMPONENT.format(stop=stop, on_demand=task))
    terminal = pexpect.spawn(sys.executable, ["-m", "peis", "run", "buggy:Buggy"], cwd=lab.folder, encoding="utf-8")
    terminal.logfile_read = sys.stdout
    lab.cleanups.callback(terminal.close, force=True)
    me.get("buggy/@status", timeout=PATIENCE)
    if task:
        lab.spawn(
            "up", lab.write("ecology.yaml", "{ecology: default, tasks: {count: {want: [Quantity], start: true}}}")
        )
    me.put("go", True)
    terminal.expect_exact("(Pdb)", timeout=60)
    return terminal


def ends_safely(terminal):
    terminal.expect(pexpect.EOF)
    assert "made safe" in terminal.before
    assert "Traceback" not in terminal.before
    assert "(Pdb)" not in terminal.before
    assert terminal.wait() == 0


@pytest.mark.parametrize(("stop", "task"), [("breakpoint()", True), ("pdb.set_trace()", False)])
def test_it_carries_on_after_a_long_look(lab, me, stop, task):
    terminal = start(lab, me, stop, task)
    wait_for(lambda: not me.find("buggy/@member"))  # the others have given it up
    terminal.sendintr()
    terminal.expect_exact("KeyboardInterrupt")
    terminal.sendline("p number * 2")
    terminal.expect_exact("82")
    terminal.expect_exact("(Pdb)")
    terminal.sendline("continue")
    with me.view("buggy/count") as view:
        view.until(lambda: view.get("buggy/count", 0) > 80, timeout=PATIENCE)
    if task:
        me.tasks.wait("count", "running", timeout=PATIENCE)
    terminal.sendintr()
    ends_safely(terminal)


@pytest.mark.parametrize("end", [lambda t: t.sendline("q"), lambda t: t.sendeof(), lambda t: t.kill(signal.SIGTERM)])
def test_quitting_runs_its_finally_and_ends_the_command(lab, me, end):
    terminal = start(lab, me)
    end(terminal)
    ends_safely(terminal)
