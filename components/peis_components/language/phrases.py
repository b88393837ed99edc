"""The grammar of descriptions. It yields every reading, since only the scene can tell which was meant.

Each rule takes a position in the sentence, and yields what it has read with the position after that.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TypeVar

from peis_components.language import colours, nouns
from peis_components.language.descriptions import ROBOT, SPEAKER, Description, Grade, NotUnderstood, Relation
from peis_components.language.scene import Scene

T = TypeVar("T")
Readings = Iterator[tuple[T, int]]

_ADJECTIVES_AT_MOST = 6
_READINGS = 1000  # of all the phrases in a sentence

ARTICLE = "(the|that|this|a|an|my|our|whichever) "
_PLURAL_ARTICLE = "((the|those|these|both|all the) )?((two|three|four|five|2|3|4|5) )?"
_THAT_IS = "((that |which )?(is|'s|stands|sits|lies) )?((standing|sitting|lying|located|placed|parked) )?"
_HEDGE = "((just|directly|immediately|straight|slightly|a bit|a little|somewhere|over|off) )?"
_YOU = "(you|yourself|the robot|where you are( standing)?) "
_ME = "(me|myself|here|where i am( standing)?) "
_HAND = "( hand)?( side)?"

_ORDINALS = {"(first|1st) ": 1, "(second|2nd) ": 2, "(third|3rd) ": 3, "(fourth|4th) ": 4, "(fifth|5th) ": 5}
_ADJECTIVES = {
    "(big|large|huge) ": Grade("size"),
    "(small|little|tiny) ": Grade("size", -1),
    "(tall|high) ": Grade("height"),
    "(short|low|flat) ": Grade("height", -1),
    "(long|wide) ": Grade("length"),
    "narrow ": Grade("length", -1),
    "(light|pale) ": Grade("lightness"),
    "dark ": Grade("lightness", -1),
    "left( hand)? ": Grade("left"),
    "right( hand)? ": Grade("left", -1),
    "(back|rear) ": Grade("depth"),
    "front ": Grade("depth", -1),
    "(far|distant) ": Grade("distance"),
    "(near|nearby) ": Grade("distance", -1),
    "(middle|central|centre|center) ": Grade("middle", rank=1),
}
_FARTHEST, _NEAREST = "(f[au]rthe(st|r)|most distant)( away)? ", "(nearest|closest|nearer|closer) "
_SUPERLATIVES = {
    "(biggest|largest|bigger|larger) ": Grade("size"),
    "(smallest|tiniest|smaller) ": Grade("size", -1),
    "(tallest|highest|taller|higher) ": Grade("height"),
    "(shortest|lowest|flattest|shorter|lower|flatter) ": Grade("height", -1),
    "(longest|widest|longer|wider) ": Grade("length"),
    "(narrowest|narrower) ": Grade("length", -1),
    "(palest|paler) ": Grade("lightness"),
    "(darkest|darker) ": Grade("lightness", -1),
    "(leftmost|left most|far left) ": Grade("left"),
    "(rightmost|right most|far right) ": Grade("left", -1),
    "(rearmost|backmost) ": Grade("depth"),
    "(frontmost|foremost) ": Grade("depth", -1),
    _FARTHEST: Grade("distance"),
    _NEAREST: Grade("distance", -1),
}
_ENDS = {
    f"(on|to|at) the left{_HAND} ": Grade("left"),
    f"(on|to|at) the right{_HAND} ": Grade("left", -1),
    "((on|to|at) the (far|very) left|f[au]rthe(st|r) ((to|on) (the|your) )?left) ": Grade("left", 1, 1),
    "((on|to|at) the (far|very) right|f[au]rthe(st|r) ((to|on) (the|your) )?right) ": Grade("left", -1, 1),
    "(at|in) the (back|rear) ": Grade("depth"),
    "(at|in) the front ": Grade("depth", -1),
    "(at the very|f[au]rthe(st|r)( at the| to the)?) back ": Grade("depth", 1, 1),
    "far away ": Grade("distance"),
    "in the (middle|centre|center) ": Grade("middle", rank=1),
}
_COUNTED_FROM = {"from (the|your) left ": Grade("left"), "from (the|your) right ": Grade("left", -1)}
_DISTANCES = {f"{_NEAREST}(to )?": Grade("distance", -1), f"{_FARTHEST}(from )?": Grade("distance")}
_SIDES = {
    f"{side}{_HAND} ": side for side in ("left", "right", "front left", "front right", "back left", "back right")
} | {"front( side)? ": "front", "(back|rear)( side)? ": "back"}
NEXT_TO = "(right )?(next to|beside|by|at|alongside|adjacent to|against) "
NEAR = "(near( to)?|close (to|by)|nearby) "
_PREPOSITIONS = {
    "(right )?(in front of|ahead of) ": "front",
    "(right )?(behind|in back of) ": "back",
    "(beyond|past|on the (far|other) side of) ": "beyond",
    "(opposite( to)?|across from) ": "opposite",
    **{
        f"{depth} and {_HEDGE}((to|on) the )?{side} of ": f"{term} {side}"
        for depth, term in (("in front( of)?", "front"), ("behind", "back"))
        for side in ("left", "right")
    },
    NEXT_TO: "beside",
    NEAR: "near",
    "(far|far away|away) from ": "far",
    "(on( top of)?|in|inside( of)?) ": "on",
    "(under|underneath|beneath|below) ": "under",
    "facing ": "facing",
}
_WHEREABOUTS = {
    "(in front|ahead) ": Relation("front", (ROBOT,)),
    "in (the|a) corner( of the room)? ": Relation("corner"),
    "(by|at|against|near|next to|along) (the|a) wall ": Relation("wall"),
    "in the (middle|centre|center) of the room ": Relation("centre"),
}
_BETWEEN = "(right |halfway |midway )?(in )?between "
_HAVING = "(with|(that|which) has) "
_YONDER = "there "
_FACES = "(is facing|faces) "
_SUCH = "(colou?red )?"

PATTERNS = [  # all the words that it knows are in these
    *(ARTICLE, _PLURAL_ARTICLE, _THAT_IS, _HEDGE, _YOU, _ME, _BETWEEN, _HAVING, _YONDER, _FACES, *colours.NAMES),
    *(*_ORDINALS, *_ADJECTIVES, *_SUPERLATIVES, *_ENDS, *_COUNTED_FROM, *_SIDES, *_PREPOSITIONS, *_WHEREABOUTS),
    "colored coloured it its your and of other farthest furthest farther further",
]


class Phrases:
    """The descriptions in one sentence, which has been through `nouns.words`."""

    def __init__(self, sentence: str, scene: Scene) -> None:
        self.text = f"{sentence} "
        self.nouns = scene.vocabulary
        self.rooms = {
            f"{nouns.words(name).removesuffix(' room')}{tail}": name for name in scene.rooms for tail in ("", " room")
        }
        self.rooms |= {nouns.words(name): name for name in scene.rooms}
        self._robot = {nouns.words(scene.robot.name): ROBOT} if scene.robot and scene.robot.name else {}
        self._readings = 0
        self._read: dict[int, list[tuple[Description, int]]] = {}

    # Words

    def after(self, pattern: str, at: int) -> Iterator[int]:
        if found := re.compile(pattern).match(self.text, at):
            yield found.end()

    def perhaps(self, pattern: str, at: int) -> set[int]:
        return {at, *self.after(pattern, at)}

    def among(self, patterns: Mapping[str, T], at: int) -> Readings[T]:
        return ((meaning, end) for pattern, meaning in patterns.items() for end in self.after(pattern, at))

    def named(self, names: Mapping[str, T], at: int) -> Readings[T]:
        """Names are the user's text, and so no patterns."""
        for start in self.perhaps(ARTICLE, at):
            yield from self._spelt(names, start)

    def _spelt(self, names: Mapping[str, T], at: int) -> Readings[T]:
        for end in (index + 1 for index in range(at, len(self.text)) if self.text[index] == " "):
            if (name := self.text[at : end - 1]) in names:
                yield names[name], end

    # Descriptions

    def things(self, at: int) -> Iterable[tuple[Description, int]]:
        """Return the descriptions of one thing that start here."""
        return [(each, end) for each, end in self._descriptions(at) if not each.is_plural]

    def relata(self, at: int) -> Readings[Description]:
        yield from self.among({_YOU: ROBOT, _ME: SPEAKER}, at)
        yield from self.named(self._robot, at)
        for start in self.perhaps("the other ", at):  # no thing is its own relatum anyway
            yield from self._descriptions(start)

    def owners(self, at: int) -> Readings[Description]:
        yield from self.among({"your ": ROBOT, "my ": SPEAKER}, at)
        for owner, middle in self.relata(at):
            yield from ((owner, end) for end in self.after("'s ", middle))

    def _descriptions(self, at: int) -> list[tuple[Description, int]]:
        if at not in self._read:
            found: dict[tuple[Description, int], None] = {}
            starts = self.perhaps(ARTICLE, at) | self.perhaps(_PLURAL_ARTICLE, at)
            for head, middle in (each for start in sorted(starts) for each in self._heads(Description(""), start)):
                for whole, end in self._tails(head, middle):
                    if whole.is_plural or not re.search(
                        r"^(the )?(two|three|four|five|\d|both|all|those|these) ", self.text[at:]
                    ):
                        found[replace(whole, text=self.text[at : end - 1]), end] = None
                    self._readings += 1
                    if self._readings > _READINGS:
                        raise NotUnderstood("that can be read in too many ways. Say it more simply.")
            self._read[at] = list(found)
        return self._read[at]

    def _heads(self, so_far: Description, at: int) -> Readings[Description]:
        """Read adjectives and a noun."""
        if len(so_far.grades) + len(so_far.colours) + len(so_far.rooms) > _ADJECTIVES_AT_MOST:
            raise NotUnderstood("there are too many words before a noun. Say it more simply.")
        for (noun, is_plural), end in self._spelt(self.nouns, at):
            yield replace(so_far, noun=noun, is_plural=is_plural), end
        for colour, middle in self._spelt(colours.NAMES, at):
            for end in self.after(_SUCH, middle):
                yield from self._heads(replace(so_far, colours=(*so_far.colours, colour)), end)
        for room, end in self._spelt(self.rooms, at):
            yield from self._heads(replace(so_far, rooms=(*so_far.rooms, room)), end)
        for grade, end in self.among(_ADJECTIVES, at):
            yield from self._heads(_graded(so_far, grade), end)
        for rank, middle in [(1, at), *self.among(_ORDINALS, at)]:
            for grade, end in self.among(_SUPERLATIVES, middle):
                yield from self._heads(_graded(so_far, replace(grade, rank=rank)), end)
            if middle > at:
                yield from self._counted(so_far, rank, middle)
        if so_far.grades or so_far.colours:
            yield from self._one_of(so_far, at)

    def _counted(self, so_far: Description, rank: int, at: int) -> Readings[Description]:
        """Read the rest of "the second box from the left"."""
        for head, middle in [(replace(so_far, noun="one"), at), *self._heads(so_far, at)]:
            for grade, end in self.among(_COUNTED_FROM, middle):
                yield _graded(head, replace(grade, rank=rank)), end

    def _one_of(self, so_far: Description, at: int) -> Readings[Description]:
        """Read the rest of "the bigger of the two boxes"."""
        for middle in self.after("(one )?of ", at):
            # "To the left of the boxes" is a place beside them all.
            if self.text.startswith("one ", at) or any(each.rank for each in so_far.grades):
                for group, end in self._descriptions(middle):
                    if group.is_plural:
                        both = {"colours": so_far.colours + group.colours, "rooms": so_far.rooms + group.rooms}
                        yield replace(group, grades=so_far.grades + group.grades, is_plural=False, **both), end  # type: ignore[arg-type]

    def _tails(self, so_far: Description, at: int, is_first: bool = True) -> Readings[Description]:
        """Read what follows the noun."""
        yield so_far, at
        for joined in {at} if is_first else self.perhaps("and ", at):
            for start in self.perhaps(_THAT_IS + _HEDGE, joined):
                for longer, end in self._tail(so_far, start):
                    yield from self._tails(longer, end, is_first=False)

    def _tail(self, so_far: Description, at: int) -> Readings[Description]:
        is_exact = self.text.endswith((" directly ", " straight "), 0, at)
        for relation, end in self._relations(at):
            yield replace(so_far, relations=(*so_far.relations, replace(relation, is_exact=is_exact))), end
        for middle in self.after("in ", at):
            yield from (
                (replace(so_far, rooms=(*so_far.rooms, room)), end) for room, end in self.named(self.rooms, middle)
            )
        yield from ((so_far, end) for end in self.after(_YONDER, at))
        for start in self.after("the ", at):  # "the box, the red one"
            for head, end in self._heads(so_far, start):
                if head.noun == "one" and not head.is_plural:
                    yield replace(head, noun=so_far.noun, is_plural=so_far.is_plural), end
        for colour, end in self._spelt(colours.NAMES, at) if self.text.endswith((" is ", " 's "), 0, at) else ():
            yield replace(so_far, colours=(*so_far.colours, colour)), end
        for grade, end in self.among(_ENDS, at):
            yield _graded(so_far, grade), end
        for rank, start in [(1, at), *self.among(_ORDINALS, at)]:
            for grade, middle in self.among(_DISTANCES, start):
                if not self.text.endswith((" to ", " from "), 0, middle):
                    yield _graded(so_far, replace(grade, rank=rank)), middle
                for relatum, end in self.relata(middle):
                    yield _graded(so_far, replace(grade, rank=rank, relatum=relatum)), end
        for grade in (each for each in so_far.grades if each.scale == "distance" and not each.relatum):
            for middle in self.after("(away )?from " if grade.sign > 0 else "to ", at):  # "the nearest box to the door"
                for relatum, end in self.relata(middle):
                    grades = (replace(each, relatum=relatum) if each is grade else each for each in so_far.grades)
                    yield replace(so_far, grades=tuple(grades)), end

    # Relations

    def _relations(self, at: int) -> Readings[Relation]:
        yield from self.among(_WHEREABOUTS, at)
        for term, middle in self._prepositions(at):
            yield from ((Relation(term, (relatum,)), end) for relatum, end in self.relata(middle))
        for start in self.after("(to|on|at) ", at):
            for owner, middle in self.owners(start):
                for side, end in (each for own in self.perhaps("own ", middle) for each in self.among(_SIDES, own)):
                    yield Relation(side, (owner,), is_intrinsic=True), end
        for start in self.after(_BETWEEN, at):
            for first, middle in self.relata(start):
                if first.is_plural:
                    yield Relation("between", (first, first)), middle
                for second, end in (each for joined in self.after("and ", middle) for each in self.relata(joined)):
                    yield Relation("between", (first, second)), end
        for other, middle in (each for start in self.perhaps("(that|which) ", at) for each in self.things(start)):
            yield from ((Relation("facing", (other,), is_inverse=True), end) for end in self.after(_FACES, middle))
        for start in self.after(_HAVING, at):
            for other, middle in self._descriptions(start):
                yield from ((Relation(term, (other,), is_inverse=True), end) for term, end in self._by_it(middle))

    def _prepositions(self, at: int) -> Readings[str]:
        yield from self.among(_PREPOSITIONS, at)
        for start in self.perhaps("(to|on|at) the ", at):
            for side, middle in self.among(_SIDES, start):
                yield from ((side, end) for end in self.after("(of|from) ", middle))

    def _by_it(self, at: int) -> Readings[str]:
        for term, middle in self._prepositions(at):
            yield from ((term, end) for end in self.after("it ", middle))
        for middle in self.after("(to|on) its ", at):
            yield from self.among(_SIDES, middle)


def _graded(description: Description, grade: Grade) -> Description:
    return replace(description, grades=(*description.grades, grade))
