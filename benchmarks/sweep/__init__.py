"""The cases of benchmarks/growth.py, in one module for each area, and what they are written with.

A case is a function, plain or async, of a size and a `Meter`. It runs in a process and a folder of its own, where
`$PEIS_HOME` and `$PEIS_ECOLOGY` are set. It makes its input, does the work inside `with meter:`, and checks the result.
"""

import json
import re
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from urllib.request import ProxyHandler, Request, build_opener

import psutil

sys.path.append(str(Path(__file__).parents[2] / "tests" / "support"))

Unit = Literal["s", "MB"]


class Meter:
    """Adds up the processor time of this process and of all that it started, or the peak of what Python allocates."""

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.cost = 0.0
        self.parts: dict[tuple[str, str], Meter] = {}

    def __call__(self, feature: str, interface: str, unit: Unit = "s") -> "Meter":
        """Return a meter with a row of its own, for a further feature that can use the same input."""
        return self.parts.setdefault((feature, interface), Meter(unit))

    def __enter__(self) -> None:
        if self.unit == "MB":
            tracemalloc.start()
        else:
            self.cost -= _children_seconds() + time.process_time()

    def __exit__(self, *_: object) -> None:
        if self.unit == "MB":
            self.cost = max(self.cost, tracemalloc.get_traced_memory()[1] / 1e6)
            tracemalloc.stop()
        else:
            self.cost += time.process_time() + _children_seconds()


def _children_seconds() -> float:
    own = psutil.Process()
    seconds = own.cpu_times().children_user + own.cpu_times().children_system
    for child in own.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            seconds += sum(child.cpu_times()[:4])
    return seconds


@dataclass(frozen=True)
class Case:
    name: str
    feature: str
    interface: str
    size: int
    of: str
    unit: Unit
    run: Callable[[int, Meter], Any]


CASES: list[Case] = []


def case(feature: str, interface: str, size: int, of: str, unit: Unit = "s") -> Callable[[Any], Any]:
    """Add a case, which is run at `size` and at ten times that. `of` says what the size counts."""

    def add(run: Any) -> Any:
        area = run.__module__.rpartition(".")[2]
        CASES.append(Case(f"{area}.{run.__name__}", feature, interface, size, of, unit, run))
        return run

    return add


def command(*arguments: object) -> str:
    """Run `peis`, and return what it printed."""
    done = subprocess.run([sys.executable, "-m", "peis", *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-1000:] + done.stderr[-1000:]
    return done.stdout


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
