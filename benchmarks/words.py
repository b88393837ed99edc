"""Reference in words, on a model of speakers and on model-written sentences. Exits 1 if a target is missed."""

import argparse
import json
import random
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

import speakers
from peis_components.language import Dialogue, NotUnderstood, Order, Reference, Scene, Thing
from PIL import ImageColor

WEB = {"brown": "saddlebrown"}  # the web's own brown is a red
OUTCOMES = ("right", "asked", "refused", "wrong")
SENTENCES = Path(__file__).with_name("sentences.json")


def scene_of(room, seed, noise):
    things, robot = speakers.measured(room, random.Random(f"observer {seed}"), noise)
    agent = Thing.agent("robot", *robot["place"], robot["front"])
    return Scene([Thing(index, **each) for index, each in enumerate(things)], agent)


def outcome(scene, text, meant):
    """`meant` is the id of the thing, or "ask" or "refuse". A question that leaves the thing out is wrong."""
    try:
        heard = Dialogue(scene).hear(text)
    except NotUnderstood:
        return "right" if meant == "refuse" else "refused"
    if isinstance(heard, Order):
        thing = heard.thing or heard.goal
        return "right" if thing and thing.id == meant else "wrong"
    if meant == "ask":
        return "right"
    return "asked" if meant in ["refuse", *(each.id for each in heard.candidates)] else "wrong"


def spoken(seeds, noise=0.05, is_careful=True):
    """Count the outcomes by strategy."""
    counts = defaultdict(Counter)
    for seed in seeds:
        room, (target,), said = speakers.described(seed, is_careful)
        counts[said.strategy][outcome(scene_of(room, seed, noise), f"go to {said.text}", room.items.index(target))] += 1
    return counts


def misspoken(seeds, count):
    counts = Counter()
    for seed in seeds:
        room, _, said = speakers.misdescribed(seed, count)
        try:
            counts["asked" if len(Reference(scene_of(room, seed, 0.05)).resolve(said.text)) > 1 else "chose"] += 1
        except NotUnderstood:
            counts["refused"] += 1
    return counts


def round_trips(seeds):
    """Describe a thing in one measurement of a room, and resolve that in another."""
    counts = Counter()
    for seed in seeds:
        chance = random.Random(seed)
        room = speakers.furnished(chance)
        first, second = scene_of(room, seed, 0.05), scene_of(room, f"{seed} again", 0.05)
        thing = chance.choice(first.things)
        text = Reference(first).describe(thing)
        counts[outcome(second, f"go to {text}", thing.id) if text else "refused"] += 1
    return counts


def written():
    """Yield each model-written sentence, what its writer meant, and what came of it.

    A question or a refusal is right where the writer meant one. Any action in their place is wrong.
    """
    agents = Thing.agent("robot", 0, 0, 0), Thing.agent("speaker", 0, 0, 0)
    for each in json.loads(SENTENCES.read_text("utf-8"))["scenes"]:
        things = [
            Thing(
                id,
                [t["kind"]],
                (t["x"], t["y"]),
                (t["size"],) * 3,
                ImageColor.getrgb(WEB.get(t["colour"], t["colour"])),
                front=t["front"],
            )
            for id, t in each["things"].items()
        ]
        for sentence in each["sentences"]:
            text, meant = sentence["text"], sentence["meant"]
            results = {outcome(Scene(things, *agents), text, id) for id in meant.split("|")}
            is_right = "right" in results or ("|" in meant and results == {"asked"})
            yield text, meant, "right" if is_right else min(results)


def slowest(count):
    """Return the processor time of the slowest of some sentences among many things, with its question."""
    chance = random.Random(0)
    side, kinds = count**0.5, ["chair"] * 5 + ["table"] + ["box"] * (count - 6)
    places = [(chance.uniform(0, side), chance.uniform(0, side)) for _ in kinds]
    things = [Thing(id, [kind], places[id], colour=chance.choices(range(256), k=3)) for id, kind in enumerate(kinds)]
    scene, seconds = Scene(things, Thing.agent("robot", -1, 0, 0)), []
    for text in ("box", "red box left of the chair", "second nearest box", "box between the chair and the table"):
        began = time.process_time()
        outcome(scene, f"go to the {text}", None)
        seconds.append(time.process_time() - began)
    return max(seconds)


def row(title, counts, columns=OUTCOMES):
    total = counts.total()
    print(f"| {title} | {total} | {' | '.join(f'{counts[each]} ({counts[each] / total:.1%})' for each in columns)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=0)
    first = parser.parse_args().first_seed
    seeds = range(first, first + 500)
    print("| Descriptions | Count | Right | Asked | Refused | Wrong |\n| --- |" + " ---: |" * 5)
    by_strategy = spoken(seeds)
    row("A careful speaker", total := sum(by_strategy.values(), Counter()))
    for strategy, counts in sorted(by_strategy.items()):
        row(f"… by {strategy}", counts)
    for noise in (0.1, 0.2):
        row(f"A careful speaker, with {noise} m of noise", sum(spoken(seeds, noise).values(), Counter()))
    row("A hasty speaker", sum(spoken(seeds, is_careful=False).values(), Counter()))
    row("Round trip", round_trips(seeds))
    row("Model-written sentences", Counter(result for *_, result in written()))
    print("\n| A description that fits | Count | Asked | Refused | Chose one |\n| --- |" + " ---: |" * 4)
    for title, count in (("Two things", 2), ("Nothing", 0)):
        row(title, misspoken(seeds, count), ("asked", "refused", "chose"))
    print("\n" + ", ".join(f"{count} things: {slowest(count):.2f} s" for count in (10, 100, 1000)))
    return int(total["right"] < 0.95 * len(seeds) or total["wrong"] >= 0.01 * len(seeds))


if __name__ == "__main__":
    sys.exit(main())
