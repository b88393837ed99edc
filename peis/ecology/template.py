"""The process that daemons are forked from on Linux, so that they share the memory and the work of importing peis.

It never runs a user's code and never sees a setting. Its standard input is a channel from the supervisor. It
answers each `Birth` with the new daemon's process id, and ends if it cannot.
"""

import ctypes
import functools
import gc
import importlib
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from peis.ecology import device, pages
from peis.ecology.file.classes import plug_ins
from peis.ecology.supervisor import reaper
from peis.ecology.supervisor.forks import FOR_MANY, READY, Birth
from peis.net import handover, settings

_ON_A_NETWORK = ("peis.net.lan", "peis.net.ledger", "peis.net.router", "peis.runtime.rights.warden")
_INSTALLED = ("-info", ".pth", ".egg-link")
_ARGUMENTS = slice(45, 47)  # where they begin and end in memory, among the fields that follow the name in `stat`


def _close_inherited() -> None:
    """uvloop leaves us second copies of the standard files. In a daemon, one would hide our end from the supervisor."""
    for file in map(int, os.listdir("/proc/self/fd")):
        with suppress(OSError):
            if file > 2 and os.get_inheritable(file):
                os.close(file)


def _preload() -> None:
    """Nothing here may start a thread, seed a generator or read what a component might set first, as NumPy does."""
    plug_ins("peis.components")
    for module in _ON_A_NETWORK if settings.current(os.environ["PEIS_ECOLOGY"]) else ():
        importlib.import_module(module)


def _sources() -> str:
    """Name our files in one text. A daemon would free a list of them, and so write to a page for each module."""
    return "\0".join(path for module in list(sys.modules.values()) if (path := getattr(module, "__file__", None)))


def _stamp(sources: str) -> int:
    """Sum up our code and the list of what is installed. A daemon must get what a new Python would."""
    paths = sources.split("\0")
    for folder in sys.path:
        with suppress(OSError):
            paths += sorted(f"{folder}/{name}" for name in os.listdir(folder) if name.endswith(_INSTALLED))
    stamp = hash(tuple(map(os.path.exists, sys.path)))
    for path in paths:
        with suppress(OSError):
            status = os.stat(path)
            stamp = hash((stamp, path, status.st_ctime_ns, status.st_size))
    return stamp


@functools.cache
def _arguments() -> tuple[int, ...]:
    return tuple(map(int, Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[_ARGUMENTS]))


def _show_as(command: list[str]) -> None:
    """Set what `ps` shows. Linux stops at the first zero byte of arguments that do not end in one."""
    start, end = _arguments()
    if (room := end - start) > 2:
        ctypes.memmove(start, (os.fsencode(" ".join(command))[: room - 2] + b"\0").ljust(room), room)


def _become(birth: Birth, files: list[int]) -> None:
    """Take on all that a process gets when `Children` starts it from nothing."""
    order, printing, printed = files
    os.setsid()
    reaper.wear(int(birth.mark))
    os.environ[reaper.MARK] = birth.mark
    os.chdir(birth.folder)
    time.tzset()  # the machine's time zone may have been changed since we started
    for file, standard in ((order, 0), (printing, 1), (printing, 2)):
        os.dup2(file, standard)
    os.close(order)
    os.close(printing)
    os.set_inheritable(printed, True)
    _show_as(birth.command)
    sys.argv, sys.orig_argv = [device.__file__, birth.command[-1]], birth.command


def _fork(birth: Birth, files: list[int], is_current: Callable[[], bool]) -> bytes | None:
    """Return the daemon's id, or nothing if it failed. In the daemon itself, return None.

    A go-between forks it and ends at once, so that the supervisor adopts it and learns its exit code. The
    go-between also does the checking, since each page that we write to between two forks is one that they cannot share.
    """
    hearing, telling = os.pipe()
    if not (go_between := os.fork()):
        try:
            if daemon := os.fork():
                if is_current():
                    os._exit(0)
                os.kill(daemon, signal.SIGKILL)  # it has no order yet
                os.waitpid(daemon, 0)
                os._exit(1)
            _become(birth, files)
            os.write(telling, b"%d" % os.getpid())
        except BaseException:
            os._exit(1)
        os.close(hearing)
        os.close(telling)
        return None
    for file in (telling, *files):
        os.close(file)
    pid = b"" if os.waitpid(go_between, 0)[1] else os.read(hearing, 32)
    os.close(hearing)
    return pid


def serve() -> None:
    """Return only in a new daemon."""
    _show_as(sys.orig_argv[:-1])
    _close_inherited()
    _preload()
    births, sources = msgspec.msgpack.Decoder(Birth), _sources()
    stamp = _stamp(sources)
    if FOR_MANY in sys.argv:
        pages.lay_out()
    gc.freeze()  # or a daemon's first full collection would write to every page
    if threading.active_count() == 1:  # a debugger's, say, would be missing from the daemons
        os.write(0, READY)
        while (request := handover.receive(0))[0]:
            if (pid := _fork(births.decode(request[0]), request[1], lambda: _stamp(sources) == stamp)) is None:
                return
            if not pid:
                break
            os.write(0, pid)
    os._exit(0)


if __name__ == "__main__":
    serve()
    if sys.stdin.buffer.peek(1):  # type: ignore[union-attr]  # else the supervisor has given up on this fork
        device.main()
