"""Ends everything that a supervisor started, however the supervisor itself ended.

It runs as a small process of its own, and reads `+GROUP` and `-GROUP` lines until its input closes.
"""

import os
import signal
import sys
import time
from contextlib import suppress

import psutil

MARK = "PEIS_LAUNCH"  # in the environment of every descendant, even one that leaves its process group
GRACE = 2.0  # for `finally` blocks


def family(groups: set[int], launch: str) -> set[psutil.Process]:
    found = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if os.getpgid(process.pid) in groups or process.environ().get(MARK) == launch:
                found |= {process, *process.children(recursive=True)}
    return found


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def reap(groups: set[int], launch: str) -> None:
    processes = family(groups, launch)
    for process in processes:
        with suppress(psutil.Error):
            process.terminate()
            process.resume()
    deadline = time.monotonic() + GRACE
    while any(map(_is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.02)
    for process in processes | family(groups, launch):
        with suppress(psutil.Error):
            process.kill()


def main() -> None:
    for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(each, signal.SIG_IGN)
    groups: set[int] = set()
    for line in sys.stdin:
        (groups.add if line[0] == "+" else groups.discard)(int(line[1:]))
    reap(groups, sys.argv[1])


if __name__ == "__main__":
    main()
