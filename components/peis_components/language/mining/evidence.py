"""What one clause says of the things in it."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from peis_components.language.mining.clauses import Clause, Phrase, Stance
from peis_components.language.mining.words import PLACING, Kind, listed, look_up

# Verbs of knowing, having and seeming, and nouns that are no things, say nothing of what a thing affords.
_STATES = listed(
    "have do need want know think assume expect mean seem become include apply depend require ensure make let allow "
    "see hear notice remember understand consider cause result rely exceed happen occur exist contain forget realise "
    "avoid tempt"
)
_ABSTRACT = listed(
    "time case way order event example fact addition general particular front advance doubt night day hour minute "
    "morning evening afternoon weekend weekday moment circumstance situation risk accordance purpose reason care "
    "attention thing kind sort type number lot part speed manner condition midnight noon end top rule chance "
    "need account danger emergency holiday monday tuesday wednesday thursday friday saturday sunday "
    "mondays tuesdays wednesdays thursdays fridays saturdays sundays"
)
# To forbid "put the lid in the oven" is not to forbid putting the lid anywhere.
_LIGHT = listed("use put place leave keep store take bring set operate run install get give hold carry move make be go")
_USING = listed("be use enter go")
_BOUNDS = listed("without beyond above below than")
_IDLE = listed("always also please even there here just either")
_IRREGULAR_DOERS = {"pedestrian": "walk"}


class Force(IntEnum):
    AFFIRMS = 0
    RESTRICTS = 1  # only one way of doing it is banned: "do not drive too fast"
    DENIES_IF = 2  # it is banned under a condition, or for some
    DENIES = 3


@dataclass(frozen=True)
class Evidence:
    thing: Phrase
    action: str
    force: Force
    limits: tuple[str, ...] = ()  # what narrows a denial


def is_thing(phrase: Phrase) -> bool:
    return not phrase.is_pronoun and phrase.head not in _ABSTRACT and len(phrase.name) > 1


def is_place(phrase: Phrase) -> bool:
    return phrase.preposition in PLACING


def worded(phrase: Phrase) -> str:
    return f"{phrase.preposition} {phrase.text}".strip()


def manner(clause: Clause) -> list[str]:
    return [each for each in clause.manner if each not in _IDLE]


def activity(doer: Phrase) -> str | None:
    """Return what a swimmer, a cyclist or a visitor does."""
    for ending in ("er", "or", "ist"):
        if doer.head.endswith(ending):
            stem = doer.head.removesuffix(ending)
            for verb in (f"{stem}e", stem, stem[:-1] if stem[-2:] == stem[-1:] * 2 else ""):
                if len(verb) > 2 and look_up(verb).is_base and look_up(f"{stem}ing").verb == verb:
                    return verb
    return _IRREGULAR_DOERS.get(doer.head)


def evidence(clause: Clause) -> Iterator[Evidence]:
    if clause.stance is Stance.SILENT or clause.action.split()[0] in _STATES:
        return
    objects = [] if clause.action == "be" else clause.objects
    first = [each for each in clause.adjuncts if is_thing(each)][:1]
    places = [each for each in clause.adjuncts if is_place(each) or each.preposition in ("to", "with", "near")]
    if clause.stance is Stance.AFFIRMS:
        for thing in filter(is_thing, objects + [each for each in places if is_place(each) or each in first]):
            yield Evidence(thing, clause.action, Force.AFFIRMS)
        return
    # A second place only says where the first is: "on the steps at the gate".
    places = [each for each in places if first and each.preposition == first[0].preposition]
    places = [each for each in places if is_place(each) or not objects]
    for thing in filter(is_thing, objects + places):
        yield from _denials(clause, thing, objects, places)


def _denials(clause: Clause, thing: Phrase, objects: list[Phrase], places: list[Phrase]) -> Iterator[Evidence]:
    is_object = thing in objects
    rest = clause.adjuncts if is_object else objects + [each for each in clause.adjuncts if each not in places]
    ways = [*(worded(each) for each in rest if each.text != "anything"), *manner(clause)]
    doers = [each for each in clause.subjects if not each.is_pronoun]
    limits = (*ways, *clause.conditions)
    conditions = [each for each in clause.conditions if not each.startswith(("except", "unless"))]
    is_measured = any(look_up(each.split()[0]).kind in (Kind.ADVERB, Kind.ADJECTIVE) for each in manner(clause))
    is_incidental = is_object and clause.action.split()[0] in _LIGHT and bool(ways or conditions)
    is_some = any(each.is_narrowed for each in objects if is_object) or thing.is_narrowed
    is_somewhere = is_object and any(each.startswith("where ") for each in conditions)
    is_for_some = not is_object and any(each.name != each.head for each in objects)  # "heat sealed jars in the oven"
    is_bounded = any(each.preposition in _BOUNDS for each in rest)
    if is_measured or is_incidental or is_some or is_somewhere or is_for_some or is_bounded:
        force = Force.RESTRICTS
    else:
        force = Force.DENIES_IF if ways or conditions else Force.DENIES
    if clause.action in _USING:  # where swimmers must not be, there is no swimming
        for doer in doers:
            if (own := activity(doer)) and not doer.is_narrowed and own not in _LIGHT:
                is_all = doer.name == doer.head
                yield Evidence(
                    thing,
                    own,
                    force if is_all else min(force, Force.DENIES_IF),
                    limits if is_all else (f"for {doer.text}", *limits),
                )
    if doers:
        force = min(force, Force.DENIES_IF)
        limits = (f"for {', '.join(each.text for each in doers)}", *limits)
    is_entry = clause.action == "be" and thing.preposition in ("in", "into", "inside")
    yield Evidence(thing, "enter" if is_entry else clause.action, force, limits)


def is_action(clause: Clause) -> bool:
    is_idiom = any(each.head in _ABSTRACT for each in clause.objects)  # "take care"
    return not is_idiom and clause.action != "be" and clause.action.split()[0] not in _STATES
