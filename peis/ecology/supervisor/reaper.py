"""Ends everything that a supervisor started, however the supervisor itself ended.

It runs as a small process of its own. Each line of its input is a sign and a process group: + for a daemon, ! for a
program that only the supervisor guards, - for one that has ended, and . as a heartbeat.
"""

import os
import select
import signal
import sys
import time
from contextlib import suppress

import psutil

MARK = "PEIS_LAUNCH"  # in the environment of every descendant, even one that leaves its process group
GRACE = 2.0  # for `finally` blocks
UNGUARDED = 1.5  # how long a supervisor may be frozen; with the next, less than a keeper waits to grant again
UNGUARDED_GRACE = 1.0


def family(groups: set[int], launch: str | None) -> set[psutil.Process]:
    found = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if os.getpgid(process.pid) in groups or (launch and process.environ().get(MARK) == launch):
                found |= {process, *process.children(recursive=True)}
    return found


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def reap(groups: set[int], launch: str | None, grace: float) -> None:
    processes = family(groups, launch)
    for process in processes:
        with suppress(psutil.Error):
            process.terminate()
            process.resume()
    deadline = time.monotonic() + grace
    while any(map(_is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.02)
    for process in processes | family(groups, launch):
        with suppress(psutil.Error):
            process.kill()


def main() -> None:
    for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(each, signal.SIG_IGN)
    signs: dict[int, str] = {}
    with open(0, "rb", buffering=0) as lines:  # unbuffered, so that `select` tells the truth
        while True:
            programs = {group for group, sign in signs.items() if sign == "!"}
            if programs and not select.select([lines], [], [], UNGUARDED)[0]:
                reap(programs, None, UNGUARDED_GRACE)
            if not (line := lines.readline().decode()):
                break
            if line[0] in "+!":
                signs[int(line[1:])] = line[0]
            elif line[0] == "-":
                del signs[int(line[1:])]
    reap(set(signs), sys.argv[1], GRACE)


if __name__ == "__main__":
    main()
