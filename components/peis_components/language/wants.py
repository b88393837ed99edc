"""What an order to a robot asks of the configurator."""

import math

import numpy as np

from peis_components.home.rooms import gap, point_in
from peis_components.language.dialogue import Dialogue, Order
from peis_components.language.regions import Layout
from peis_components.language.scene import Scene, Thing

_ACTS = {  # the type, and what a robot then does
    "go": ("Going", "goes"),
    "push": ("Pushing", "moves"),
    "bring": ("Bringing", "brings"),
    "open": ("Opening", "opens"),
    "close": ("Closing", "closes"),
    "lift": ("Lifting", "lifts"),
}
_ROOMY = 0.3  # metres from other things and from walls, at which a robot can stand


def want_of(order: Order, scene: Scene, stand_off: float) -> dict[str, str]:
    """A thing with no name goes by its place: an anchor's number would mean another thing after a restart."""
    want = {"type": _ACTS[order.verb][0]}
    if order.thing:
        want["thing"] = order.thing.name or "{:.2f} {:.2f}".format(*order.thing.place)
    if order.name:
        want["to"] = order.name
    elif order.goal:
        want["to"] = "{:.2f} {:.2f}".format(*beside(order.goal, scene, stand_off))
    return want


def in_words(order: Order, dialogue: Dialogue, doer: str) -> str:
    parts = [doer, _ACTS[order.verb][1]]
    if order.thing:
        parts.append(dialogue.called(order.thing))
    if order.goal or order.name:
        parts += ["to", dialogue.called(order.goal) if order.goal else order.name]
    if order.verb == "push":
        parts.append("aside")
    return " ".join(parts)


def beside(thing: Thing, scene: Scene, stand_off: float) -> tuple[float, float]:
    """Return a place that far from a thing's outline: in its room, clear of the others, and on the robot's side."""
    room = next((outline for outline in scene.rooms.values() if gap(list(outline), *thing.place) == 0), None)
    turns = np.linspace(0, math.tau, 24, endpoint=False)
    ways = np.column_stack([np.cos(turns), np.sin(turns)])
    half = np.divide(thing.size[:2], 2)
    own = np.clip(ways * math.hypot(*half), -half, half) + stand_off * ways
    cos, sin = math.cos(thing.heading), math.sin(thing.heading)
    places = own @ [[cos, sin], [-sin, cos]] + thing.place
    others = Layout([each for each in scene.things if each is not thing])
    start = scene.robot.place if scene.robot else point_in(list(room)) if room else thing.place

    def demerit(place: np.ndarray) -> tuple[bool, float, float]:
        is_outside = bool(room) and any(gap(list(room or ()), *near) > 0 for near in place + _ROOMY * ways[::6])
        free = others.gaps(Thing("", (), place.tolist(), (0.01, 0.01, 0.01))).min(initial=_ROOMY)
        return is_outside, -free, math.dist(place, start)

    x, y = min(places, key=demerit)
    return x, y
