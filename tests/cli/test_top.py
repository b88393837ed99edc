"""`peis top` on a real terminal."""

import os
import pty
import select
import signal
import subprocess
import sys
import termios

import pytest
from lab import PATIENCE, wait_for

ENTER_SCREEN, LEAVE_SCREEN, SHOW_CURSOR = b"\x1b[?1049h", b"\x1b[?1049l", b"\x1b[?25h"


@pytest.mark.parametrize("ending", [b"q", signal.SIGINT])
def test_it_ends_on_q_or_a_signal_and_leaves_the_terminal_as_it_was(lab, ending):
    ours, theirs = pty.openpty()
    lab.cleanups.callback(os.close, ours)
    lab.cleanups.callback(os.close, theirs)
    termios.tcsetwinsize(theirs, (24, 80))
    before, shown = termios.tcgetattr(theirs), bytearray()

    def screen():
        while select.select([ours], [], [], 0)[0]:
            shown.extend(os.read(ours, 1 << 16))
        return shown

    command, env = [sys.executable, "-m", "peis", "top", "-e", "default"], os.environ | {"TERM": "xterm"}
    top = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=env)
    lab.cleanups.callback(top.wait)
    lab.cleanups.callback(top.kill)
    wait_for(lambda: b"q quits" in screen())
    os.write(ours, b"xyz\x1b[A")
    frames = screen().count(b"q quits")
    wait_for(lambda: screen().count(b"q quits") > frames + 1)
    assert b"xyz" not in screen()

    os.write(ours, ending) if isinstance(ending, bytes) else top.send_signal(ending)
    wait_for(lambda: screen() and top.poll() is not None)
    assert top.wait(PATIENCE) == 0
    assert screen().rindex(LEAVE_SCREEN) > screen().rindex(ENTER_SCREEN) and SHOW_CURSOR in screen()
    assert (termios.tcgetattr(theirs), os.get_blocking(theirs)) == (before, True)
