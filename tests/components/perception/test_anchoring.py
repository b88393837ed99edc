import asyncio

import numpy as np
import pytest
from lab import SOAK
from peis_components.perception.anchoring.anchors import Anchors
from peis_components.perception.anchoring.component import Anchoring
from peis_components.perception.anchoring.percepts import Percept, Representation, Tolerances

import peis
from peis.testing import in_memory

BROWN = Representation("box", (170, 125, 80), (0.3, 0.5, 0.3))


def percept(thing, place):
    return Percept(thing.shape, thing.colour, thing.size, place)


def scene(seed):
    """Return things, and objects as each one's true name, look and place.

    Most things have a look-alike, which differs in one respect or in none.
    Some objects have no tag, and some things are absent.
    """
    random, things = np.random.default_rng(seed), []
    places = iter(
        random.permutation([(1.5 * x, 1.5 * y) for x in range(4) for y in range(4)])
        + random.uniform(-0.2, 0.2, (16, 2))
    )
    for _ in range(3):
        look = [random.choice(["box", "cylinder"]), random.uniform(50, 205, 3), random.uniform(0.1, 0.6, 3)]
        things.append((*look, next(places), False))
        for difference in random.choice(
            ["colour", "size", "shape", "place", "none"], random.integers(3), replace=False
        ):
            shape, colour, size = look
            direction = random.normal(size=3)
            colour = colour + (difference == "colour") * random.uniform(45, 70) * direction / np.linalg.norm(direction)
            size = size * [1, 1, random.uniform(1.2, 1.4) if difference == "size" else 1]
            shape = {"box": "cylinder", "cylinder": "box"}[shape] if difference == "shape" else shape
            things.append((shape, colour.clip(0, 255), size, next(places), difference == "place"))
    described, objects = {}, []
    for number, (shape, colour, size, place, says_where) in enumerate(things):
        look, fate = Representation(shape, tuple(colour), tuple(size)), random.random()
        if fate > 0.1:
            described[f"thing {number}"] = Representation(
                shape, look.colour, look.size, tuple(place) if says_where else None
            )
        if fate < 0.9:
            objects.append((f"thing {number}" if fate > 0.1 else None, look, place))
    return described, objects


def observed(objects, anchors, noise, random):
    """Two observers take six looks each, with `noise` times the errors of the simulated detector."""
    errors = {
        name: (random.normal(0, 5 * noise, 3), random.normal(1, 0.015 * noise, 3)) for name in ("robot", "ceiling")
    }
    for step in range(12):
        observer = ["robot", "ceiling"][step % 2]
        tint, stretch = errors[observer]
        percepts = [
            Percept(
                look.shape if random.random() > 0.03 * noise else "sphere",
                tuple((look.colour + tint + random.normal(0, 12 * noise, 3)).clip(0, 255)),
                tuple(look.size * stretch * random.normal(1, 0.05 * noise, 3)),
                tuple(place + random.normal(0, 0.03 * noise, 2)),
            )
            for _, look, place in objects
            if random.random() > 0.2  # hidden
        ]
        anchors.observe(percepts, observer, step)


def is_decidable(name, look, things, objects):
    """One match is best unless another object or thing is just the same."""
    twins = [
        other for other, same, _ in objects if same == look and other != name and not (other and things[other].place)
    ]
    twins += [other for other, each in things.items() if each == look and other != name]
    return bool(name and (things[name].place or not twins))


def accuracy(noise, tolerated, scenes):
    """Return the share that is right where one match is best, and the share of all that is wrong."""
    tolerances = Tolerances(14 * tolerated, 8 * tolerated, 0.06 * tolerated, 0.03 * tolerated, 0.03 * tolerated)
    right, wrong = [], []
    for seed in range(scenes):
        things, objects = scene(seed)
        anchors = Anchors(tolerances=tolerances)
        observed(objects, anchors, noise, np.random.default_rng([seed, 1]))
        matches = anchors.match(things)
        for name, look, place in objects:
            near = [each for each in matches if np.allclose(each.latest.place, place, atol=0.3)]
            named = matches[max(near, key=lambda each: each.looks)].thing
            wrong.append(named not in (None, name))
            if is_decidable(name, look, things, objects):
                right.append(named == name)
    print(
        f"noise {noise}, tolerances {tolerated}: right {sum(right)} of {len(right)}, wrong {sum(wrong)} of {len(wrong)}"
    )
    assert len(right) > 2 * scenes
    return np.mean(right), np.mean(wrong)


def test_over_500_scenes_it_is_right_where_one_match_is_best_and_rarely_wrong():
    assert Tolerances() == Tolerances(14, 8, 0.06, 0.03, 0.03)
    right, wrong = accuracy(1, 1, 500)
    assert right >= 0.95 and wrong < 0.01


@pytest.mark.long
@pytest.mark.parametrize(
    ("noise", "tolerated", "least", "most"),
    [(0.5, 1, 0.95, 0.01), (0.5, 0.5, 0.95, 0.01), (2, 1, 0.75, 0.02), (2, 2, 0.9, 0.02)],
)
def test_at_half_and_at_twice_the_noise(noise, tolerated, least, most):
    right, wrong = accuracy(noise, tolerated, 500 if SOAK else 50)
    assert right >= least and wrong < most


def test_with_two_equally_good_matches_it_does_not_guess():
    anchors = Anchors()
    anchors.observe([percept(BROWN, (0, 0))], "robot", 0)
    (match,) = anchors.match({"a": BROWN, "b": BROWN}).values()
    assert (match.state, match.thing, sorted(match.candidates)) == ("ambiguous", None, ["a", "b"])
    anchors.observe([percept(BROWN, (3, 0))], "robot", 1)
    assert [each.state for each in anchors.match({"a": BROWN}).values()] == ["ambiguous"] * 2
    assert [each.state for each in anchors.match({}).values()] == ["unknown"] * 2


def test_an_anchor_follows_its_object_and_outlasts_occlusion():
    anchors = Anchors(memory=100)
    for step in range(20):
        anchors.observe([percept(BROWN, (0.2 * step, 0))], "robot", step)
    anchors.observe([], "robot", 60)
    anchors.observe([percept(BROWN, (3.9, 0))], "ceiling", 90)
    (anchor,) = anchors.described({"a": BROWN}, 90)
    assert (anchor["id"], anchor["thing"], anchor["observers"]) == (1, "a", ["ceiling", "robot"])
    assert anchors.described({"a": BROWN}, 191) == []


@in_memory
async def test_the_component_reads_any_observer_and_thing_and_survives_bad_ones(ecology):
    await ecology.add("anchoring", Anchoring())
    look = {"shape": "box", "colour": [170, 125, 80], "size": [0.3, 0.5, 0.3]}
    async with peis.join("parcel") as parcel, peis.join("odd") as odd:
        odd.put("physical", look | {"size": [0, 0, 0]})
        odd.put("percepts", {"seen": [look | {"place": [float("nan"), 0]}]})
        await asyncio.sleep(1)
        ecology.me.put("percepts", {"seen": [look | {"place": [1, 2]}]})
        await ecology.until(
            "anchoring/anchors", lambda value: [each["state"] for each in value["anchors"]] == ["unknown"]
        )
        parcel.put("physical", look)
        await ecology.until("anchoring/anchors", lambda value: value["anchors"][0]["thing"] == "parcel")


def test_a_thing_whose_place_another_has_taken_goes_though_that_place_is_seen_with_noise():
    old, new = (Representation("can", colour, (0.1, 0.1, 0.15)) for colour in ((200, 40, 40), (60, 200, 40)))
    short_of_it = [(0, -1), (0.9, -1), (0.9, 1), (0, 1)]  # the view ends at the new can
    anchors = Anchors()
    anchors.observe([percept(old, (1, 0))], "eye", 0)
    for look in range(1, 20):
        anchors.observe([percept(new, (1, 0.12 if look % 3 == 0 else 0.07))], "eye", look / 5, short_of_it)
    assert [each.latest.colour for each in anchors.anchors] == [new.colour]


def test_the_legs_of_furniture_are_no_objects_but_what_stands_under_it_is():
    grey, red = (90, 90, 90), (200, 30, 30)
    table = Percept("table", grey, (1, 0.6, 0.75), (0, 0), serves={"table": 0.9})
    leg, box = Percept("box", grey, (0.05, 0.05, 0.7), (0.45, 0.25)), Percept("box", red, (0.2, 0.2, 0.2), (0, 0))
    anchors = Anchors()
    anchors.observe([leg, box], "objects", 0)
    anchors.observe([table], "shapes", 1)
    anchors.observe([Percept("box", grey, (0.9, 0.6, 0.5), (0, 0.02))], "objects", 2)
    listed = {each["shape"]: each["size"] for each in anchors.described({}, 2)}
    assert listed == {"table": [1, 0.6, 0.75], "box": [0.2, 0.2, 0.2]}
    bat = Representation(leg.shape, leg.colour, leg.size)
    assert "bat" in [each["thing"] for each in anchors.described({"bat": bat}, 2)]
