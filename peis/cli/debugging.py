"""Makes `pdb` get along with a daemon's event loop, which has the signals and restarts whatever raises."""

import bdb
import os
import pdb
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from peis.errors import Error


class _Quit(Error, bdb.BdbQuit):
    """It unwinds the component through its `finally`, and is logged without a traceback."""


class _Debugger(pdb.Pdb):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.nosigint = True  # after `continue`, Ctrl-C would otherwise break into the event loop's own code

    def interaction(self, *args: Any) -> None:
        try:
            with _signals_at_the_prompt():
                super().interaction(*args)
        except _Quit:
            self.set_quit()
            os.kill(os.getpid(), signal.SIGTERM)
            raise

    def do_quit(self, arg: str) -> NoReturn:
        """Stop the component, and end `peis run`."""
        _quit()

    do_q = do_exit = do_EOF = do_quit


def _quit(*_: object) -> NoReturn:
    raise _Quit("the debugger was quit")


@contextmanager
def _signals_at_the_prompt() -> Iterator[None]:
    """The loop stands still, so it would act on a signal only after `continue`, when nobody expects it."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handlers = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: _quit, signal.SIGHUP: _quit}
    wakeup = signal.set_wakeup_fd(-1)
    loops = {
        each: signal.signal(each, new) for each, new in handlers.items() if signal.getsignal(each) != signal.SIG_IGN
    }
    try:
        yield
    finally:
        signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
        for each, handler in loops.items():
            signal.signal(each, handler)


def adapt_pdb() -> None:
    """Both `breakpoint()` and `pdb.set_trace()` make their debugger by this name."""
    pdb.Pdb = _Debugger  # type: ignore[misc]
