"""Simulated hands that reach for things on a table, push or pull them, and retract."""

import itertools
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from peis_components.people.intentions import Example, Frame, HandModel, HandWatcher
from peis_components.people.intentions.features import Tabletop
from peis_components.people.intentions.hand_watcher import HINDSIGHT

ACTIONS = "reach", "push", "pull", "retract"


def smooth(share):
    """Return the share of the way that is done after a share of the time. People move with about the least jerk."""
    return share**3 * (10 - 15 * share + 6 * share**2)


def lopsided(share):
    """The speed peaks after a third of the time, as in careful aiming."""
    return share**2 * (6 - 8 * share + 3 * share**2)


def even(share):
    return share


def halting(share):
    """A first stroke falls short, and a second one that overlaps it makes up the rest."""
    return 0.8 * smooth(min(1, share / 0.7)) + 0.2 * smooth(max(0, 2 * share - 1))


class Move(NamedTuple):
    action: str | None  # None for a rest
    target: str | None
    seconds: float
    start: np.ndarray
    end: np.ndarray
    things: dict  # as they were at its start
    bow: float = 0  # metres to the left, half way
    profile: Callable = smooth

    def at(self, share):
        """Return the hand and the things."""
        done = self.profile(share)
        way = self.end - self.start
        hand = self.start + done * way + self.bow * np.sin(np.pi * done) * turned(unit(way), np.pi / 2)
        if self.action in ("push", "pull"):
            return hand, self.things | {self.target: self.things[self.target] + [*(hand - self.start), 0]}
        return hand, self.things


def unit(vector):
    return vector / max(np.linalg.norm(vector), 1e-9)


def turned(vector, angle):
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) @ vector


def layout(random):
    """Two to four things within reach of a body at the origin, which faces along y."""
    things, count = {}, random.integers(2, 5)
    while len(things) < count:
        place = turned([0, random.uniform(0.45, 0.7)], random.uniform(-0.9, 0.9))
        if all(np.linalg.norm(place - each[:2]) > 0.18 for each in things.values()):
            things[f"thing {len(things)}"] = np.array([*place, random.uniform(0.025, 0.06)])
    return things


def round_obstacles(move):
    """Bow the way as little as clears the other things."""
    others = np.array([each for name, each in move.things.items() if name != move.target])
    for more in sorted(np.arange(-0.2, 0.21, 0.04), key=abs):
        bowed = move._replace(bow=move.bow + more)
        way = np.array([bowed.at(share)[0] for share in np.linspace(0.3, 0.7, 9)])
        if (np.linalg.norm(way[:, None] - others[:, :2], axis=2) - others[:, 2]).min() > 0.03:
            return bowed
    return move


def story(random, rounds=4):
    """Each round is a reach, a push or a pull, and mostly a retraction. A quarter of the moves follow with no pause."""
    things, pace = layout(random), np.exp(random.uniform(-0.4, 0.4))
    hand = home = np.array([random.uniform(-0.15, 0.15), random.uniform(0.15, 0.22)])
    moves, target = [Move(None, None, 0.6, hand, hand, things)], None

    def move(action, end):
        nonlocal hand, things
        made = Move(action, target, pace * random.uniform(0.8, 1.3), hand, end, things)
        made = round_obstacles(made._replace(bow=random.normal(0, 0.07) * np.linalg.norm(end - hand)))
        moves.append(made)
        hand, things = made.at(1)
        if random.random() < 0.75:
            moves.append(Move(None, None, random.uniform(0.1, 0.8), hand, hand, things))

    for _ in range(rounds):
        target = str(random.choice([name for name in things if name != target]))
        place, radius = things[target][:2], things[target][2]
        pushes = np.linalg.norm(place) < random.uniform(0.45, 0.7)
        is_on_top = not pushes and random.random() < 0.3
        move("reach", place - unit(place) * (0 if is_on_top else radius + random.uniform(0, 0.03)))
        shift = turned(unit(place), random.normal(0, 0.25)) * random.uniform(0.08, 0.2)
        move("push" if pushes else "pull", hand + (shift if pushes else -shift))
        if random.random() < 0.8:
            move("retract", home + random.normal(0, 0.02, 2))
    return moves


def filmed(moves, random, rate=30, noise=0.003, thing_rate=None, sway=0):
    """Return frames, and the index of the move in each. The table is turned and shifted at random.

    The intervals vary by half either way, 5% of the frames are lost, and 1% of the places have five times the noise.
    The hand itself sways by `sway` metres, at rest too.
    """
    ends = np.cumsum([each.seconds for each in moves])
    angle, body = random.uniform(0, 2 * np.pi), random.uniform(-5, 5, 2)

    def seen(place):
        return tuple(random.normal(body + turned(place[:2], angle), noise * (5 if random.random() < 0.01 else 1)))

    times = random.uniform(0.5, 1.5, int(1.3 * ends[-1] * rate)).cumsum() / rate
    frames, looked_at = [], -np.inf
    for time in times[(times < ends[-1]) & (random.random(len(times)) > 0.05)]:
        index = np.searchsorted(ends, time)
        hand, things = moves[index].at(1 - (ends[index] - time) / moves[index].seconds)
        hand = hand + sway * np.sin([2.3 * time, 3.7 * time])
        if not thing_rate or time - looked_at >= 1 / thing_rate:
            look, looked_at = {name: (*seen(each), each[2]) for name, each in things.items()}, time
        frames.append(Frame(time, seen(hand), tuple(body), look))
    return frames, np.searchsorted(ends, [each.time for each in frames])


def samples(random, each):
    """Yield some moves of each action, every one from another table."""
    for action in ACTIONS:
        for _ in range(each):
            stories = (story(random) for _ in itertools.count())
            yield next(move for moves in stories for move in reversed(moves) if move.action == action)


def examples(seed):
    random = np.random.default_rng([seed, 1])
    return [Example(move.action, move.target, filmed([move], random)[0]) for move in samples(random, 3)]


def score_cut(model, seed, each):
    """The paper's test: each frame by itself, of cut actions with a given target. Return the shares, and of wholes.

    The hand is filmed at rest before and after, so that the move's first and last moments are scored too.
    """
    random, frames, wholes = np.random.default_rng([seed, 4]), {action: [] for action in ACTIONS}, []
    for move in samples(random, each):
        before, after = (Move(None, None, 0.5, hand, hand, things) for hand, things in map(move.at, (0, 1)))
        seen = map(Tabletop().add, filmed([before, move, after], random)[0])
        during = [each for each in seen if each and 0 <= each.time - before.seconds <= move.seconds]
        evidence = np.array([model.evidence(each)[each.things.index(move.target)] for each in during])
        frames[move.action] += list(evidence.argmax(axis=1) == model.actions.index(move.action))
        wholes.append(model.actions[evidence.sum(axis=0).argmax()] == move.action)
    return {action: np.mean(hits) for action, hits in frames.items()} | {"whole": np.mean(wholes)}


def score_stream(model, seeds, hindsight=HINDSIGHT, profile=smooth, **camera):
    """Score every frame of whole stories, rests too. An answer counts for the moment that it says it is about.

    `now` holds it against the newest frame instead. `moves` is the share of moves that were mostly named rightly.
    """
    hits = {name: [] for name in ("action", "both", "now", "moves")}
    for seed in seeds:
        random = np.random.default_rng([seed, 2])
        moves = [each._replace(profile=profile) for each in story(random)]
        ends, watcher = np.cumsum([each.seconds for each in moves]), HandWatcher(model, hindsight)
        votes = [Counter() for _ in moves]
        for frame, newest in zip(*filmed(moves, random, **camera), strict=True):
            answer = watcher.add(frame)
            index = np.searchsorted(ends, answer.time) if answer else newest
            said, truth = answer[1:3] if answer else ("unknown", None), moves[index][:2]
            votes[index][said] += 1
            hits["action"].append(said[0] == truth[0])
            hits["both"].append(said == truth)
            hits["now"].append(said == moves[newest][:2])
        hits["moves"] += [
            max(said, key=said.get) == move[:2] for move, said in zip(moves, votes, strict=True) if move.action
        ]
    return {name: np.mean(each) for name, each in hits.items()}


def curved_reach(seed):
    """Return the surprise at a straight and a curved reach over a clear table, after each of two habituations.

    Both saw the same three reaches. In one, an obstacle stood in the way of the two that curved.
    """
    random = np.random.default_rng([seed, 3])

    def reach(bow, obstacle=False):
        length = random.uniform(0.4, 0.5)
        things = {"cup": np.array([0, 0.24 + length, 0.04])}
        if obstacle:
            things["jug"] = np.array([0, 0.2 + length * random.uniform(0.5, 0.6), 0.05])
        move = Move("reach", "cup", random.uniform(0.9, 1.3), np.array([0, 0.2]), np.array([0, 0.2 + length]), things)
        return Example("reach", "cup", filmed([move._replace(bow=bow)], random)[0])

    others = examples(seed)[3::3]
    tests = reach(0), reach(0.12)
    surprises = {}
    for habit in ("obstacle", "nothing"):
        shown = [reach(0), reach(0.12, habit == "obstacle"), reach(-0.12, habit == "obstacle")]
        model = HandModel().fit(shown + others)
        surprises[habit] = [model.surprise(each) for each in tests]
    return surprises
