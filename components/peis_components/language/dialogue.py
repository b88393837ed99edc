"""Turns what a person says into an order, and asks which thing they mean if it must. It needs no ecology."""

import itertools
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from peis_components.language.descriptions import NothingFits, NotUnderstood
from peis_components.language.nouns import words
from peis_components.language.reference import Reference
from peis_components.language.regions import Layout
from peis_components.language.scene import Scene, Thing
from peis_components.language.sentences import Names, Reading, Sentence, Verb, spoken

_OFFERED = 5  # things that a question lists
_MOVED = 0.5  # metres, beyond which a thing is no longer where a question said it was
_NUMBERS = ("1|first|1st", "2|two|second|2nd", "3|three|third|3rd", "4|four|fourth|4th", "5|five|fifth|5th")
_BY = 0.4  # metres between two things, within which one need not be brought to the other
_YES = re.compile(r"yes|yeah|yep|ok|okay|correct")
_NEVER_MIND = re.compile(r"(cancel|never ?mind|forget it|neither|none|no)( of them| one)?( [.!])*")


@dataclass(frozen=True)
class Order:
    """A command whose things are known. Its fields are those of a `Reading`."""

    verb: Verb
    thing: Thing | None = None
    goal: Thing | None = None
    name: str = ""
    robot: str = ""


@dataclass(frozen=True)
class Question:
    """`options` describe the first few of the `candidates` for one part of an order. A sole one is to be confirmed."""

    order: Order
    readings: list[Reading]
    part: Literal["thing", "goal"]
    candidates: list[Thing]
    options: list[str]

    def __str__(self) -> str:
        if len(self.candidates) == 1:
            return f"I can't tell what is on a thing from what is in or under it. Do you mean {self.options[0]}?"
        listed = [f"({number}) {option}" for number, option in enumerate(self.options, 1)]
        more = len(self.candidates) - len(listed)
        listed += [f"one of {more} more"] if more else []
        return f"Which do you mean: {', '.join(listed[:-1])} or {listed[-1]}?"


class Dialogue:
    """One turn, on the scene as it is now."""

    def __init__(self, scene: Scene, names: Names | None = None) -> None:
        self.reference = Reference(scene)
        self._scene, self._names = scene, names or Names()

    def hear(self, text: str, asked: Question | None = None) -> Order | Question | None:
        """Take a command, or the answer to a question. Return None if the speaker withdraws what was asked about."""
        sentence = Sentence(text, self._scene, self._names)
        if readings := sentence.commands():
            return self._command(readings)
        if asked:
            return None if _NEVER_MIND.fullmatch(spoken(text)) else self._answer(text, asked)
        if sentence.descriptions() or spoken(text).isdigit():
            raise NotUnderstood('no question is open. Say what to do, as in "go to the box".')
        raise sentence.fault()

    def called(self, thing: Thing) -> str:
        """Describe a thing, by its place if by nothing else."""
        if thing is self._scene.speaker:
            return thing.name
        noun = thing.kinds[0] if thing.kinds else "thing"
        return self.reference.describe(thing) or "the {} at {:.1f}, {:.1f}".format(noun, *thing.place)

    def _command(self, readings: list[Reading]) -> Order | Question:
        """In "move the box next to the chair" the chair either tells which box, or is where it goes."""
        senses: dict[Order, list[Reading]] = {}
        for reading in readings:
            senses.setdefault(Order(reading.verb, name=reading.name, robot=reading.robot), []).append(reading)
        found, failures = [], []
        for order, own in senses.items():
            try:
                found.append(self._complete(order, own))
            except NotUnderstood as failure:
                failures.append(failure)
        if not found:
            raise failures[0]
        orders = [each if isinstance(each, Order) else each.order for each in found]
        if len(found) > 1 and [each.verb for each in orders] != ["push", "bring"]:
            names = " or ".join(f'"{each.name}"' if each.name else "a thing" for each in orders)
            raise NotUnderstood(f"that can be read in more than one way: it may be about {names}")
        if len(found) > 1 and not _is_there_already(found[1]):
            raise NotUnderstood(
                'that may say which thing or where it should go. End with "aside", or begin with "bring" and use "to".'
            )
        return found[0]

    def _complete(self, order: Order, readings: list[Reading]) -> Order | Question:
        questions = []
        parts: tuple[Literal["thing", "goal"], ...] = ("thing", "goal")
        for part in parts:
            described = [(getattr(each, part), each.viewer) for each in readings if getattr(each, part)]
            if described and not getattr(order, part):
                self._check_seen(each.text for each, _ in described)
                candidates = self.reference.candidates(described)
                if part == "goal" and order.thing and len(candidates) > 1:
                    candidates = [each for each in candidates if each.id != order.thing.id]
                if len(candidates) > 1 or any(each.turns_on_height for each, _ in described):
                    questions.append((part, candidates))
                else:
                    order = _with(order, part, candidates[0])
        if order.thing and order.goal and order.thing.id == order.goal.id:
            raise NotUnderstood("a thing cannot be brought to itself")
        return self._question(order, readings, *questions[0]) if questions else order

    def _check_seen(self, texts: Iterable[str]) -> None:
        """While `tall-parcel` is out of sight, "the tall parcel" must not be taken for the only parcel that is seen."""
        unseen = {*map(words, self._names.members)} - {words(each.name) for each in self._scene.things}
        for text, name in itertools.product(texts, sorted(each for each in unseen if " " in each)):
            if f" {name} " in f" {text} ":
                raise NothingFits(f"I don't know where the {name} is")

    def _question(
        self, order: Order, readings: list[Reading], part: Literal["thing", "goal"], candidates: list[Thing]
    ) -> Question:
        return Question(order, readings, part, candidates, [self.called(each) for each in candidates[:_OFFERED]])

    def _answer(self, text: str, asked: Question) -> Order | Question:
        chosen = [self._now(each) for each in self._chosen(text, asked)]
        order = replace(asked.order, thing=asked.order.thing and self._now(asked.order.thing), goal=None)
        if len(chosen) > 1:
            return self._question(order, asked.readings, asked.part, chosen)
        return self._complete(_with(order, asked.part, chosen[0]), asked.readings)

    def _chosen(self, text: str, asked: Question) -> list[Thing]:
        answer = re.sub(r"( (please|thanks|[.!]))+$", "", spoken(text))
        if len(asked.candidates) == 1 and _YES.fullmatch(answer):
            return asked.candidates
        for thing, option, number in zip(asked.candidates, asked.options, _NUMBERS, strict=False):
            is_quoted = text.strip() == option and asked.options.count(option) == 1
            if is_quoted or re.fullmatch(rf"(the |number |option |\( )?({number})( one| \))?", answer):
                return [thing]
        if answer.isdigit():
            raise NotUnderstood(f"answer with a number from 1 to {len(asked.options)}, or describe the thing")
        # An answer may leave out the noun, as in "red" or "by the door".
        wordings = (answer, f"{answer} one", f"the one {answer}")
        readable = next((each for each in wordings if Sentence(each, self._scene, self._names).descriptions()), answer)
        return self.reference.resolve(readable, among=asked.candidates)

    def _now(self, thing: Thing) -> Thing:
        for each in self._scene.things:
            if each.id == thing.id and math.dist(each.place, thing.place) < _MOVED:
                return each
        raise NotUnderstood("that thing has moved or gone since I asked. Say the command again.")


def _is_there_already(bringing: Order | Question) -> bool:
    """Tell whether the words that might say where a thing should go can only serve to say which thing it is."""
    if isinstance(bringing, Question):
        return bringing.part == "thing"
    return bool(bringing.thing and bringing.goal and Layout([bringing.thing]).gaps(bringing.goal)[0] < _BY)


def _with(order: Order, part: str, thing: Thing) -> Order:
    return replace(order, thing=thing) if part == "thing" else replace(order, goal=thing)
