"""Descriptions and commands, with no ecology. The robot is at the origin and looks along x, so its left is y."""

import math
import random
from collections import Counter
from dataclasses import replace

import pytest
import words
from lab import SOAK
from peis_components.language import Dialogue, Names, NotUnderstood, Order, Question, Reference, Scene, Thing

RED, BLUE, GREEN = (200, 30, 30), (40, 70, 190), (40, 140, 60)
THINGS = [
    Thing("table", ["table"], (3, 0), (0.8, 1.2, 0.75)),
    Thing("left", ["box"], (3, 1.2), (0.6, 0.5, 0.5), RED),
    Thing("right", ["box"], (3, -1.6), colour=BLUE),
    Thing("near", ["box"], (1.5, 0), (0.15, 0.15, 0.15), RED),
    Thing("plant", ["plant"], (3, -3), colour=GREEN),
    Thing("chair", ["chair"], (6, 0), (0.5, 0.5, 0.9), front=math.pi / 2),
    Thing("bin", ["bin"], (6, 1)),
    Thing("cup", ["cup"], (3.1, 0.2), (0.08, 0.08, 0.1)),
]
ROOMS = {"living": [(-1, -3.5), (5, -3.5), (5, 3), (-1, 3)], "dining_room": [(5, -3.5), (9, -3.5), (9, 3), (5, 3)]}
SCENE = Scene(THINGS, Thing.agent("rosie", 0, 0, 0), Thing.agent("resident", 4.8, 0, math.pi), ROOMS)
NAMES = Names(["rosie"], ["lock-up", "no-entry", "warm.bath", "Night", "night"], ["dock"], ["bath"], ["tall-box"])


def ids(text, scene=SCENE):
    return [each.id for each in Reference(scene).resolve(text)]


def hear(text, asked=None, scene=SCENE):
    return Dialogue(scene, NAMES).hear(text, asked)


MEANINGS = {
    "left": [
        "the box left of the table",
        "the box to the right of the table, from my point of view",
        "the box left of the table as seen from the robot",
        "the big red box",
        "the larger of the two red boxes",
        "the box on the left",
        "the crate that's next to the table",
        "the box, the big one",
    ],
    "right": [
        "the box that is blue",
        "the box between the table and the plant",
        "the box nearest to the plant",
        "the closest box to the pot plant",
        "the box on my left",
        "the third box from the left",
    ],
    "near": [
        "the box in front of the table",
        "the nearest box",
        "the small box",
        "the middle box",
        "the box straight ahead",
    ],
    "bin": [
        "the thing in front of the chair in the dining room",
        "the dining room trash can",
        "the bin in front of the seat",
        "the bin that the chair is facing",
    ],
    "cup": ["the mug on the table", "the thing on top of the table"],
    "table": ["the table with a box on its right"],
    "plant": ["the thing by the wall", "the green thing"],
}


@pytest.mark.parametrize(("meant", "text"), [(meant, text) for meant, texts in MEANINGS.items() for text in texts])
def test_a_description_singles_a_thing_out_however_the_room_is_turned(meant, text):
    def turned(thing):
        front = None if thing.front is None else thing.front + math.pi / 2
        return replace(thing, place=(7 - thing.place[1], thing.place[0]), heading=math.pi / 2, front=front)

    rooms = {name: [(7 - y, x) for x, y in corners] for name, corners in ROOMS.items()}
    assert ids(text) == [meant]
    assert ids(text, Scene(list(map(turned, THINGS)), turned(SCENE.robot), turned(SCENE.speaker), rooms)) == [meant]


def test_where_the_frames_disagree_it_asks_unless_the_sentence_names_one():
    chair = Thing("chair", ["chair"], (3, 0), front=math.pi)
    scene = Scene([chair, Thing("a", ["box"], (3, 1)), Thing("b", ["box"], (3, -1))], SCENE.robot)
    assert ids("the box left of the chair", scene) == ["a", "b"]
    assert ids("the box on the chair's left", scene) == ["b"]
    assert ids("the box left of the chair from the chair's point of view", scene) == ["b"]
    assert ids("the box left of the chair from your perspective", scene) == ["a"]
    assert ids("the box left of the chair", replace(scene, things=[chair, scene.things[2]])) == ["b"]
    with pytest.raises(NotUnderstood, match="where the robot is"):
        ids("the box left of the chair", replace(scene, robot=None))


def test_a_relatum_may_be_one_of_several_and_a_close_race_is_no_answer():
    chairs = [Thing("c", ["chair"], (3, 3)), Thing("d", ["chair"], (3, -3))]
    boxes = [Thing("a", ["box"], (3, 2.4)), Thing("b", ["box"], (3.82, 0))]
    scene = Scene(chairs + boxes, SCENE.robot)
    assert ids("the box by the chair", scene) == ["a"]
    assert ids("the chair with a box next to it", scene) == ["c"]
    assert ids("the box between the chairs", replace(scene, things=[*chairs, boxes[1]])) == ["b"]
    assert set(ids("the nearest box", scene)) == set(ids("the big box", scene)) == {"a", "b"}


@pytest.mark.parametrize(
    ("text", "order"),
    [
        ("Rosie, could you please drive over to the plant?", Order("go", goal=THINGS[4], robot="rosie")),
        ("\ufeffGO TO THE LIVING ROOM\r\n", Order("go", name="living")),
        ("Would you mind moving the cup?", Order("push", THINGS[7])),
        ("I'd like the cup", Order("bring", THINGS[7], SCENE.speaker)),
        ("return to the dock", Order("go", name="dock")),
        ("push the blue box out of the way", Order("push", THINGS[2])),
        ("move the box near the plant", Order("push", THINGS[2])),
        ("move the big box next to the table", Order("push", THINGS[1])),
        ("move the blue box next to the bin", Order("bring", THINGS[2], THINGS[6])),
        ("take the cup to the dining room", Order("bring", THINGS[7], name="dining_room")),
        ("go and fetch me the cup from the living room", Order("bring", THINGS[7], SCENE.speaker)),
        ("move the box to the left of the table", Order("push", THINGS[1])),
        ("move the box that is to the left", Order("push", THINGS[1])),
        ("push the box to the left out of the way", Order("push", THINGS[1])),
        ("turn off the bath light?", Order("darken", name="bath")),
        ("all lights off in the bath", Order("darken", name="bath")),
        ("stop the robot", Order("stop")),
        ("start lock up", Order("start", name="lock-up")),
        ("start the no-entry task", Order("start", name="no-entry")),
        ("stop warm.bath.", Order("stop", name="warm.bath")),
        ("turn the light off in the bath", Order("darken", name="bath")),
    ],
)
def test_commands(text, order):
    assert hear(text) == order


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("don\u2019t go to the plant", "negations"),
        ("go to the box that is not red", "negations"),
        ("go to the plant and move the cup", "more than one command"),
        ("go to the plant. Go to the bin.", "more than one command"),
        ("go to the plant, then the bin", "more than one command"),
        ("go to the plant and the bin", "not in that order"),
        ("go to the plant if it is dry", 'the word "if"'),
        ("turn on the bath light in 5 minutes", 'the word "minutes"'),
        ("go to the wooden chair", 'the word "wooden"'),
        ("go to the chiar", 'Did you mean "chair"'),
        ("go to the box left of the sofa", 'nothing that fits "the sofa"'),
        ("go to the yellow box", "nothing that fits"),
        ("go to the box behind the plant", "nothing that fits"),
        ("go to the box on the table's left", "which way the table faces"),
        ("go to the tall box", "where the tall box is"),
        ("go to the left of the boxes", "not in that order"),
        ("go to the other plant", "not in that order"),
        ("go to the boxes", "not in that order"),
        ("move the cup to the cup", "itself"),
        ("push the big red box to the left", "not in a given direction"),
        ("move the blue box away from the chair", "not in a given direction"),
        ("move the blue box over there", "not in a given direction"),
        ("push the small box ahead", "not in a given direction"),
        ("move the blue box further right", "not in a given direction"),
        ("push the blue box against the table", "which thing or where it should go"),
        ("bath light off?", "no questions"),
        ("turn off all the lights", "one room at a time"),
        ("start night", "more than one way"),
        ("the red box", "no question is open"),
        (" ", "nothing was said"),
        ("go " * 101, "longer than"),
        ("go to the box" + " by the box" * 20, "too many ways"),
        ("go to the box" + " over there" * 25 + " and", "not in that order"),
        ("go to the " + "left " * 50 + "box", "too many words"),
    ],
)
def test_what_is_not_understood_is_refused(text, why):
    with pytest.raises(NotUnderstood, match=why):
        hear(text)


def test_any_jumble_of_known_words_is_read_or_refused():
    chance = random.Random(0)
    jumble = " ".join(text for texts in MEANINGS.values() for text in texts).split()
    texts = [text for texts in MEANINGS.values() for text in texts] + ["the red box", "the thing near the table"] * 5
    outcomes = set()
    for _ in range(300):
        said = chance.choice(texts).split()
        said[chance.randrange(len(said))] = chance.choice(jumble)
        scene = Scene(chance.sample(THINGS, chance.randint(0, 8)), chance.choice([SCENE.robot, None]))
        try:
            outcomes.add(type(hear(" ".join([chance.choice(["go to", "move"]), *said]), scene=scene)))
        except NotUnderstood:
            outcomes.add(None)
    assert outcomes == {Order, Question, None}


def test_an_answer_chooses_among_what_was_asked_about():
    asked = hear("bring the red box to the plant")
    assert str(asked) == "Which do you mean: (1) the big box or (2) the small box?"
    for answer in ("2", "the second one", "the small box", "small", "in front of the table", "the right one, please"):
        assert hear(answer, asked) == Order("bring", THINGS[3], THINGS[4])
    assert hear("never mind", asked) is None
    assert hear("stop", asked) == Order("stop")
    for answer in ("3", "the blue one", "not the big one", "yes"):
        with pytest.raises(NotUnderstood):
            hear(answer, asked)
    with pytest.raises(NotUnderstood, match="moved or gone"):
        hear("2", asked, replace(SCENE, things=THINGS[:3] + THINGS[4:]))
    twice = hear("1", hear("take the red box to the box"))
    assert hear("blue", twice) == Order("bring", THINGS[1], THINGS[2])


@pytest.mark.parametrize("where", ["on", "under", "in"])
def test_what_turns_on_height_is_confirmed_first(where):
    asked = hear(f"go to the cup {where} the table")
    assert str(asked).endswith("Do you mean the cup?")
    assert hear("Yes, please.", asked) == hear("the cup", asked) == Order("go", goal=THINGS[7])
    assert hear("no", asked) is None
    assert hear(f"go to the table with a cup {where} it").candidates == [THINGS[0]]


def test_of_two_that_are_next_to_a_thing_it_does_not_take_the_nearer():
    boxes = [Thing("a", ["box"], (3, 0.35)), Thing("b", ["box"], (3, -0.95))]
    assert ids("the box next to the bin", Scene([Thing("bin", ["bin"], (3, 0)), *boxes], SCENE.robot)) == ["a", "b"]


def test_it_describes_by_the_simplest_means_and_says_when_it_cannot():
    assert [Reference(SCENE).describe(each) for each in THINGS[:4]] == [
        "the table",
        "the big box",
        "the blue box",
        "the small box",
    ]
    twins = [Thing(side, ["box"], (3, y)) for side, y in (("left", 1.2), ("right", -1.2))]
    assert Reference(replace(SCENE, things=[THINGS[0], *twins])).describe(twins[0]) == "the box left of the table"
    assert Reference(Scene(twins)).describe(twins[0]) is None
    asked = hear("go to the box", scene=Scene(twins))
    assert asked.options == ["the box at 3.0, 1.2", "the box at 3.0, -1.2"]
    assert hear(asked.options[1], asked, Scene(twins)).goal is twins[1]


def test_no_model_written_sentence_leads_to_a_wrong_action():
    counts = Counter(result for *_, result in words.written())
    assert counts["wrong"] == 0
    assert counts["right"] >= 95


@pytest.mark.long
def test_an_independent_speaker_is_understood():
    counts = sum(words.spoken(range(0, 500, 1 if SOAK else 10)).values(), Counter())
    assert counts["right"] >= (0.95 if SOAK else 0.9) * counts.total()  # 50 scenes have a standard error of 3%
    assert counts["wrong"] < 0.01 * counts.total()
