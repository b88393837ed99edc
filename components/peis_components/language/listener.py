"""Finds the things that a description fits, after Moratz and Tenbrink.

A word such as "left" has a *frame*. In the intrinsic frame it goes by the relatum's own front. In the relative frame
it goes by the line of sight to the relatum, which is the robot's unless the sentence names another. People seldom say
which they mean, so both count, and if they lead to different things the listener must ask.
"""

import itertools
import math
from collections.abc import Iterable, Iterator

import numpy as np

from peis_components.home.rooms import room_at
from peis_components.language import colours, grades, nouns, regions
from peis_components.language.descriptions import (
    ROBOT,
    SPEAKER,
    Description,
    Grade,
    NothingFits,
    NotUnderstood,
    Relation,
)
from peis_components.language.regions import Array, Layout, bearing, ramp
from peis_components.language.scene import Point, Scene, Thing

FITS = 0.35  # the least measure at which a description is true of a thing
RIVAL = 0.5  # a thing that fits this share as well as the best may be the one that was meant
_RELATA = 30  # things that one relatum may stand for
_OTHER_FRAME = 0.7  # people mostly take front and back from the thing, and left and right from the viewer
_OTHER_ROOM = 0.2
_REACH = {"beside": 0.8, "near": 1.1}  # metres at which the word fits half
_NEAR_REACH, _FAR_REACH = 2.5, 6.0  # the same for a direction from a thing, and from someone
_TURNS = {"front": 0, "front left": 1, "left": 2, "back left": 3, "back": 4}  # eighths of a turn from the front
_TURNS |= {term.replace("left", "right"): -turn for term, turn in _TURNS.items() if "left" in term}
_NOTICED = {"size": 0.1, "height": 0.1, "length": 0.1, "lightness": 0.08, "left": 0.15, "depth": 0.2, "distance": 0.2}


class Listener:
    """`viewer` is the one from whom the relative frame is taken, if a sentence has named one."""

    def __init__(self, scene: Scene, viewer: Thing | None = None) -> None:
        self.scene = scene
        self._named_viewer = viewer
        self._agents = {ROBOT: scene.robot, SPEAKER: scene.speaker}
        self._all = [*scene.things, *filter(None, self._agents.values())]
        self._nouns = [each.nouns if index < len(scene.things) else set() for index, each in enumerate(self._all)]
        self.layout = Layout(self._all)
        plan = {"rooms": [{"name": name, "outline": outline} for name, outline in scene.rooms.items()]}
        self.rooms = {each: room_at(plan, each.place) for each in self._all}
        self._room_names = np.array([room or "" for room in self.rooms.values()], str)
        self._colours: dict[str, Array] = {}
        self._known: dict[Description, Array] = {}

    def candidates(self, readings: Iterable[Description], among: Iterable[Thing] = ()) -> list[Thing]:
        """Return each thing that may be meant in some reading, the likeliest first. If none is, raise why."""
        fits, failures = [], []
        chosen = {each.id for each in among}
        start = np.array([each.id in chosen for each in self._all], float) if chosen else None
        for reading in readings:
            try:
                fits.append(self._fits(reading) if start is None else self._measure(reading, start))
            except NotUnderstood as failure:
                failures.append(failure)
        if not fits:
            raise failures[0]
        return [thing for thing, _ in self._likely(np.max(fits, axis=0))]

    def _likely(self, fits: Array) -> list[tuple[Thing, float]]:
        order = np.argsort(-fits, kind="stable")
        return [(self._all[index], fits[index] / fits.max()) for index in order[: (fits >= RIVAL * fits.max()).sum()]]

    def _fits(self, description: Description) -> Array:
        if description in self._agents:
            agent = self._agent(description)
            return np.array([each is agent for each in self._all], float)
        if description not in self._known:
            self._known[description] = self._measure(description, np.ones(len(self._all)))
        return self._known[description]

    def _measure(self, description: Description, start: Array) -> Array:
        peers = start * nouns.fitting(description.noun, self._nouns)
        fits = peers
        for colour in description.colours:
            fits = fits * self._coloured(colour)
        for room in description.rooms:
            fits = fits * (self._room_names == room)
        for relation in description.relations:
            fits = fits * self._related(relation, fits)
        for grade in sorted(
            description.grades, key=lambda each: (each.rank > 0, each.scale in ("left", "depth", "distance"))
        ):
            if fits.max(initial=0) >= FITS:
                fits = fits * np.max(list(self._graded(grade, fits, peers)), axis=0)
        if fits.max(initial=0) < FITS:
            raise NothingFits(f'I know of nothing that fits "{description.text}"')
        return fits

    def _coloured(self, name: str) -> Array:
        if name not in self._colours:
            self._colours[name] = ramp([colours.fit(name, each.colour) for each in self._all], 0.2, 0.7)
        return self._colours[name]

    def _agent(self, who: Description) -> Thing:
        if not (agent := self._agents[who]):
            raise NotUnderstood(f"I don't know where {'the robot is' if who is ROBOT else 'you are'}")
        return agent

    def _relata(self, description: Description) -> list[tuple[Thing, float]]:
        """In "the box by the chair" there may be two chairs, so long as only one has a box by it."""
        found = self._likely(self._fits(description))
        if len(found) > _RELATA:
            raise NotUnderstood(f'more than {_RELATA} things fit "{description.text}". Say more about it.')
        return found

    def _is_other(self, thing: Thing) -> Array:
        return np.array([each is not thing for each in self._all], float)

    # Relations

    def _related(self, relation: Relation, members: Array) -> Array:
        if not relation.relata:
            if not self.scene.rooms:
                raise NotUnderstood("I don't know where the walls are")
            outlines = {thing: self.scene.rooms[room] for thing, room in self.rooms.items() if room}
            return np.array(
                [each in outlines and regions.in_room(relation.term, each, outlines[each]) for each in self._all], float
            )
        relata = [self._relata(each) for each in relation.relata]
        found = [np.zeros(len(self._all))]
        if relation.term == "between":
            pairs = [(a, b, fit * other) for (a, fit), (b, other) in itertools.product(*relata) if a is not b]
            found += [fit * self.layout.between(a, b) for a, b, fit in pairs]
        elif relation.is_inverse:
            others = self._fits(relation.relata[0])
            for index in np.flatnonzero(members):
                found[0][index] = (self._region(relation, self._all[index]) * others).max()
        else:
            found += [fit * self._region(relation, relatum) for relatum, fit in relata[0]]
        return np.asarray(np.max(found, axis=0))

    def _region(self, relation: Relation, relatum: Thing) -> Array:
        layout, term, room = self.layout, relation.term, self.rooms[relatum]
        if term == "far":
            return ramp(layout.gaps(relatum), 1, 2.5)
        if term in _REACH:
            fits = layout.near(relatum, _REACH[term])
        elif term in ("on", "under"):
            fits = layout.upon(relatum) * (term == "on" or layout.sizes[:, 2] < relatum.size[2])
        elif term == "facing":
            turns = [
                math.pi if each.front is None else each.front - bearing(each.place, relatum.place) for each in self._all
            ]
            fits = ramp(np.cos(turns), 0.5, 0.9)
        else:
            reach = _FAR_REACH if term == "opposite" or relatum in self._agents.values() else _NEAR_REACH
            ways = self._ways(relation, relatum)
            fits = np.max(
                [share * layout.towards(relatum, way, reach, relation.is_exact) for way, share in ways], axis=0
            )
        is_apart = (self._room_names != room) & (self._room_names != "") & bool(room)
        return np.asarray(fits * self._is_other(relatum) * np.where(is_apart, _OTHER_ROOM, 1))

    def _ways(self, relation: Relation, relatum: Thing) -> Iterator[tuple[float, float]]:
        """Yield the direction that a term has in each frame, and how readily people take that frame."""
        term = {"opposite": "front", "beyond": "back"}.get(relation.term, relation.term)
        turn = _TURNS[term] * math.pi / 4
        is_own = (
            relation.is_intrinsic
            or relatum is (self._named_viewer or self.scene.robot)
            or relatum is self.scene.speaker
        )
        if is_own:
            if relatum.front is None:
                raise NotUnderstood(f"I don't know which way {_called(relatum)} faces")
            yield relatum.front + turn, 1
            return
        is_lateral = term in ("left", "right")
        has_own = relatum.front is not None and not self._named_viewer and relation.term != "beyond"
        if has_own and relatum.front is not None:
            yield relatum.front + (turn if relatum.nouns & nouns.OCCUPIED else -turn), _OTHER_FRAME if is_lateral else 1
        if self.scene.robot or is_lateral or not has_own:
            # Its front is then the side towards the viewer, and its left the viewer's left.
            yield (
                _sight(self._viewer(), relatum.place) + math.pi - turn,
                _OTHER_FRAME if has_own and not is_lateral else 1,
            )

    def _viewer(self) -> Thing:
        return self._named_viewer or self._agent(ROBOT)

    # Grades

    def _graded(self, grade: Grade, members: Array, peers: Array) -> Iterator[Array]:
        """Yield the measures in each way of taking a grade."""
        if grade.scale == "middle":
            yield grades.middle(self.layout.places, members, _NOTICED["left"])
            return
        noticed = _NOTICED[grade.scale]
        for values, weights in self._scales(grade, members):
            group = members * weights
            if not group.any():
                yield group
            elif grade.rank:
                yield weights * grades.ranked(grade.sign * values, group, grade.rank, noticed)
            else:
                yield weights * grades.graded(grade.sign * values, group, peers, noticed)

    def _scales(self, grade: Grade, members: Array) -> Iterator[tuple[Array, Array]]:
        layout, everything = self.layout, np.ones(len(self._all))
        if grade.scale == "distance":
            relata = self._relata(grade.relatum) if grade.relatum else [(self._viewer(), 1)]
            for relatum, fit in relata:
                yield (layout.distances(relatum.place) + layout.gaps(relatum)) / 2, fit * self._is_other(relatum)
        elif grade.scale in ("left", "depth"):
            yield from self._across(grade, layout.places[members >= members.max() / 2])
        elif grade.scale == "lightness":
            yield (
                np.array([np.dot(each.colour or (128,) * 3, (0.3, 0.59, 0.11)) / 255 for each in self._all]),
                everything,
            )
        else:
            sizes = np.log(layout.sizes)
            yield (
                {"size": sizes.mean(axis=1), "height": sizes[:, 2], "length": sizes[:, :2].max(axis=1)}[grade.scale],
                everything,
            )

    def _across(self, grade: Grade, group: Array) -> Iterator[tuple[Array, Array]]:
        """One who stands outside a group may be taken to look at it, or to look straight ahead."""
        layout, viewer, centre = self.layout, self._viewer(), group.mean(axis=0)
        away, sight = math.dist(centre, viewer.place), bearing(viewer.place, centre)
        scales = []
        if len(group) > 1 and away > np.hypot(*(group - centre).T).max():
            ahead, left = layout.along(viewer.place, sight), layout.along(viewer.place, sight + math.pi / 2)
            scales.append(away * np.arctan2(left, ahead) if grade.scale == "left" else ahead)
        if viewer.front is not None:
            scales.append(layout.along(viewer.place, viewer.front + (math.pi / 2 if grade.scale == "left" else 0)))
        if not scales:
            raise NotUnderstood(f"I don't know which way {_called(viewer)} faces")
        is_alone = len(group) == 1 and grade == Grade("left", grade.sign)  # so it must not be on the other side
        for values in scales:
            yield values, ramp(grade.sign * values, -0.5, 0) if is_alone else np.ones(len(values))


def _sight(viewer: Thing, place: Point) -> float:
    """Some people look at a relatum, and some keep to the axes of a viewer who has it in sight. This lies between."""
    direct = bearing(viewer.place, place)
    aside = 0 if viewer.front is None else viewer.front - direct
    return direct + 0.5 * math.sin(aside) * max(0, math.cos(aside))


def _called(thing: Thing) -> str:
    return thing.name or f"the {nouns.words(thing.kinds[0]) if thing.kinds else 'thing'}"
