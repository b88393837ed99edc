"""The cases of benchmarks/growth.py, in one module for each area, and what they are written with.

A case is a function, plain or async, of a size and a `Meter`. It runs in a process and a folder of its own, where
`$PEIS_HOME` and `$PEIS_ECOLOGY` are set. It makes its input, does the work inside `with meter:`, and checks the result.
"""

import gc
import json
import multiprocessing
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple
from urllib.request import ProxyHandler, Request, build_opener

import psutil

import peis.cli

sys.path.append(str(Path(__file__).parents[2] / "tests" / "support"))

Unit = Literal["s", "MB"]
FORKS = multiprocessing.get_context("fork")


class Span(NamedTuple):
    began: float
    ended: float
    cost: float
    collecting: float  # the part of it in which this process looked through all of its objects for garbage


class Collections:
    """Python does so ever more rarely as they grow. That costs in proportion in the end, but a small run has none."""

    seconds = 0.0

    @classmethod
    def note(cls, phase: str, details: dict[str, int]) -> None:
        if details["generation"] == 2:
            cls.seconds += time.thread_time() if phase == "stop" else -time.thread_time()


class Meter:
    """Adds up the processor time of this process and of all that it started, or the peak of what Python allocates."""

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.only: int | None = None  # the one process that counts, if not all do
        self.spans: list[Span] = []
        self.parts: dict[tuple[str, str], Meter] = {}

    def __call__(self, feature: str, interface: str, unit: Unit = "s") -> "Meter":
        """Return a meter with a row of its own, for a further feature that can use the same input."""
        return self.parts.setdefault((feature, interface), Meter(unit))

    def __enter__(self) -> None:
        if self.unit == "MB":
            tracemalloc.start()
        self._before = processor_seconds(self.only) if self.only else _children_seconds() + time.process_time()
        self._began, self._collected = time.monotonic(), Collections.seconds

    def __exit__(self, *_: object) -> None:
        ended = time.monotonic()
        if self.unit == "MB":
            cost, collecting = tracemalloc.get_traced_memory()[1] / 1e6, 0.0
            tracemalloc.stop()
        else:
            after = processor_seconds(self.only) if self.only else time.process_time() + _children_seconds()
            cost, collecting = after - self._before, 0.0 if self.only else Collections.seconds - self._collected
        self.spans.append(Span(self._began, ended, cost, collecting))


def _children_seconds() -> float:
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess, OSError):
            seconds += processor_seconds(child.pid) + sum(child.cpu_times()[2:4])
    return seconds


def processor_seconds(pid: int) -> float:
    """Read the clock that `clock_getcpuclockid` names on Linux, as /proc counts only in hundredths of a second."""
    return time.clock_gettime(~pid << 3 | 2)


@dataclass(frozen=True)
class Case:
    name: str
    feature: str
    interface: str
    size: int
    of: str
    unit: Unit
    run: Callable[[int, Meter], Any]
    is_square: bool  # on purpose, to show that the sweep finds it


CASES: list[Case] = []


def case(
    feature: str, interface: str, size: int, of: str, unit: Unit = "s", is_square: bool = False
) -> Callable[[Any], Any]:
    """Add a case, which is run at `size` and at ten times that. `of` says what the size counts."""

    def add(run: Any) -> Any:
        area = run.__module__.rpartition(".")[2]
        CASES.append(Case(f"{area}.{run.__name__}", feature, interface, size, of, unit, run, is_square))
        return run

    return add


def command(*arguments: object, fails: bool = False) -> str:
    """Run `peis`, and return what it printed. It is forked, as to start Python takes longer than most commands do."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process = FORKS.Process(target=_run_command, args=(arguments, output, errors))
        process.start()
        process.join()
        output.seek(0)
        errors.seek(0)
        printed, complaints = output.read(), errors.read()
    assert bool(process.exitcode) == fails, printed[-1000:] + complaints[-1000:]
    return printed + complaints if fails else printed


def _run_command(arguments: tuple[object, ...], output: IO[str], errors: IO[str]) -> None:
    gc.freeze()
    os.dup2(output.fileno(), 1)
    os.dup2(errors.fileno(), 2)
    sys.argv = ["peis", *map(str, arguments)]
    peis.cli.main()


@contextmanager
def console() -> Iterator[Callable[..., bytes]]:
    """Run a console, and yield a function that asks it for a path."""
    with running("console", "--port", 0, until="?token="):
        found = re.search(r"(http://\S+)/\?token=(\S+)", Path("console.log").read_text())
        assert found

        def ask(path: str, body: object = None) -> bytes:
            headers = {"Authorization": f"Bearer {found[2]}", "Content-Type": "application/json"}
            request = Request(found[1] + path, None if body is None else json.dumps(body).encode(), headers)
            with build_opener(ProxyHandler({})).open(request) as answer:
                return answer.read()

        ask("/api/token")
        yield ask


@contextmanager
def running(*arguments: object, until: str) -> Iterator[subprocess.Popen[bytes]]:
    """Keep a command such as `peis up` running, from the moment when it has printed `until`."""
    log = Path(f"{arguments[0]}.log")
    with log.open("w") as file:
        process = subprocess.Popen([sys.executable, "-m", "peis", *map(str, arguments)], stdout=file, stderr=file)
    try:
        while until not in log.read_text():
            assert process.poll() is None, log.read_text()[-2000:]
            time.sleep(0.05)
        yield process
    finally:
        process.terminate()
        process.wait()
