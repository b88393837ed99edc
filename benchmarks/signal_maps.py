"""`SignalMap` on simulated bodies and homes, and on real nose channels and hand tracks. Exits 1 if a target is missed.

`--picture FILE` draws the maps.
"""

import argparse
import csv
import gzip
import itertools
import os
import sys
import time
from pathlib import Path

import numpy as np
from peis_components.signal_maps import SignalMap
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

DATA = Path(os.environ.get("PEIS_DATA", Path(__file__).parents[2] / "shared" / "data"))
JOINTS, SAMPLES, LONGEST = 18, 1000, 40


def walk(random):
    """Joints that swing with one uneven gait, each in its own way and with a sway of its own."""
    count = SAMPLES + LONGEST
    phase = np.cumsum(2 * np.pi / random.uniform(30, 50) + gaussian_filter1d(random.normal(0, 0.15, count), 5))
    offsets = random.uniform(0, 2 * np.pi, (2, JOINTS, 1))
    swings = np.sin(phase + offsets[0]) + 0.4 * np.sin(2 * phase + offsets[1])
    return swings + gaussian_filter1d(random.normal(0, 0.6, (JOINTS, count)), 4)


def bodies(seed, delay=None):
    """Two bodies, of which the second repeats the first if there is a delay. It is seen scaled, and both with noise."""
    random = np.random.default_rng(seed)
    first = walk(random)
    second = walk(random)[:, LONGEST:] if delay is None else first[:, LONGEST - delay :][:, :SAMPLES]
    return {
        f"{body}/{joint}": (track + random.normal(0, 0.05, SAMPLES)) * random.uniform(0.5, 2)
        for body, tracks in (("a", first[:, LONGEST:]), ("b", second))
        for joint, track in enumerate(tracks)
    }


def home(seed, count=2880):
    """A day in half minutes, of one resident in four rooms. Return the signals, and the room of each."""
    random, rooms, signals = np.random.default_rng(seed), ["hall", "kitchen", "bath", "study"], {}
    where = np.repeat(random.integers(5, size=count), random.geometric(1 / 25, count))[:count]  # the fifth is outside
    day = np.sin(np.linspace(0, 2 * np.pi, count))
    for number, room in enumerate(rooms):
        there = where == number
        signals[f"{room}/motion"] = there & (random.random(count) < 0.7)
        signals[f"{room}/lamp"] = np.roll(there, 1) & np.repeat(random.random(count) < 0.8, 60)[:count]
        signals[f"{room}/sound"] = 30 + there * random.uniform(0, 25, count) + random.normal(0, 2, count)
        air = 450 + 50 * day + lfilter([8], [1, -0.98], there) + random.normal(0, 2, count)
        signals[f"{room}/air"] = air[::4].repeat(4).round()
    signals["cellar/air"] = 450 + 50 * day + np.cumsum(random.normal(0, 1, count))
    return signals, {name: name.partition("/")[0] for name in signals}


def sunlit_home(seed, count=2880):
    """The same for one or two residents who sleep at night, in five rooms that share the sun and the clouds."""
    random, hour = np.random.default_rng(seed), np.arange(count) * 24 / count
    stays = {"bedroom": 20, "living": 70, "kitchen": 25, "bath": 12, "study": 90, "out": 120}  # samples, on average
    visits = random.integers(len(stays), size=(1 + seed % 2, count // 10))
    where = [each.repeat(random.gamma(2, np.take([*stays.values()], each) / 2).astype(int) + 1) for each in visits]
    clouds = np.exp(lfilter([0.06], [1, -0.98], random.normal(size=count)))
    sun = np.sin((hour - 7) / 11 * np.pi).clip(0) * clouds
    signals = {"outside/light": (9000 * sun).round()}
    for number, room in enumerate([*stays][:-1]):
        there = np.any([each[:count] == number for each in where], axis=0) & (hour > 7) & (hour < 23)
        lamp, warmth = there & (sun < 0.4), lfilter([0.01], [1, -0.99], 2 * sun + there)
        signals[f"{room}/motion"] = np.convolve(there & (random.random(count) < 0.5), np.ones(3))[:count] > 0
        signals[f"{room}/lamp"] = lamp
        signals[f"{room}/light"] = (sun * random.uniform(100, 400) + 120 * lamp).round()[::2].repeat(2)
        signals[f"{room}/power"] = (there * random.normal(80, 6, count) + random.normal(1.2, 0.1, count)).round(1)
        signals[f"{room}/temperature"] = (19 + warmth + random.normal(0, 0.04, count)).round(1)[::10].repeat(10)
    return signals, {name: name.partition("/")[0] for name in signals}


def noses():
    recordings = {}
    for path in sorted((DATA / "smellnet").glob("*/*.csv")):
        table = np.genfromtxt(path, delimiter=",", names=True)
        recordings[path.stem] = {channel: table[channel] for channel in table.dtype.names}
    return recordings


def hands():
    """Each person's reaches, one after another."""
    tracks = {}
    with gzip.open(DATA / "hands" / "reaches.csv.gz", "rt") as file:
        for row in csv.DictReader(file):
            for column in (each for each in row if each.endswith((".x", ".y"))):
                tracks.setdefault(row["person"], {}).setdefault(column, []).append(float(row[column] or "nan"))
    return tracks


def side_by_side(*recordings):
    count = min(len(each) for recording in recordings for each in recording.values())
    return {f"{'abc'[n]}/{name}": each[:count] for n, one in enumerate(recordings) for name, each in one.items()}


def sides(fitted):
    return [[name for name in fitted.names_ if name.startswith(side)] for side in "ab"]


def parting(fitted):
    """Return the clustering factor by recording and across them, and the other columns of the table."""
    side = np.array([name[0] for name in fitted.names_])
    nearest = (fitted.distances_ + np.eye(len(side))).argmin(axis=1)
    across = sum(link.leader[0] != link.follower[0] for link in fitted.links_)
    is_mixed = any(len({name[0] for name in group}) > 1 for group in fitted.groups_)
    factor = fitted.clustering_factor(*sides(fitted))
    control = fitted.clustering_factor(fitted.names_[::2], fitted.names_[1::2])  # half of each recording
    return factor, control, (side[nearest] == side).mean(), len(fitted.links_) - across, across, not is_mixed


def paired(fitted, delay):
    """Count the joints whose strongest link is to the same joint of the other body, with the delay to one sample."""
    strongest = {}
    for link in fitted.links_:
        strongest.setdefault(link.follower, link)
        strongest.setdefault(link.leader, link)
    links = [strongest.get(f"b/{joint}") for joint in range(JOINTS)]
    return sum(bool(each) and each.leader == f"a/{n}" and abs(each.delay - delay) <= 1 for n, each in enumerate(links))


def suggestions(seed, kind=home):
    """Hide each sensor's room in turn. Count the right suggestions, the wrong ones, and the sensors in the rooms.

    Last, count the sensors that get another room when all of their own is hidden.
    """
    signals, rooms = kind(seed)
    fitted = SignalMap(max_delay=10).fit(signals)
    known = {name: room for name, room in rooms.items() if room not in ("cellar", "outside")}
    guesses = {name: fitted.room_of(name, known) for name in signals}
    verdicts = [guess[0] == rooms[name] for name, guess in guesses.items() if guess]
    alone = [fitted.room_of(name, {n: it for n, it in known.items() if it != room}) for name, room in known.items()]
    return np.array([sum(verdicts), len(verdicts) - sum(verdicts), len(known), sum(map(bool, alone))])


def simulated(seeds=20):
    two = sum(sorted(each.groups_) == sides(each) for each in (SignalMap().fit(bodies(n)) for n in range(seeds)))
    found = pairs = 0
    for seed in range(seeds):
        delay = 1 + 7 * seed % 30
        fitted = SignalMap(max_delay=LONGEST).fit(bodies(seed, delay))
        found += abs(fitted.delay(*sides(fitted)) - delay) <= 1
        pairs += paired(fitted, delay)
    walks = (np.random.default_rng(n).normal(size=(20, SAMPLES)).cumsum(axis=1) for n in range(seeds))
    false = sum(len(SignalMap().fit({str(n): row for n, row in enumerate(each)}).links_) for each in walks)
    print(f"Independent bodies give their two groups: {two} of {seeds}")
    print(f"The delay is found within one sample: {found} of {seeds}")
    print(f"Joints paired with their own, at the right delay: {pairs} of {seeds * JOINTS}")
    print(f"Links among independent random walks: {false} of {seeds * 190} pairs")
    for kind in (home, sunlit_home):
        right, wrong, sensors, alone = sum(suggestions(seed, kind) for seed in range(seeds))
        print(f"In {kind.__name__}, {right} rooms right and {wrong} wrong, for {sensors} in rooms and {seeds} in none")
        print(f"  With all of its room hidden, a sensor gets another: {alone} of {sensors}")
    return two == found == seeds and pairs >= 0.95 * seeds * JOINTS


def real(name, recordings, most=60):
    pairs = list(itertools.combinations(recordings.values(), 2))
    chosen = np.random.default_rng(0).permutation(len(pairs))[:most]
    rows = np.array([parting(SignalMap().fit(side_by_side(*pairs[index]))) for index in chosen])
    factor, control, nearest, within, across, _ = rows.mean(axis=0)
    print(
        f"| {name} | {len(rows)} | {factor:.2f} | {control:.2f} | {nearest:.0%} | {within:.1f} "
        f"| {across:.2f} | {rows[:, 5].sum():.0f} |"
    )
    return factor < control and rows[:, 5].mean() >= 0.9


def planted(people):
    """Count the people whose real tracks are found again in a noisy copy, at the delay that it was given."""
    random, found = np.random.default_rng(0), 0
    for tracks in people.values():
        delay = int(random.integers(1, 20))
        copy = {name: np.array(each[:2000]) + random.normal(0, 2, 2000) for name, each in tracks.items()}
        fitted = SignalMap().fit(side_by_side({name: each[delay:] for name, each in tracks.items()}, copy))
        found += abs(fitted.delay(*sides(fitted)) - delay) <= 1
    print(f"A delay that is planted in real hand tracks is found within one sample: {found} of {len(people)}")
    return found == len(people)


def draw(path):
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "0", "font.size": 9})
    smells, people = noses(), hands()
    cases = {
        "Independent bodies (simulated)": bodies(0),
        "Imitation after 2 samples (simulated)": bodies(0, 2),
        "Two recordings of a nose (real)": side_by_side(*list(smells.values())[:2]),
        "Two people's hands (real)": side_by_side(*list(people.values())[:2]),
    }
    figure, axes = plt.subplot_mosaic([[0, 1, 4], [2, 3, 4]], figsize=(10, 6), layout="constrained")
    for number, (title, signals) in enumerate(cases.items()):
        fitted, plot = SignalMap().fit(signals), axes[number]
        places = dict(zip(fitted.names_, fitted.places_, strict=True))
        for joint in range(JOINTS if number == 1 else 0):
            plot.plot(*np.transpose([places[f"a/{joint}"], places[f"b/{joint}"]]), color="0.6", linewidth=0.8)
        for names, marker in zip(sides(fitted), "o^", strict=True):
            plot.plot(*np.transpose([places[name] for name in names]), marker)
        plot.set(title=title, xticks=[], yticks=[])
        plot.axis("equal")
    delays = range(-LONGEST, LONGEST + 1)
    for label, delay, colour in (("imitation after 10 samples", 10, "C2"), ("independent bodies", None, "0.4")):
        fitted = SignalMap().fit(bodies(0, delay))
        axes[4].plot(delays, [fitted.clustering_factor(*sides(fitted), each) for each in delays], colour, label=label)
    axes[4].set(xlabel="Delay in samples", ylabel="Clustering factor", title="Two bodies (simulated)")
    axes[4].set_ylim(top=1.005)
    axes[4].legend(loc="upper left")
    figure.savefig(path, metadata={"Date": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture")
    picture, is_met = parser.parse_args().picture, simulated()
    for count, samples in ((10, 1000), (36, 1000), (64, 2880)):
        signals = {str(n): row for n, row in enumerate(np.random.default_rng(0).normal(size=(count, samples)))}
        start = time.process_time()
        SignalMap().fit(signals)
        print(f"{count} signals of {samples} samples take {time.process_time() - start:.2f} s")
    if not (DATA / "hands").exists():
        print("Leaving the real signals out: there is no hands in $PEIS_DATA.")
        return int(not is_met)
    print(
        "| Signals | Pairs | Factor | Factor of a mixed split | Nearest is own | Links within | Links across | Parted |"
    )
    is_met &= real("Nose channels", noses()) & real("Hand tracks", hands()) & planted(hands())
    if picture:
        draw(picture)
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
