"""From words to a thing, and from a thing to words."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from peis_components.language import colours, nouns
from peis_components.language.descriptions import Description, NotUnderstood
from peis_components.language.listener import Listener
from peis_components.language.scene import Scene, Thing
from peis_components.language.sentences import Names, Sentence

_LANDMARKS = 3  # the nearest things, by which another may be described
_SIZES = ("big", "small", "tall")
_RANKS = ("nearest", "farthest", "leftmost", "rightmost", "middle", "biggest", "smallest", "second nearest")
_TERMS = ("next to", "left of", "right of", "in front of", "behind", "nearest to")


class Reference:
    """Finds what a description refers to in a scene, and describes a thing so that it is singled out."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._listener = Listener(scene)

    def resolve(self, text: str, among: Sequence[Thing] = ()) -> list[Thing]:
        """Return the one thing that a description fits or, if it may mean several, all those, the likeliest first.

        It raises `NotUnderstood` if the text cannot be read, or if nothing fits. `among` narrows the choice.
        """
        sentence = Sentence(text, self.scene, Names())
        if not (readings := sentence.descriptions()):
            raise sentence.fault()
        return self.candidates([(each.goal, each.viewer) for each in readings if each.goal], among)

    def candidates(
        self, readings: Iterable[tuple[Description, Description | None]], among: Sequence[Thing] = ()
    ) -> list[Thing]:
        """Return what some descriptions may mean, each as it is seen by a viewer."""
        by_viewer: dict[Description | None, list[Description]] = {}
        for description, viewer in readings:
            by_viewer.setdefault(viewer, []).append(description)
        found, failures = [], []
        for viewer, descriptions in by_viewer.items():
            try:
                for listener in self._listeners(viewer):
                    found += listener.candidates(descriptions, among)
            except NotUnderstood as failure:
                failures.append(failure)
        if not found:
            raise failures[0]
        return list(dict.fromkeys(found))

    def room_of(self, thing: Thing) -> str | None:
        return self._listener.rooms.get(thing)

    def _listeners(self, viewer: Description | None) -> list[Listener]:
        if not viewer:
            return [self._listener]
        viewers = self._listener.candidates([viewer])
        if len(viewers) > 1:
            raise NotUnderstood(f'more than one thing fits "{viewer.text}", so I can\'t tell how it looks from there')
        return [Listener(self.scene, *viewers)]

    def describe(self, thing: Thing) -> str | None:
        """Return a short description that fits this thing alone, or None if it finds none."""
        return self._first(thing, itertools.chain(self._plain(thing), self._spatial(thing)))

    def _first(self, thing: Thing, texts: Iterable[str]) -> str | None:
        for text in texts:
            try:
                if self.resolve(text) == [thing]:
                    return text
            except NotUnderstood:
                continue
        return None

    def _heads(self, thing: Thing) -> list[str]:
        noun, colour = nouns.words(thing.kinds[0]) if thing.kinds else "thing", colours.name_of(thing.colour)
        return [noun, f"{colour} {noun}"] if colour else [noun]

    def _plain(self, thing: Thing) -> Iterator[str]:
        """Speakers try the class first, then what a thing looks like, and only then where it is."""
        heads = self._heads(thing)
        if thing.name:
            yield f"the {nouns.words(thing.name)}"
        yield from (f"the {head}" for head in heads)
        yield from (f"the {size} {head}" for head in heads for size in _SIZES)

    def _spatial(self, thing: Thing) -> Iterator[str]:
        heads, things = self._heads(thing), self.scene.things
        if room := self.room_of(thing):
            yield from (f"the {head} in the {nouns.words(room)}" for head in heads)
        nearest = [things[index] for index in np.argsort(self._listener.layout.gaps(thing)[: len(things)])[:10]]
        named = (self._first(each, self._plain(each)) for each in nearest if each is not thing)
        landmarks = list(itertools.islice(filter(None, named), _LANDMARKS))
        for head in heads:
            yield from (f"the {head} {term} {landmark}" for landmark in landmarks for term in _TERMS[:-1])
            yield from (f"the {head} between {a} and {b}" for a, b in itertools.combinations(landmarks, 2))
            yield from (f"the {rank} {head}" for rank in _RANKS)
            yield from (f"the {head} {_TERMS[-1]} {landmark}" for landmark in landmarks)
            yield from (
                f"the {nth} {head} from the {side}" for nth in ("second", "third") for side in ("left", "right")
            )
