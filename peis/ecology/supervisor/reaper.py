"""Finds and ends what a supervisor started, however the supervisor itself ended.

It runs as a small process of its own. Each line of its input is a sign, a mark and a session: + for a daemon, ! for a
program that only the supervisor guards, and - for one that has ended. A lone . is a heartbeat.
"""

import os
import resource
import select
import signal
import sys
import time
from collections.abc import Collection, Iterator
from contextlib import suppress

import psutil

MARK = "PEIS_LAUNCH"  # holds a number: nine digits for the supervisor's launch, then nine for the program's run
GRACE = 2.0  # for `finally` blocks
UNGUARDED = 1.5  # how long a supervisor may be frozen; with the next, less than a keeper waits to grant again
UNGUARDED_GRACE = 1.0
POLL = 0.02
_DYING = 5.0  # what outlasts SIGKILL for so long is stuck in the kernel, or is another user's

# A worker that detaches may also clear or overwrite its environment, as nginx does. So on Linux we put the mark in the
# limit on file locks too, which every descendant inherits and which the kernel has long ceased to enforce.
_LIMIT: int = getattr(psutil, "RLIMIT_LOCKS", 0)
CAN_WEAR = sys.platform == "linux" and resource.getrlimit(_LIMIT)[1] == resource.RLIM_INFINITY


def wear(mark: int) -> None:
    """Mark this process, and all that it starts from now on."""
    if CAN_WEAR:
        resource.setrlimit(_LIMIT, (mark, resource.RLIM_INFINITY))


def disown() -> None:
    """Let what this process starts in a new session from now on outlive it."""
    os.environ[MARK] = ""
    wear(resource.RLIM_INFINITY)


def _marks() -> dict[int, str]:
    """Give the mark of each process. One with none in its environment has its parent's."""
    marks = {}
    if CAN_WEAR:
        for pid in psutil.pids():
            with suppress(OSError):
                marks[pid] = str(resource.prlimit(pid, _LIMIT)[0])
    else:
        processes = [each.info for each in psutil.process_iter(["pid", "ppid", "environ", "create_time"])]
        for each in sorted(processes, key=lambda each: each["create_time"] or 0):
            marks[each["pid"]] = (each["environ"] or {}).get(MARK, marks.get(each["ppid"], ""))
    return marks


def _is_alive(process: psutil.Process) -> bool:
    try:
        # It shows as a zombie as soon as its main thread has ended.
        return process.is_running() and (process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1)
    except psutil.Error:
        return False


class Family:
    """The processes whose marks begin with one of `marks`, or that are in one of `sessions`."""

    def __init__(self, marks: Collection[str], sessions: Collection[int] = ()) -> None:
        self._marks, self._sessions = tuple(marks), sessions
        self._known: set[psutil.Process] = set()

    def living(self) -> set[psutil.Process]:
        # A search may miss the child of one that forks and ends meanwhile, so an empty one is repeated.
        self._known = set(filter(_is_alive, self._known)) or self._search() or self._search()
        return self._known

    def ending(self, grace: float) -> Iterator[None]:
        """End them all, politely at first. It yields whenever the caller should wait a moment."""
        self._signal(signal.SIGTERM, signal.SIGCONT)
        yield from self.leaving(grace)  # what they start in order to clean up is waited for, and not disturbed
        deadline = time.monotonic() + _DYING
        while self.living() and time.monotonic() < deadline:
            self._signal(signal.SIGKILL)
            yield

    def leaving(self, patience: float) -> Iterator[None]:
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline and self.living():
            yield

    def _signal(self, *signals: signal.Signals) -> None:
        self._known |= self._search()
        for process in sorted(self._known, key=psutil.Process.create_time):  # or a script might run its next line
            for each in signals:
                with suppress(psutil.Error):
                    process.send_signal(each)

    def _search(self) -> set[psutil.Process]:
        found, marks = set(), _marks()
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                if marks.get(pid, "").startswith(self._marks) or os.getsid(pid) in self._sessions:
                    found.add(psutil.Process(pid))
        return set(filter(_is_alive, found))


def _reap(family: Family, grace: float) -> None:
    for _ in family.ending(grace):
        time.sleep(POLL)


def main() -> None:
    for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(each, signal.SIG_IGN)
    sessions: dict[str, int] = {}
    programs: dict[str, int] = {}
    with open(0, "rb", buffering=0) as lines:  # unbuffered, so that `select` tells the truth
        while True:
            if programs and not select.select([lines], [], [], UNGUARDED)[0]:
                _reap(Family(programs.keys(), programs.values()), UNGUARDED_GRACE)
            match lines.readline().decode().split():
                case []:
                    break
                case ["+", mark, session]:
                    sessions[mark] = int(session)
                case ["!", mark, session]:
                    sessions[mark] = programs[mark] = int(session)
                case ["-", mark, _]:
                    del sessions[mark]
                    programs.pop(mark, None)
    _reap(Family([sys.argv[1]], sessions.values()), GRACE)


if __name__ == "__main__":
    main()
