"""Runs peis and its peers in turn, and prints the medians and the floors. Exits 1 if a floor is missed."""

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
from contextlib import ExitStack, suppress
from pathlib import Path

from systems import SYSTEMS

ROWS = {
    "p50": "round trip, p50, µs",
    "p99": "round trip, p99, µs",
    "burst": "burst, k/s",
    "yielding": "yielding, k/s",
    "frame": "1 MiB round trip, µs",
}
RATES = ("burst", "yielding")
PATTERNS = {"one": "One publisher to one subscriber", "call": "An action call", "eight": "One publisher to eight"}
FLOORS = {
    ("peis", "Zenoh into asyncio"): {"p50": 1.5, "p99": 1.5, "burst": 5, "yielding": 1, "frame": 2},
    ("peis, uvloop", "Zenoh, tuned"): {"p50": 1, "p99": 1, "burst": 1.5},
}


def measure(system, pattern):
    others = 8 if pattern == "eight" else 1
    with ExitStack() as stack:

        def start(*command, **options):
            process = stack.enter_context(subprocess.Popen(command, text=True, **options))
            stack.callback(process.kill)
            return process

        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "key").write_text(f"peis-key-1 {secrets.token_hex(32)}")
        with socket.create_server(("127.0.0.1", 0)) as spare:
            port = spare.getsockname()[1]
        if system.startswith("Mosquitto"):
            settings = "allow_anonymous true\nset_tcp_nodelay true\nmax_queued_messages 0\nlog_dest none"
            (folder / "conf").write_text(f"listener {port} 127.0.0.1\n{settings}\n")
            start("mosquitto", "-c", folder / "conf")
            wait_for_port(port)
        work = [sys.executable, Path(__file__).with_name("work.py")]
        driver, *responders = (
            start(*work, json.dumps([system, pattern, index, others, str(folder), port]), stdout=subprocess.PIPE)
            for index in range(others + 1)
        )
        figures = json.loads(driver.stdout.readline() or sys.exit(f"{system} failed in {pattern}"))
        for process in (driver, *responders):
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)  # a killed Zenoh leaves its shared memory behind
        return figures


def wait_for_port(port):
    for _ in range(500):
        with socket.socket() as knock:
            if not knock.connect_ex(("127.0.0.1", port)):
                return
        time.sleep(0.01)


def advantage(row, ours, theirs):
    return ours[row] / theirs[row] if row in RATES else theirs[row] / ours[row]


def print_table(title, figures):
    print(f"\n### {title}\n\n| | " + " | ".join(ROWS.values()) + " |\n| ---" + " | ---:" * len(ROWS) + " |")
    for system, each in figures.items():
        cells = [f"{each[row] / 1000:,.1f}" if row in RATES else f"{each[row]:,.0f}" for row in ROWS]
        print(f"| {system} | " + " | ".join(cells) + " |", flush=True)


def print_floors(figures):
    print(
        "\n### Times better, and the floor\n\n| | "
        + " | ".join(name.rpartition(",")[0] for name in ROWS.values())
        + " |"
    )
    print("| ---" + " | ---:" * len(ROWS) + " |")
    missed = False
    for (ours, theirs), floors in FLOORS.items():
        if ours in figures and theirs in figures:
            ratios = {row: advantage(row, figures[ours], figures[theirs]) for row in ROWS}
            cells = [f"{ratios[row]:.2f}" + (f" ({floors[row]:g})" if row in floors else "") for row in ROWS]
            print(f"| against {theirs} | " + " | ".join(cells) + " |")
            missed |= any(ratios[row] < floor for row, floor in floors.items())
    return missed


def draw(figures, path):
    import matplotlib.pyplot as plt

    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "peis"}
    figure, panels = plt.subplots(1, 4, figsize=(11, 2.9), sharey=True, layout="constrained")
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
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--patterns", nargs="+", choices=PATTERNS, default=list(PATTERNS))
    parser.add_argument("--chart", type=Path, help="where to draw the first table")
    options = parser.parse_args()
    os.environ["PATH"] += os.pathsep + "/usr/sbin"  # where Debian puts mosquitto
    if not shutil.which("mosquitto") and "Mosquitto, aiomqtt" in options.systems:
        print("Leaving Mosquitto out: the program mosquitto is not on PATH.")
        options.systems.remove("Mosquitto, aiomqtt")
    missed = False
    for pattern in options.patterns:
        systems = [each for each in options.systems if pattern != "call" or each.startswith(("peis", "Zenoh"))]
        runs = [{system: measure(system, pattern) for system in systems} for _ in range(options.runs)]
        figures = {s: {row: statistics.median(run[s][row] for run in runs) for row in ROWS} for s in systems}
        print_table(PATTERNS[pattern], figures)
        if pattern == "one":
            missed = print_floors(figures)
            if options.chart:
                draw(figures, options.chart)
    sys.exit(missed)


if __name__ == "__main__":
    main()
