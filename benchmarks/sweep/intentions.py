"""What a simulated person means to do, by their walk and by their hand."""

import itertools

import hands
import numpy as np
from peis_components.people.intentions import Frame, HandModel, HandWatcher, Walk

from sweep import case


def corridor(rooms):
    """Return offices of 4 by 4 m along one hall, and their doorways."""
    offices = {f"office {n}": [(4 * n, 2), (4 * n + 4, 6)] for n in range(rooms)}
    return offices | {"hall": [(0, 0), (4 * rooms, 2)]}, [(4 * n + 2, 2) for n in range(rooms)]


def pace(walk, readings):
    """Walk up and down the hall at 1 m/s, and ask after each reading."""
    headings = []
    for time in np.arange(readings) / 5:
        walk.add(time, (0.5 + abs(time % 6 - 3), 1))
        if heading := walk.heading():
            heading.approached(2)
            headings.append(heading.destination)
    assert any(headings) or readings < 10


@case("`Walk`, in a flat of five rooms", "Python", 200, "readings")
def walk(size, meter):
    with meter:
        pace(Walk(*corridor(4)), size)


@case("`Walk`, of 100 readings", "Python", 9, "rooms")
def rooms(size, meter):
    plan, doorways = corridor(size)
    with meter:
        pace(Walk(plan, doorways), 100)
    with meter("`Walk`, with no doorways given", "Python"):
        pace(Walk(plan), 100)


def watch(frames, meter):
    watcher = HandWatcher(HandModel().fit(hands.examples(0)))
    with meter:
        actions = {answer.action for answer in map(watcher.add, frames) if answer}
    assert "reach" in actions or len(frames) < 100


@case("`HandWatcher`", "Python", 500, "frames")
def hand(size, meter):
    random = np.random.default_rng(0)
    frames = hands.filmed(hands.story(random, size // 50 + 1), random)[0]
    assert len(frames) >= size
    watch(frames[:size], meter)


@case("`HandWatcher`, of two reaches", "Python", 9, "more things")
def things(size, meter):
    random = np.random.default_rng(0)
    frames = hands.filmed(hands.story(random, 2), random)[0]
    others = {f"other {n}": (*(frames[0].body + random.uniform(1, 2, 2)), 0.03) for n in range(size)}
    watch([Frame(each.time, each.hand, each.body, each.things | others) for each in frames], meter)


@case("`HandModel`, learning", "Python", 48, "examples")
def learning(size, meter):
    examples = list(itertools.islice(itertools.cycle(hands.examples(0)), size))
    with meter:
        assert set(HandModel().fit(examples).actions) == {each.action for each in examples}
