"""Single keys from the terminal, for a command that fills the screen."""

import os
import select
import sys
import termios
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


@contextmanager
def keyboard() -> Iterator[Callable[[], bytes]]:
    """Yield a way to take what has been typed, without waiting. Nothing is echoed, and afterwards all is as it was."""
    if not (sys.stdin and sys.stdin.isatty()):
        yield bytes
        return
    terminal = sys.stdin.fileno()

    # An event loop's reader would make the terminal non-blocking, for our output and for the shell too.
    def typed() -> bytes:
        with suppress(OSError):
            return os.read(terminal, 1024) if select.select([terminal], [], [], 0)[0] else b""
        return b""

    settings = termios.tcgetattr(terminal)
    try:
        tty.setcbreak(terminal, termios.TCSANOW)
        yield typed
    finally:
        with suppress(termios.error):  # the terminal may have closed
            termios.tcsetattr(terminal, termios.TCSAFLUSH, settings)
