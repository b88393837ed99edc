"""The grammar of commands. Every word of a sentence must be accounted for, or the whole is refused."""

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from peis_components.language import nouns, phrases
from peis_components.language.descriptions import ROBOT, SPEAKER, Description, NotUnderstood
from peis_components.language.phrases import Phrases, Readings
from peis_components.language.scene import Scene

Verb = Literal["go", "push", "bring", "open", "close", "lift", "start", "stop", "light", "darken"]

LONGEST = 300  # characters

_OPENING = (
    "((please|kindly|now|just|ok|okay|hey|hi|hello|robot|(can|could|would|will) you"
    "|i (want|need|would like) you to|i'd like you to) )*"
)
_MIND = re.compile(r"^(please )?(would|do) you mind (\w+?)ing ")
_STEMS = {"mov": "move", "driv": "drive", "tak": "take", "clos": "close", "gett": "get", "putt": "put", "stopp": "stop"}
_CLOSING = "((please|now|right now|for me|thanks|thank you|robot|will you|would you|[.!?]) )*$"
_GO = "(go|drive|move|head|navigate|roll|walk|come|get|proceed|travel|return|make your way)"
_THERE = (
    f"({_GO}( (over|back|up|straight|on|across|directly|all the way))* (to|towards|toward|into|for)"
    "|approach|visit|enter|find"
    f"|({_GO}( and)? )?(stand|wait|park)( yourself)? (at|by|beside|next to|near)"
    f"|{_GO}( over)? (by|beside|next to|near)) "
)
_COME = "come( over| back)? (here|to me) "
_PUSH = "(move|push|shift|shove|nudge) "
_ASIDE = "(aside|away|out of the way|out of my way|to the side|to one side) "
# "Move the box to the left" may say which way to move it, even if the box is on the left already.
_WHICH_WAY = re.compile(
    r" (to (the|your|my) (far |very )?(front |back )?(left|right)( hand)?( side)?\b(?!( hand)?( side)? (of|from) )"
    r"|(?<!the )f[au]rther |far away |away from |there |ahead (?!of )|in front (?!of |and ))"
)
_CLAUSE = re.compile(r" (that|which)? ?(is|'s) .*")  # which can only say which thing
_FETCH = "((fetch|bring|get)( me)?|i want|i need|i would like|i'd like) "
_GO_AND = "go( and)? (?=(fetch|get|bring|find|push|move|open|close|pick) )"
_CARRY = "(move|push|bring|take|carry|fetch|deliver|put) "
_TO = f"(over |back )?(to|into|{phrases.NEXT_TO[:-1]}|{phrases.NEAR[:-1]}) "
_HERE = "(over |back )?here "
_ACTS: dict[str, Verb] = {"open ": "open", "(close|shut) ": "close", "(lift( up)?|pick up|grab) ": "lift"}
_TASKS: dict[str, Verb] = {"(start|run|begin|resume) ": "start", "(stop|cancel|end|abort) ": "stop"}
_HALT = "(stop|halt)( (moving|driving|going|pushing|that|it|there|the robots?))? "
_SWITCH = "(turn|switch|put) "
_STATES: dict[str, Verb] = {"on ": "light", "(off|out) ": "darken"}
_ALL = "(all )?(the )?"
_LIGHTS = "(lights?|lamps?) "
_VIEW = "(point of view|perspective|viewpoint|view|side|position) "
_SEEN_FROM = "((as )?(seen|viewed|looking) )?from "
_AS_SEEN = {"as i (see|look at) it ": SPEAKER, "as you (see|look at|face|are facing) it ": ROBOT}

_NEGATION = re.compile(r"\b(not|no|never|\w+n't|dont|cannot|except|without|neither|nor|avoid|instead|other than)\b")
_VERBS = f"({_THERE}|{_PUSH}|{_FETCH}|{_CARRY}|{_SWITCH}|{_GO} |{'|'.join([*_ACTS, *_TASKS])})"
_SECOND = re.compile(rf" (then |(and|or|also|[.;!?&]) {_OPENING}{_VERBS})")
_OWN = (_OPENING, _CLOSING, _VERBS, _COME, _ASIDE, _TO, _HALT, _ALL, _VIEW, _SEEN_FROM, *_STATES, *_AS_SEEN)
_WORDS = set(re.findall(r"[\w']+|[.!?]", " ".join([*phrases.PATTERNS, *_OWN, "task own light lights lamp lamps"])))


@dataclass(frozen=True)
class Names:
    """What has a name in an ecology, beside its things and the rooms that have outlines."""

    robots: Sequence[str] = ()
    tasks: Sequence[str] = ()
    places: Sequence[str] = ()
    lit_rooms: Sequence[str] = ()
    members: Sequence[str] = ()  # which may be things that are out of sight


@dataclass(frozen=True)
class Reading:
    """One way to read a command. `name` is that of the task, of the room to light, or of where to go or bring it."""

    verb: Verb
    thing: Description | None = None
    goal: Description | None = None  # what to go to, or to bring the thing to
    name: str = ""
    robot: str = ""  # if it was spoken to by name
    viewer: Description | None = None


def spoken(text: str) -> str:
    if len(text) > LONGEST:
        raise NotUnderstood(f"that is longer than {LONGEST} characters")
    if not (sentence := nouns.words(text)):
        raise NotUnderstood("nothing was said")
    return sentence


class Sentence(Phrases):
    def __init__(self, text: str, scene: Scene, names: Names) -> None:
        super().__init__(_MIND.sub(lambda asked: f"{_STEMS.get(asked[3], asked[3])} ", spoken(text)), scene)
        self._names = names
        self._robots, self._places = _spellings(names.robots), self.rooms | _spellings(names.places)
        self._lit_rooms = Phrases("", Scene(rooms=dict.fromkeys([*scene.rooms, *names.lit_rooms], ()))).rooms

    def commands(self) -> list[Reading]:
        readings = list(dict.fromkeys(self._wholes()))
        if " all " in f" {self.text}" and any(each.verb in _STATES.values() and not each.name for each in readings):
            raise NotUnderstood(
                'I switch the lights of one room at a time. Name it, as in "all lights off in the hall".'
            )
        return readings

    def descriptions(self) -> list[Reading]:
        """Read it as a description alone."""
        return [
            Reading("go", goal=thing, viewer=viewer)
            for start in self.perhaps("(i mean|i meant|to) ", 0)
            for thing, middle in self.things(start)
            for viewer, end in [(None, middle), *self._viewers(middle)]
            if any(self.after(_CLOSING, end))
        ]

    def fault(self) -> NotUnderstood:
        """Say why it cannot be read."""
        if negation := _NEGATION.search(self.text):
            return NotUnderstood(f'I don\'t understand negations, such as "{negation[0]}". Say what to do.')
        start = next(self.after(_OPENING, 0))
        if _SECOND.search(self.text, start):
            return NotUnderstood("that is more than one command. Say one at a time.")
        if any(self.after(_PUSH, start)) and _says_which_way(self.text):
            return NotUnderstood(
                'I can push a thing aside, but not in a given direction. If that says which thing, end with "aside".'
            )
        if self.text.endswith("? ") and any(self._lights(start)):
            return NotUnderstood('I answer no questions. To switch a light, begin with "turn".')
        named = [*self.nouns, *self._places, *self._lit_rooms, *self._robots, *map(nouns.words, self._names.tasks)]
        known = _WORDS.union(*(each.split() for each in named))
        if unknown := next((word for word in self.text.split() if word not in known), None):
            like = difflib.get_close_matches(unknown, sorted(known), 1, 0.8)
            return NotUnderstood(
                f'I don\'t know the word "{unknown}".' + (f' Did you mean "{like[0]}"?' if like else "")
            )
        return NotUnderstood(
            'I know those words, but not in that order. Say, for example, "go to the box left of the chair".'
        )

    def _wholes(self) -> Iterator[Reading]:
        for robot, start in self._addressed(0):
            for first, middle in [(None, start), *self._viewers(start)]:
                for reading, end in (each for at in self.perhaps(_OPENING, middle) for each in self._commands(at)):
                    for viewer, rest in [(first, end), *([] if first else self._viewers(end))]:
                        for called, last in [(robot, rest), *([] if robot else self._spelt(self._robots, rest))]:
                            if any(self.after(_CLOSING, last)):
                                yield replace(reading, robot=called, viewer=viewer)

    def _addressed(self, at: int) -> Readings[str]:
        yield "", at
        for start in self.perhaps(_OPENING, at) | self.perhaps("(hey|hi|hello|ok|okay) ", at):
            yield "", start
            yield from self._spelt(self._robots, start)

    def _viewers(self, at: int) -> Readings[Description]:
        for start in self.perhaps(r"\( ", at):
            for viewer, middle in self._viewer(start):
                yield from ((viewer, end) for end in self.perhaps(r"\) ", middle))

    def _viewer(self, at: int) -> Readings[Description]:
        yield from self.among(_AS_SEEN, at)
        for start in self.after(_SEEN_FROM, at):
            if not self.text.startswith("from ", at) or self.text.startswith("where ", start):
                yield from self.relata(start)
            for owner, middle in self.owners(start):
                yield from ((owner, end) for end in self.after(f"(own )?{_VIEW}", middle))

    def _commands(self, at: int) -> Readings[Reading]:
        for start in self.perhaps(_GO_AND, at):
            yield from self._errands(start)
        yield from ((Reading("stop"), end) for end in self.after(_HALT, at))
        for verb, start in self.among(_TASKS, at):
            for middle in self.perhaps("(the )?task ", start):
                for task in self._names.tasks:  # one by one, as two may be spelt alike
                    for _, named in self.named(
                        {nouns.words(task): task, nouns.words(task.replace(".", " ")): task}, middle
                    ):
                        yield from ((Reading(verb, name=task), end) for end in self.perhaps("task ", named))
        yield from self._switchings(at)

    def _errands(self, at: int) -> Readings[Reading]:
        yield from ((Reading("go", goal=SPEAKER), end) for end in self.after(_COME, at))
        for start in self.after(_THERE, at):
            yield from self._goals(Reading("go"), start)
        for verb, start in self.among(_ACTS, at):
            yield from ((Reading(verb, thing), end) for thing, end in self.things(start))
        for thing, middle in self._objects(_PUSH, at):
            yield from ((Reading("push", thing), end) for end in self.after(_ASIDE, middle))
            if not _says_which_way(thing.text):
                yield Reading("push", thing), middle
        for thing, middle in self._objects(_FETCH, at):
            yield Reading("bring", thing, SPEAKER), middle
            for room, end in (each for start in self.after("from ", middle) for each in self.named(self.rooms, start)):
                yield Reading("bring", replace(thing, rooms=(*thing.rooms, room)), SPEAKER), end
        for thing, middle in self._objects(_CARRY, at):
            yield from ((Reading("bring", thing, SPEAKER), end) for end in self.after(_HERE, middle))
            is_fetched = self.text.startswith(("bring ", "fetch "), at)  # "fetch the box by the door" names no goal
            for start in self.after("(over |back )?(to|into) " if is_fetched else _TO, middle):
                yield from self._goals(Reading("bring", thing), start)
            for start in self.after("in ", middle) if self.text.startswith("put ", at) else ():
                yield from ((Reading("bring", thing, name=room), end) for room, end in self.named(self.rooms, start))

    def _objects(self, verb: str, at: int) -> Readings[Description]:
        return (each for start in self.after(verb, at) for each in self.things(start))

    def _goals(self, reading: Reading, at: int) -> Readings[Reading]:
        yield from ((replace(reading, name=place), end) for place, end in self.named(self._places, at))
        yield from ((replace(reading, goal=goal), end) for goal, end in self.things(at))
        yield from ((replace(reading, goal=SPEAKER), end) for end in self.after("me ", at))

    def _switchings(self, at: int) -> Readings[Reading]:
        # With no verb, "hall light on?" asks whether it is.
        for start in self.after(_SWITCH, at) if "?" in self.text else self.perhaps(_SWITCH, at):
            for verb, middle in self.among(_STATES, start) if start > at else ():
                yield from ((Reading(verb, name=room), end) for room, end in self._lights(middle))
            for room, middle in self._lights(start):
                for verb, end in self.among(_STATES, middle):
                    rooms = [(room, end), *([] if room else self._in_room(end))]
                    yield from ((Reading(verb, name=name), last) for name, last in rooms)

    def _lights(self, at: int) -> Readings[str]:
        for start in self.after(_ALL, at):
            for end in self.after(_LIGHTS, start):
                yield "", end
                yield from self._in_room(end)
            for room, middle in self._spelt(self._lit_rooms, start):
                yield from ((room, end) for end in self.after(f"('s )?{_LIGHTS}", middle))

    def _in_room(self, at: int) -> Readings[str]:
        return (each for start in self.after("(in|of) ", at) for each in self.named(self._lit_rooms, start))


def _says_which_way(text: str) -> bool:
    return bool(_WHICH_WAY.search(_CLAUSE.sub(" ", f"{text} ")))


def _spellings(names: Iterable[str]) -> dict[str, str]:
    return {nouns.words(name): name for name in names}
