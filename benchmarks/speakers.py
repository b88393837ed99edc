"""Seeded rooms, and a model of people who describe what is in them. It shares no code with the listener.

A speaker sees the true room and thinks in crisp terms: sectors of 90 degrees between centres, ratios of volume, and the
colour that a thing was painted. The listener gets what a noisy observer measured.
"""

import cmath
import itertools
import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

PAINTS = {  # the web's named colours, and duller ones
    "red": [(255, 0, 0), (178, 34, 34), (220, 20, 60)],
    "green": [(0, 128, 0), (34, 139, 34), (107, 142, 35), (60, 179, 113)],
    "blue": [(0, 0, 205), (65, 105, 225), (70, 130, 180), (25, 25, 112)],
    "yellow": [(255, 215, 0), (255, 255, 0)],
    "orange": [(255, 140, 0), (255, 165, 0)],
    "brown": [(139, 69, 19), (160, 82, 45)],
    "purple": [(128, 0, 128), (102, 51, 153)],
    "white": [(245, 245, 245), (255, 250, 240)],
    "grey": [(128, 128, 128), (105, 105, 105), (169, 169, 169)],
    "black": [(20, 20, 20)],
}
FURNITURE = {"chair": (0.5, 0.5, 0.9), "sofa": (0.9, 1.8, 0.8), "table": (1.2, 0.8, 0.75), "plant": (0.4, 0.4, 1.1)}
SMALL = {"box": (0.35, 0.3, 0.3), "bin": (0.3, 0.3, 0.4), "bag": (0.4, 0.2, 0.35), "ball": (0.2, 0.2, 0.2)}
SECTORS = {"front": 1, "left": 1j, "back": -1, "right": -1j}
WORDINGS = {
    "front": ["in front of"],
    "back": ["behind"],
    "left": ["left of", "to the left of", "on the left side of"],
    "right": ["right of", "to the right of", "on the right of"],
}


@dataclass(eq=False)
class Item:
    kind: str
    paint: str
    size: tuple
    at: complex
    facing: complex  # a unit vector

    @property
    def has_front(self):
        return self.kind in ("chair", "sofa")

    @property
    def radius(self):
        return math.hypot(*self.size[:2]) / 2


class Room(NamedTuple):
    items: list
    robot: Item


class Utterance(NamedTuple):
    """`holds(item, slack)` is what the speaker means. `others` are what else they know that it can be taken to mean."""

    strategy: str
    text: str
    holds: Callable
    others: tuple = ()


def furnished(chance):
    """Two to four pieces of furniture and four to eight small things on 6 by 5 m, with the robot at one side."""
    small = chance.sample(list(SMALL), 2)
    kinds = chance.choices(list(FURNITURE), k=chance.randint(2, 4))
    kinds += [small[0]] * chance.randint(2, 4) + chance.choices(small, k=chance.randint(2, 4))
    paints, items = chance.sample(list(PAINTS), 4), []
    for kind in kinds:
        scale = chance.uniform(0.9, 1.1) if kind in FURNITURE else chance.uniform(0.65, 1.6)
        size = tuple(scale * each for each in (FURNITURE | SMALL)[kind])
        item = Item(kind, chance.choice(paints), size, 0j, cmath.rect(1, chance.uniform(0, math.tau)))
        while not item.at or any(abs(item.at - each.at) < item.radius + each.radius for each in items):
            item.at = complex(chance.uniform(1.2, 6), chance.uniform(-2.5, 2.5))
        items.append(item)
    at = complex(0, chance.uniform(-1.5, 1.5))
    return Room(items, Item("robot", "", (0.3,) * 3, at, cmath.rect(1, cmath.phase(3.6 - at) + chance.gauss(0, 0.2))))


def measured(room, chance, noise):
    """Return the room as an observer reports it. `noise` is the standard error of a coordinate, in metres."""
    light = chance.uniform(0.8, 1.05)

    def seen(item):
        colour = [light * level + chance.gauss(0, 8) for level in chance.choice(PAINTS.get(item.paint, [(0, 0, 0)]))]
        heading = cmath.phase(item.facing) + chance.gauss(0, 0.17 if item.kind != "robot" else 0.05)
        return {
            "kinds": [item.kind],
            "place": [item.at.real + chance.gauss(0, noise), item.at.imag + chance.gauss(0, noise)],
            "size": [each * math.exp(chance.gauss(0, 0.06)) for each in item.size],
            "colour": [min(255, max(0, level)) for level in colour],
            "heading": heading,
            "front": heading if item.has_front or item.kind == "robot" else None,
        }

    return [seen(each) for each in room.items], seen(room.robot)


def utterances(room, kind, chance):
    """Yield what might be said of a thing of some kind, be it true or not."""
    robot, peers = room.robot, [each for each in room.items if each.kind == kind]
    yield Utterance("class", f"the {kind}", lambda *_: True)
    for paint in PAINTS:
        yield Utterance("colour", f"the {paint} {kind}", lambda item, _, paint=paint: item.paint == paint)

    def extreme(measure, margin):
        return lambda item, slack: all(
            measure(item) - measure(each) > (-margin if slack else 0) for each in peers if each is not item
        )

    for sign, words in ((1, ["big", "biggest", "large"]), (-1, ["small", "smallest", "little"])):
        volume = extreme(lambda item, sign=sign: sign * math.log(math.prod(item.size)), math.log(2))
        yield Utterance("size", f"the {chance.choice(words)} {kind}", volume)
    for sign, word in ((-1, "nearest"), (1, "farthest")):
        yield Utterance(
            "nearness", f"the {word} {kind}", extreme(lambda item, s=sign: s * abs(item.at - robot.at), 0.4)
        )
    for sign, side in ((1, "left"), (-1, "right")):
        # In their field of view, and perhaps by metres.
        in_view = extreme(lambda item, s=sign: s * cmath.phase((item.at - robot.at) / robot.facing), 0.15)
        across = extreme(lambda item, s=sign: s * (item.at / robot.facing).imag, 0.3)
        text = chance.choice([f"the {side} {kind}", f"the {side}most {kind}", f"the {kind} on the {side}"])
        yield Utterance("group", text, in_view, (across,))

    landmarks = dict(_landmarks(room, kind))
    for name, mark in landmarks.items():
        closeness = extreme(lambda item, mark=mark: -abs(item.at - mark.at), 0.4)
        yield Utterance("nearness", f"the {kind} closest to {name}", closeness)
        yield Utterance("nearness", f"the {kind} {chance.choice(['near', 'next to', 'by'])} {name}", _near(mark))
        for side, sector in SECTORS.items():
            text = f"the {kind} {chance.choice(WORDINGS[side])} {name}"
            # Some look at the landmark, and some keep to the axes of the robot.
            views = [mark.at - robot.at, robot.facing]
            chance.shuffle(views)
            relative = [_in_sector(mark, -view * sector.conjugate()) for view in views]
            intrinsic = [_in_sector(mark, mark.facing * sector)] if mark.has_front else []
            yield Utterance("relative", text, relative[0], (relative[1], *intrinsic))
            yield from (Utterance("intrinsic", text, each, tuple(relative)) for each in intrinsic)
    for (first, a), (second, b) in itertools.combinations(landmarks.items(), 2):
        yield Utterance("between", f"the {kind} between {first} and {second}", _between(a, b))


def _landmarks(room, kind):
    for item in (each for each in room.items if each.kind != kind):
        like = [each for each in room.items if each.kind == item.kind]
        if len(like) == 1:
            yield f"the {item.kind}", item
        elif sum(each.paint == item.paint for each in like) == 1:
            yield f"the {item.paint} {item.kind}", item


def _near(mark):
    return lambda item, slack: abs(item.at - mark.at) - mark.radius < (1.6 if slack else 0.9)


def _in_sector(mark, axis):
    def holds(item, slack):
        is_within = abs(cmath.phase((item.at - mark.at) / axis)) < math.radians(60 if slack else 45)
        return is_within and abs(item.at - mark.at) < (4 if slack else 2.5)

    return holds


def _between(a, b):
    """By the angle at which the two appear from there."""
    return lambda item, slack: (
        abs(cmath.phase((a.at - item.at) / (b.at - item.at))) > math.radians(110 if slack else 145)
    )


def described(seed, is_careful=True):
    """Return a room, a thing in it and what a speaker calls it, by a strategy that is drawn first.

    A careful speaker says only what fits no other thing, even roughly or in another frame. A hasty one is content if
    it fits no other in the very sense that they mean.
    """
    chance = random.Random(seed)
    strategies = ["class", "colour", "size", "nearness", "between", "group", "relative", "intrinsic"]
    strategy = chance.choices(strategies, [1, 2, 2, 3, 2, 2, 4, 3])[0]
    while True:
        room = furnished(chance)
        target = chance.choice(room.items)
        rivals = [each for each in room.items if each.kind == target.kind and each is not target]
        usable = [
            said
            for said in utterances(room, target.kind, chance)
            if said.strategy == strategy and (rivals or strategy == "class") and said.holds(target, False)
            if not any(sense(each, is_careful) for each in rivals for sense in (said.holds, *said.others * is_careful))
        ]
        if usable:
            return room, [target], chance.choice(usable)


def misdescribed(seed, count):
    """Return a room, and a description that is true of two things or, even roughly and in any frame, of none."""
    chance = random.Random(seed)
    strategy = chance.choice(["colour", "nearness", "between", "relative", "intrinsic"])
    while True:
        room = furnished(chance)
        kind = chance.choice(room.items).kind
        peers = [each for each in room.items if each.kind == kind]
        found = []
        for said in (each for each in utterances(room, kind, chance) if each.strategy == strategy):
            senses, is_rough = ((said.holds,), False) if count else ((said.holds, *said.others), True)
            fitting = [each for each in peers if any(sense(each, is_rough) for sense in senses)]
            if len(fitting) == count:
                found.append((room, fitting, said))
        if found:
            return chance.choice(found)
