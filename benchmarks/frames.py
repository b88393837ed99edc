"""Times large frames against iceoryx2, and encrypted traffic against Zenoh over TLS. Exits 1 if a floor is missed."""

import argparse
import statistics
import sys

from speed import ICEORYX, measure

AIM = 2
LOCAL = ("1 MiB, copied", "1080p, copied", "1 MiB, lent", "1080p, lent")
ENCRYPTED = ("64 bytes", "1 MiB", "1080p")
# Each table's systems, ours first, with the rows that each can run. Zenoh's low-latency transport takes no frames.
TABLES = {
    "local": {"peis": LOCAL, ICEORYX: LOCAL},
    "encrypted": {
        "peis, encrypted": ENCRYPTED,
        "Zenoh over TLS": ENCRYPTED,
        "Zenoh over TLS, low latency": ("64 bytes",),
    },
}
FLOORS = dict.fromkeys(LOCAL, 1) | {"64 bytes": 1.5, "1 MiB": 1}


def medians(systems, runs, seconds):
    def once(system):
        return measure(system, "one", systems[system], seconds, script="frame_work.py")

    turns = [{system: once(system) for system in systems} for _ in range(runs)]
    return {s: {row: statistics.median(turn[s][row] for turn in turns) for row in rows} for s, rows in systems.items()}


def print_table(figures):
    """Return whether a floor is missed."""
    ours, *theirs = figures.values()
    print("\n| round trip, µs | " + " | ".join(figures) + " | times better | floor | aim |")
    print("| ---" + " | ---:" * (len(figures) + 3) + " |")
    missed = False
    for row in ours:
        ratio = min(each[row] for each in theirs if row in each) / ours[row]
        cells = [f"{each[row]:,.0f}" if row in each else "" for each in figures.values()]
        is_short = ratio < FLOORS.get(row, 0)
        cells.append(f"{ratio:.2f}, missed" if is_short else f"{ratio:.2f}")
        cells += [f"{FLOORS[row]:g}", f"{AIM}"] if row in FLOORS else ["", ""]
        print(f"| {row} | " + " | ".join(cells) + " |", flush=True)
        missed |= is_short
    return missed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.25, help="for each row")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    options = parser.parse_args()
    missed = [print_table(medians(TABLES[name], options.runs, options.seconds)) for name in options.tables]
    sys.exit(any(missed))


if __name__ == "__main__":
    main()
