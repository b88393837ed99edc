"""Simulated people who walk through random flats, for scoring `Walk`."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from peis_components.people.intentions import Walk
from scipy.ndimage import gaussian_filter1d

_TICK = 0.02


def flat(random):
    """A hall with two rooms on each side. Return the rooms, and each one's doorway to the hall."""
    length, width = random.uniform(7, 11), random.uniform(1.3, 3)
    rooms, doorways = {"hall": [(0, 0), (length, width)]}, {}
    for names, wall, outward in ((("kitchen", "living"), 0, -1), (("bath", "bedroom"), width, 1)):
        edges = 0, length * random.uniform(0.3, 0.7), length
        for name, (left, right) in zip(names, itertools.pairwise(edges), strict=True):
            rooms[name] = [(left, wall), (right, wall + outward * random.uniform(3, 5))]
            doorways[name] = random.uniform(left + 0.6, right - 0.6), wall
    return rooms, doorways


def inside(room, random):
    return random.uniform(np.min(room, axis=0) + 0.5, np.max(room, axis=0) - 0.5)


def route(rooms, doorways, start, end, random):
    """They cross a doorway squarely and off its middle, and may go round furniture that nobody was told of."""
    points = [inside(rooms[start], random)]
    for name, sense in ((start, 1), (end, -1)) if start != end else ():
        if name != "hall":
            across = np.array([0, 0.35 * sense * (1 if doorways[name][1] == 0 else -1)])
            door = np.add(doorways[name], [random.uniform(-0.2, 0.2), 0])
            points += [door - across, door + across]
    points.append(inside(rooms[end], random))
    if random.random() < 0.5:
        detour = (points[0] + points[1]) / 2 + random.normal(0, 0.5, 2)
        points.insert(1, np.clip(detour, np.min(rooms[start], axis=0) + 0.3, np.max(rooms[start], axis=0) - 0.3))
    return np.array(points)


def walked(points, random):
    """Return times and true places: standing for 3 s, walking with rounded corners and a sway, and standing again."""
    metres = np.r_[0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()]
    speed = random.uniform(0.6, 1.5)
    times = np.arange(0, metres[-1] / speed + 6, _TICK)
    places = np.column_stack([np.interp((times - 3) * speed, metres, each) for each in points.T])
    sway = 0.03 * np.sin(6 * times + random.uniform(0, 6))
    return times, gaussian_filter1d(places, 0.25 / _TICK, axis=0) + sway[:, None]


class Outcome(NamedTuple):
    lead: float | None  # seconds by which the last room was announced; None if the walk stayed in its room
    is_false: bool  # a room was announced that they never entered


def announcing(rooms, doorways):
    walk = Walk(rooms, doorways)

    def announce(time, place):
        walk.add(time, place)
        heading = walk.heading()
        return heading.approached(2) if heading else ()

    return announce


def unaware_of_doorways(rooms, doorways):
    return announcing(rooms, ())


def by_nearness(rooms, doorways):
    """The baseline: a sensor at each doorway announces both its rooms when someone is within 1.5 m."""
    names = [name for name in rooms if name != "hall"]
    return lambda time, place: [
        room
        for name, door in zip(names, doorways, strict=True)
        if math.dist(place, door) < 1.5
        for room in (name, "hall")
    ]


def trial(seed, method=announcing, rate=5, noise=0.05):
    random = np.random.default_rng(seed)
    rooms, doorways = flat(random)
    start, end = random.choice(list(rooms), 2, replace=False).tolist()
    end = start if seed % 3 == 0 else end
    times, places = walked(route(rooms, doorways, start, end, random), random)
    is_there = ((places >= np.min(rooms[end], axis=0)) & (places <= np.max(rooms[end], axis=0))).all(axis=1)
    announce, announced = method(rooms, list(doorways.values())), {}
    moments = random.uniform(0.5, 1.5, int(times[-1] * rate)).cumsum() / rate
    for time in moments[random.random(len(moments)) > 0.1]:
        for room in announce(time, random.normal([np.interp(time, times, each) for each in places.T], noise)):
            announced.setdefault(room, time)
    passed = {start} if start == end else {start, "hall", end}
    lead = times[is_there.argmax()] - announced.get(end, np.inf)
    return Outcome(None if start == end else lead, bool(announced.keys() - passed))


def score(seeds, **conditions):
    """Return the share of arrivals that were announced, their median lead, and the share of walks with a false room."""
    outcomes = [trial(seed, **conditions) for seed in seeds]
    leads = np.array([each.lead for each in outcomes if each.lead is not None])
    return np.mean(leads > 0), np.median(leads[leads > 0]), np.mean([each.is_false for each in outcomes])
