"""Times what checking a role costs: the same encrypted traffic with the ecology's key and with a granted one."""

import argparse
import statistics
import sys

from speed import RATES, measure
from systems import KEYED

PLAIN, CHECKED = KEYED
PATTERNS = {"one": "Events", "call": "Calls"}
ROWS = {"p50": "round trip, µs", "burst": "burst, k/s"}
MOST = 0.1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=9)
    runs, missed = parser.parse_args().runs, False
    print("| | the ecology's key | a granted key | cost |\n| --- | ---: | ---: | ---: |")
    for pattern, title in PATTERNS.items():
        # In turn, and each first as often as the other, so that the machine's moods hit both alike.
        orders = [(PLAIN, CHECKED)[:: (-1) ** run] for run in range(runs)]
        pairs = [{system: measure(system, pattern, list(ROWS), 0.8) for system in order} for order in orders]
        for row, unit in ROWS.items():
            plain, checked = (statistics.median(each[system][row] for each in pairs) for system in (PLAIN, CHECKED))
            cost, scale = (plain / checked - 1, 1000) if row in RATES else (checked / plain - 1, 1)
            print(f"| {title}, {unit} | {plain / scale:,.1f} | {checked / scale:,.1f} | {cost:.1%} |", flush=True)
            missed |= cost >= MOST
    sys.exit(missed)


if __name__ == "__main__":
    main()
