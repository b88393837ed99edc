"""Affordances from the Highway Code, beside table 5 of Sen's paper. Exits 1 if a target is missed."""

import csv
import json
import os
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

DATA = Path(os.environ.get("PEIS_DATA", Path(__file__).parents[2] / "shared" / "data"), "highway-code")
LABELS = Path(__file__).with_name("text_labels.csv")  # model-labelled; a right one has no fault
THINGS = ["street", "road", "footpath", "motorway", "lane", "way", "path"]
_ = None
PAPER = {
    "move": [0.015, 0.049, _, 0.012, 0.107, 0.035, _],
    "walk": [_, 0.026, 0.056, 0, _, _, _],
    "drive": [0.057, 0.062, 0, 0.069, 0, _, _],
    "enter": [_, 0.025, _, _, 0, 0.020, _],
    "stop": [0.010, 0.075, _, 0, 0, 0.051, _],
    "be": [0.014, 0.215, 0.006, 0.028, 0.061, 0.033, 0.014],
    "cross": [0.029, 0.135, _, 0, 0.024, 0.067, 0.020],
    "turn": [0.038, 0.059, _, _, 0.042, 0.041, _],
    "wait": [_, 0.040, _, 0, 0.009, 0.031, _],
    "approach": [0.022, 0.052, _, 0.016, 0.065, 0.045, 0.023],
    "go": [_, 0.021, _, _, 0.063, _, _],
    "pass": [_, 0.038, _, _, 0.032, 0.012, 0.017],
}


def verdict(strength):
    return "unknown" if strength is None else "afforded" if strength else "not afforded"


def cell(strength):
    return "?" if strength is None else f"{strength:.3f}" if strength else "**0**"


def beside_the_paper(ours):
    print(f"\n| | {' | '.join(THINGS)} |\n| --- |{' ---: |' * len(THINGS)}")
    pairs = Counter()
    for action, row in PAPER.items():
        both = [(ours.get((thing, action)), theirs) for thing, theirs in zip(THINGS, row, strict=True)]
        pairs.update((verdict(own), verdict(theirs)) for own, theirs in both)
        print(f"| {action} | {' | '.join(f'{cell(own)} ({cell(theirs)})' for own, theirs in both)} |")
    for (own, theirs), count in sorted(pairs.items()):
        print(f"{count} are {own} here, and {theirs} in the paper")


def precision(denied):
    with LABELS.open() as file:
        faults = {(row["thing"], row["action"]): row["fault"] for row in csv.DictReader(file)}
    sample = random.Random(1).sample(sorted(denied), 50)
    if unlabelled := [each for each in sample if each not in faults]:
        sys.exit(f"the sample has changed. Label these in {LABELS.name}: {unlabelled}")
    counts = Counter(faults[each] for each in sample)
    print(f"\nof 50 of the {len(denied)} non-affordances, {counts.pop('')} are right; the faults: {dict(counts)}")


if __name__ == "__main__":
    command = [Path(sys.executable).with_name("peis"), "mine", DATA, "--json"]
    found = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    seconds = os.times().children_user + os.times().children_system
    print(f"{seconds:.1f} s of processor time;", ", ".join(f"{len(each)} {name}" for name, each in found.items()))
    ours = {(each["thing"], each["action"]): each["strength"] for each in found["affordances"]}
    beside_the_paper(ours)
    precision([pair for pair, strength in ours.items() if not strength])
    is_met = seconds < 10 and ours.get(("motorway", "walk")) == 0 and ours.get(("motorway", "drive"))
    sys.exit(0 if is_met else "missed: the time, or what motorways afford")
