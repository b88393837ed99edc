import asyncio

import numpy as np
from peis_components.perception.anchoring.anchors import Anchors, Percept, Representation
from peis_components.perception.anchoring.component import Anchoring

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


def test_over_500_scenes_it_is_right_where_one_match_is_best_and_rarely_wrong():
    decidable = right = seen = wrong = 0
    for seed in range(500):
        (things, objects), anchors, random = scene(seed), Anchors(), np.random.default_rng([seed, 1])
        errors = {observer: (random.normal(0, 5, 3), random.normal(1, 0.015, 3)) for observer in ("robot", "ceiling")}
        for step in range(12):
            observer = ["robot", "ceiling"][step % 2]
            tint, stretch = errors[observer]
            percepts = [
                Percept(
                    look.shape if random.random() > 0.03 else "sphere",
                    tuple((look.colour + tint + random.normal(0, 12, 3)).clip(0, 255)),
                    tuple(look.size * stretch * random.normal(1, 0.05, 3)),
                    tuple(place + random.normal(0, 0.03, 2)),
                )
                for _, look, place in objects
                if random.random() > 0.2  # hidden
            ]
            anchors.observe(percepts, observer, step)
        matches = anchors.match(things) if objects else {}
        for name, look, place in objects:
            found = max(
                (each for each in matches if np.allclose(each.latest.place, place, atol=0.3)),
                key=lambda each: each.looks,
            )
            # One match is best unless another object or thing is just the same.
            twins = [
                other
                for other, same, _ in objects
                if same == look and other != name and not (other and things[other].place)
            ]
            twins += [other for other, each in things.items() if each == look and other != name]
            is_decidable = name and (things[name].place or not twins)
            seen, wrong = seen + 1, wrong + (matches[found].thing not in (None, name))
            decidable, right = (
                decidable + bool(is_decidable),
                right + bool(is_decidable and matches[found].thing == name),
            )
    print(f"right: {right} of {decidable}; wrong: {wrong} of {seen}")
    assert decidable > 1000 and right >= 0.95 * decidable and wrong < 0.01 * seen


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
