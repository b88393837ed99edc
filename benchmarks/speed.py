"""Runs peis and its peers in turn, and prints the medians and the floors. Exits 1 if a floor is missed.

For a quick look at a part: speed.py --runs 1 --tables one call --rows p50 --systems peis "iceoryx2 into asyncio"
"""

import argparse
import json
import os
import secrets
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from systems import SYSTEMS

ROWS = {
    "p50": "round trip, p50, µs",
    "p99": "round trip, p99, µs",
    "burst": "burst, k/s",
    "yielding": "yielding, k/s",
    "frame": "1 MiB round trip, µs",
    "one_way": "one way, p50, µs",
    "paced": "processor time, ms/s",
    "idle": "processor time, ms/s",
}
RATES = ("burst", "yielding")
SECONDS = 0.1  # for each row, in each turn


class Table(NamedTuple):
    title: str
    pattern: str  # "one", "eight" or "call"
    rows: tuple[str, ...]
    systems: tuple[str, ...]
    is_busy: bool = False
    turns: int = 4  # in each run


class Floor(NamedTuple):
    table: str
    row: str
    theirs: str  # or BEST
    floor: float
    aim: float | None = None
    ours: str = "peis"


PORTS, STATE, STATE_PORTS, UVLOOP = "peis, ports", "peis, state", "peis, state through ports", "peis, uvloop"
ICEORYX, ZENOH, SHARED, TUNED = "iceoryx2 into asyncio", "Zenoh into asyncio", "Zenoh, shared memory", "Zenoh, tuned"
UNPOLLED, MOSQUITTO, PYZMQ, BEST = "peis, never polling", "Mosquitto, aiomqtt", "blocking pyzmq", "the best peer"
ICEORYX_UVLOOP, DIRECT = "iceoryx2, uvloop", "Zenoh, direct"
ON_UVLOOP = (UVLOOP, ICEORYX_UVLOOP, DIRECT, TUNED)
TRIP = ("p50", "p99")
FLAT_OUT = (*TRIP, "burst", "yielding", "frame")
TABLES = {
    "one": Table("Events", "one", FLAT_OUT, ("peis", PORTS, ICEORYX, ZENOH, SHARED, *ON_UVLOOP, MOSQUITTO, PYZMQ)),
    "state": Table("State", "one", TRIP, (STATE, STATE_PORTS)),
    "call": Table("An action call", "call", (*TRIP, "burst"), ("peis", PORTS, ICEORYX, ZENOH)),
    "busy": Table("Events, with a core kept busy", "one", TRIP, ("peis", ICEORYX, ZENOH), is_busy=True),
    "busy-call": Table("An action call, with a core kept busy", "call", TRIP, ("peis", ICEORYX), is_busy=True),
    "paced": Table("At 100 Hz", "one", ("one_way", "paced"), ("peis", UNPOLLED, PORTS, ICEORYX, SHARED, *ON_UVLOOP)),
    "idle": Table("Idle", "one", ("idle",), ("peis", UNPOLLED, ICEORYX, TUNED), turns=1),
    "eight": Table("Events to eight subscribers", "eight", (*TRIP, "burst"), ("peis", ICEORYX, TUNED), turns=3),
}
FLOORS = [
    Floor("one", "p50", ICEORYX, 2, 3),
    Floor("one", "p50", ICEORYX_UVLOOP, 2, 3, ours=UVLOOP),
    Floor("call", "p50", ICEORYX, 2, 3),
    *(Floor(table, row, ICEORYX, 1, 1.5) for table in ("busy", "busy-call") for row in TRIP),
    Floor("paced", "one_way", BEST, 1, 1.5),
    Floor("one", "p50", ZENOH, 4, 6),
    Floor("one", "p99", ZENOH, 1.5),
    Floor("one", "burst", ZENOH, 5, 10),
    Floor("one", "yielding", ZENOH, 1),
    Floor("one", "frame", ZENOH, 2, 5),
    *(Floor("one", row, TUNED, floor, ours=UVLOOP) for row, floor in (("p50", 1), ("p99", 1), ("burst", 1.5))),
    # A quarter more time is 0.8 of the speed.
    *(Floor(table, row, "peis", 0.8, ours=PORTS) for table, row in (("one", "p50"), ("call", "p50"))),
    Floor("paced", "one_way", "peis", 0.8, ours=PORTS),
    Floor("state", "p50", STATE, 0.8, ours=STATE_PORTS),
    Floor("paced", "paced", UNPOLLED, 0.91),  # a tenth more
]
_SPIN = "import time\nend = time.time() + 120\nwhile time.time() < end: pass"


def start(stack, *command, **options):
    process = stack.enter_context(subprocess.Popen(command, text=True, **options))
    stack.callback(process.kill)
    return process


@contextmanager
def contender(system, pattern, rows, seconds, script="work.py"):
    """Start a system's processes, and yield a function that has them measure each row once."""
    others = 8 if pattern == "eight" else 1
    with ExitStack() as stack:
        stack.callback(lambda: [each.unlink() for each in Path("/dev/shm").glob(f"{folder.name}_*")])  # iceoryx2's
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="peis-speed-")))
        (folder / "key").write_text(f"peis-key-1 {secrets.token_hex(32)}")
        with socket.create_server(("127.0.0.1", 0)) as spare:
            port = spare.getsockname()[1]
        if system.startswith("Mosquitto"):
            settings = "allow_anonymous true\nset_tcp_nodelay true\nmax_queued_messages 0\nlog_dest none"
            (folder / "conf").write_text(f"listener {port} 127.0.0.1\n{settings}\n")
            start(stack, "mosquitto", "-c", folder / "conf")
            wait_for_port(port)
        work, shared = [sys.executable, Path(__file__).with_name(script)], [others, str(folder), port, rows, seconds]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        driver, *responders = (
            start(stack, *work, json.dumps([system, pattern, index, *shared]), **pipes) for index in range(others + 1)
        )

        def take_turn():
            print(file=driver.stdin, flush=True)
            return json.loads(driver.stdout.readline() or sys.exit(f"{system} failed in {pattern}"))

        yield take_turn
        driver.stdin.close()
        for process in (driver, *responders):
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)  # a killed Zenoh leaves its shared memory behind


def measure(*arguments, **options):
    with contender(*arguments, **options) as take_turn:
        return take_turn()


def run(table, systems, rows, seconds):
    """Return the figures of each turn. The turns are short, so that a change in the machine's speed hits all alike."""
    with ExitStack() as stack:
        if table.is_busy:
            start(stack, sys.executable, "-c", _SPIN)
        contenders, first = {}, {}
        for system in systems:  # one by one, so that none is measured while another starts
            contenders[system] = stack.enter_context(contender(system, table.pattern, rows, seconds))
            first[system] = contenders[system]()
        return [first, *({system: each() for system, each in contenders.items()} for _ in range(table.turns - 1))]


def wait_for_port(port):
    for _ in range(500):
        with socket.socket() as knock:
            if not knock.connect_ex(("127.0.0.1", port)):
                return
        time.sleep(0.01)


def advantage(row, ours, theirs):
    return ours[row] / theirs[row] if row in RATES else theirs[row] / ours[row]


def shown(row, figure):
    return f"{figure / 1000:,.1f}" if row in RATES else f"{figure:,.1f}" if figure < 10 else f"{figure:,.0f}"


def print_table(title, rows, figures):
    print(f"\n### {title}\n\n| | " + " | ".join(map(ROWS.get, rows)) + " |\n| ---" + " | ---:" * len(rows) + " |")
    for system, each in figures.items():
        print(f"| {system} | " + " | ".join(shown(row, each[row]) for row in rows) + " |", flush=True)


def print_floors(results):
    """Print those whose figures were measured, and return whether one is missed."""
    print("\n### Floors\n\n| work | | against | times better | floor | aim |\n| --- | --- | --- | ---: | ---: | ---: |")
    missed = False
    for table, row, theirs, floor, aim, ours in FLOORS:
        figures = {system: each for system, each in results.get(table, {}).items() if row in each}
        rivals = [each for each in figures if each == theirs or (theirs == BEST and not each.startswith("peis"))]
        if ours in figures and rivals:
            ratio = min(advantage(row, figures[ours], figures[each]) for each in rivals)
            work, verdict = (
                f"{TABLES[table].title}: {ROWS[row].rpartition(',')[0]}",
                ", missed" if ratio < floor else "",
            )
            print(f"| {work} | {ours} | {theirs} | {ratio:.2f}{verdict} | {floor:g} | {aim or ''} |")
            missed |= ratio < floor
    return missed


def draw(figures, path):
    import matplotlib.pyplot as plt

    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "peis"}
    figure, panels = plt.subplots(1, 4, figsize=(11, 3.4), sharey=True, layout="constrained")
    for panel, row in zip(panels, ("p50", "burst", "yielding", "frame"), strict=True):
        values = [each[row] / (1000 if row in RATES else 1) for each in figures.values()]
        bars = panel.barh(list(figures), values, color=["#1f6feb" if "peis" in name else "#adb5bd" for name in figures])
        panel.bar_label(bars, fmt="{:,.0f}", padding=2)
        panel.set_title(f"{ROWS[row]}\n{'more' if row in RATES else 'less'} is better", fontsize=10)
        panel.set(xticks=[], xlim=(0, max(values) * 1.25))
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    panels[0].invert_yaxis()
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=SECONDS, help="for each row, in each turn")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--systems", nargs="+", choices=list(SYSTEMS), help="in place of each table's own")
    parser.add_argument("--chart", type=Path, help="where to draw the first table")
    options = parser.parse_args()
    os.environ["PATH"] += os.pathsep + "/usr/sbin"  # where Debian puts mosquitto
    absent = [] if shutil.which("mosquitto") else [MOSQUITTO]
    if absent:
        print("Leaving Mosquitto out: the program mosquitto is not on PATH.")
    results = {}
    for name in options.tables:
        table = TABLES[name]
        rows = [row for row in table.rows if row in options.rows]
        systems = [each for each in options.systems or table.systems if each not in absent]
        if rows:
            turns = [turn for _ in range(options.runs) for turn in run(table, systems, rows, options.seconds)]
            results[name] = {
                s: {row: statistics.median(each[s][row] for each in turns) for row in rows} for s in systems
            }
            print_table(table.title, rows, results[name])
    if options.chart:
        draw(results["one"], options.chart)
    sys.exit(print_floors(results))


if __name__ == "__main__":
    main()
