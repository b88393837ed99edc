"""Parts of speech. TextBlob gives each word its usual one, and its neighbours then decide between noun and verb."""

import re
import warnings
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

import lemminflect
from textblob.en import lexicon, parser


def listed(words: str) -> frozenset[str]:
    return frozenset(words.split())


class Kind(Enum):
    NOUN = auto()
    VERB = auto()
    MODAL = auto()
    NOT = auto()
    ADJECTIVE = auto()
    ADVERB = auto()
    DETERMINER = auto()
    PRONOUN = auto()
    NUMBER = auto()
    PREPOSITION = auto()
    TO = auto()  # before a verb
    AND = auto()  # also "or", and a comma
    BREAK = auto()  # starts another clause


PLACING = listed("in on at into onto inside within through across along over under upon")
PREPOSITIONS = PLACING | listed(
    "to of for with without by from near beside behind between against above below around outside towards toward "
    "during beyond past off out up down opposite like than as per via about underneath beneath round"
)
CONDITIONS = listed("if when whenever while whilst unless until till where except before after once")
_BREAKS = CONDITIONS | listed(
    "because since so but then which who whose whether how what although otherwise ; : . ! ? -"
)
_CLOSED = {
    Kind.PREPOSITION: PREPOSITIONS,
    Kind.BREAK: _BREAKS,
    Kind.MODAL: listed("must should shall may might can could will would"),
    Kind.NOT: listed("not never"),
    Kind.AND: listed("and or nor , /"),
    Kind.DETERMINER: listed(
        "a an the this these those that any all each every some no your their its his her our my another"
    ),
    Kind.PRONOUN: listed(
        "you it they them we he she i us him me yourself itself themselves "
        "anyone anybody anything someone something everyone everything others"
    ),
    Kind.ADVERB: listed("please always only also just first there here outdoors indoors away back ever too next"),
}
_KINDS = {word: kind for kind, words in _CLOSED.items() for word in words}
_TAGS = {"NN": Kind.NOUN, "VB": Kind.VERB, "JJ": Kind.ADJECTIVE, "CD": Kind.NUMBER, "PR": Kind.PRONOUN}
_OPEN = (Kind.NOUN, Kind.VERB, Kind.ADJECTIVE)
_BEFORE_NOUN = (Kind.DETERMINER, Kind.ADJECTIVE, Kind.NUMBER)
_OBJECT_STARTS = (Kind.DETERMINER, Kind.PRONOUN)
_TOKEN = re.compile(
    r"\d+(?:[.:,]\d+)*(?: ?[ap]m\b)?|[^\W\d_]\w*(?:-\w+)*(?:'s\b|(?<=s)'(?= \w))?|[,;:.!?/]|(?<= )[-\u2013\u2014](?= )"
)


@dataclass
class Word:
    text: str
    kind: Kind
    verb: str | None = None  # its base form, if it can be a verb
    noun: str | None = None  # its singular, if it can be a noun

    @property
    def is_base(self) -> bool:
        return self.text == self.verb

    @property
    def is_gerund(self) -> bool:
        return bool(self.verb) and self.text.endswith("ing") and not self.is_base

    @property
    def is_participle(self) -> bool:
        return bool(self.verb) and not (self.is_base or self.is_gerund or self.text.endswith("s"))


@lru_cache(maxsize=50_000)
def _looked_up(text: str) -> tuple[Kind, str | None, str | None]:
    if text in _KINDS:
        return _KINDS[text], None, None
    if not text[0].isalpha():
        return (Kind.NUMBER if text[0].isdigit() else Kind.BREAK), None, None
    if text.endswith(("'s", "'")):
        return Kind.ADJECTIVE, None, None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ResourceWarning)  # TextBlob leaves its lexicon open
        tag = parser.find_tags([text])[0][1]
    lemmas = lemminflect.getAllLemmas(text)
    verb, noun = (lemmas[part][0] if part in lemmas else None for part in ("VERB", "NOUN"))
    if text in lemmas.get("VERB", ()):
        verb = text
    kind = _TAGS.get(tag[:2], Kind.ADVERB)
    if not lemmas and kind in _OPEN and len(text) < 40:  # such as "hob" and "descaling"
        if text.endswith(("ing", "ed")) and "-" not in text:
            verb = lemminflect.getAllLemmasOOV(text, "VERB")["VERB"][0]
        elif kind is not Kind.ADJECTIVE:
            kind, noun = Kind.NOUN, text.removesuffix("s") if tag == "NNS" else text
    if kind is Kind.VERB and not verb:
        kind = Kind.NOUN if noun else Kind.ADJECTIVE
    return kind, verb, noun


def look_up(text: str) -> Word:
    return Word(text, *_looked_up(text))


def singular(name: str) -> str:
    *modifiers, head = name.lower().split() or [name]
    return " ".join([*modifiers, (head.strip() and look_up(head).noun) or head])


def base_form(action: str) -> str:
    verb, *particles = action.lower().split() or [action]
    return " ".join([(verb.strip() and look_up(verb).verb) or verb, *particles])


def is_order(text: str) -> bool:
    return any(word.kind is Kind.VERB and word.is_base for word in tagged(text)[:1])


def is_open_ended(text: str) -> bool:
    """Tell whether a line that ends in this word must go on."""
    kind = _KINDS.get(text.lower())
    is_unfinished = kind in (Kind.MODAL, Kind.NOT, Kind.AND, Kind.DETERMINER) or text.lower() in (
        "you",
        "don't",
        "to",
        "of",
    )
    return is_unfinished or text.lower() in ("in", "into", "at", "with", "for", "from") or text.endswith(",")


def _is_often_a_verb(text: str) -> bool:
    """Nearly any noun can be a verb, but the lexicon has the past tense only of those that are so in practice."""
    pasts = (f"{text}ed", f"{text}d", f"{text}{text[-1]}ed", f"{text[:-1]}ied")
    return _looked_up(text)[0] is Kind.VERB or any(each in lexicon for each in pasts)


def tagged(sentence: str) -> list[Word]:
    words = [look_up(text) for text in _TOKEN.findall(sentence.lower())]
    edge = Word(".", Kind.BREAK)
    before, has_verb = edge, False  # adverbs are passed over
    for index, word in enumerate(words):
        after = words[index + 1 :] or [edge]
        if word.text == "to":
            word.kind = Kind.TO if _is_infinitive(before, after) else Kind.PREPOSITION
        elif word.text in ("that", "as") and _opens_clause(word, before, after):
            word.kind = Kind.BREAK
        elif word.text in ("back", "next", "first", "can", "outside", "inside") and before.kind is Kind.DETERMINER:
            word.kind, word.noun = Kind.NOUN if after[0].kind is not Kind.NOUN else Kind.ADJECTIVE, word.text
        elif word.kind in _OPEN:
            earlier = words[max(0, index - 2)]
            _settle(word, before, earlier, after, has_verb)
        has_verb = word.kind is Kind.VERB or (has_verb and word.kind is not Kind.BREAK)
        if word.kind is not Kind.ADVERB:
            before = word
    return words


def _opens_clause(word: Word, before: Word, after: list[Word]) -> bool:
    if word.text == "that":
        return before.kind is not Kind.PREPOSITION and not (before.kind is Kind.VERB and after[0].kind is Kind.NOUN)
    return before.text != "such" and (after[0].kind is Kind.PRONOUN or _has_finite_verb(after[:5]))


def _is_infinitive(before: Word, after: list[Word]) -> bool:
    word, following = after[0], after[1 % len(after)]
    if word.kind is Kind.ADVERB and word.text.endswith("ly"):
        return following.is_base
    if word.kind not in _OPEN or not (word.is_base or (word.noun == word.text and following.kind is Kind.DETERMINER)):
        return False
    is_led = before.kind in (Kind.ADJECTIVE, Kind.BREAK) or before.verb in ("have", "need", "want", "intend", "allow")
    return is_led or word.kind is Kind.VERB or not word.noun or following.kind in _OBJECT_STARTS


def _has_finite_verb(words: list[Word]) -> bool:
    """Look only as far as the end of the clause."""
    for word in words:
        if word.kind in (Kind.BREAK, Kind.PRONOUN) or word.text in ("that", "as", "to", "do"):
            return False
        if word.kind is Kind.MODAL or word.text in ("is", "are", "has", "have", "does", "was", "were"):
            return True
    return False


def _settle(word: Word, before: Word, earlier: Word, after: list[Word], has_verb: bool) -> None:
    following = after[0]
    is_modifier = following.kind in (Kind.NOUN, Kind.ADJECTIVE)
    if word.verb in ("be", "have", "do") and before.kind is not Kind.DETERMINER:
        word.kind = Kind.VERB
    elif before.kind in (Kind.MODAL, Kind.TO) or (before.kind is Kind.NOT and earlier.verb != "be"):
        if word.verb or word.kind is Kind.NOUN:
            word.kind, word.verb = Kind.VERB, word.verb or word.text
    elif not word.verb:
        if word.noun and before.kind in (*_BEFORE_NOUN, Kind.NOUN) and following.kind not in (*_OPEN, Kind.AND):
            word.kind = Kind.NOUN  # as in "the vacuum cleaner"
        starts = before.kind is Kind.BREAK and before.text not in CONDITIONS
        if starts and word.kind is Kind.NOUN and word.text not in lexicon and following.text == "the":
            word.kind, word.verb = Kind.VERB, word.text
    elif before.kind in _BEFORE_NOUN and not (before.kind is Kind.ADJECTIVE and earlier.verb == "be"):
        if word.kind is Kind.VERB or (word.kind is Kind.ADJECTIVE and word.noun and not is_modifier):
            word.kind = Kind.ADJECTIVE if word.is_participle or (word.is_gerund and is_modifier) else Kind.NOUN
    elif word.is_gerund and following.noun == "room" and before.kind is Kind.AND:
        word.kind = Kind.ADJECTIVE  # as in "or living room"
    elif word.is_gerund:
        is_compound = word.kind is Kind.NOUN and (is_modifier or before.kind is Kind.NOUN)
        is_coordinated = before.kind is Kind.AND and earlier.kind is Kind.VERB
        word.kind = Kind.NOUN if is_compound and not is_coordinated else Kind.VERB
        if before.kind is Kind.NOUN and earlier.kind is Kind.AND and following.kind is Kind.BREAK:
            word.kind = Kind.NOUN  # as in "or water heating"
        elif before.text in PLACING and following.kind is Kind.NOUN:
            word.kind = Kind.ADJECTIVE
    elif word.is_participle:
        if before.verb in ("be", "have") or (before.kind is Kind.AND and earlier.kind is Kind.VERB):
            word.kind = Kind.VERB
        elif word.kind is Kind.VERB and is_modifier and before.kind not in (Kind.NOUN, Kind.PRONOUN):
            word.kind = Kind.ADJECTIVE
    elif _is_verb(word, before, earlier, after, has_verb):
        word.kind = Kind.VERB
    elif word.kind is Kind.VERB:
        word.kind = Kind.NOUN if word.noun else Kind.ADJECTIVE


def _is_verb(word: Word, before: Word, earlier: Word, after: list[Word], has_verb: bool) -> bool:
    """Decide for a word such as "park" or "parks"."""
    following = after[0]
    takes_object = following.kind in _OBJECT_STARTS
    if before.kind is Kind.PRONOUN or before.text in ("who", "which"):
        return word.kind is Kind.VERB or not has_verb
    if before.kind is Kind.NOUN:
        is_free = not has_verb and not _has_finite_verb(after)
        return (word.kind is Kind.VERB and (is_free or not word.noun or takes_object)) or (is_free and takes_object)
    if before.kind is Kind.PREPOSITION or before.kind is Kind.VERB:
        return not word.noun and word.kind is Kind.VERB
    if not word.is_base:
        return word.kind is Kind.VERB and not _has_finite_verb(after)
    if following.text == "of" or following.kind is Kind.MODAL or following.verb == "be":
        return False
    if before.kind is Kind.AND and (has_verb or before.text != ","):
        is_listed = earlier.kind is Kind.VERB or (earlier.kind is Kind.AND and word.kind is Kind.VERB)
        is_placed = following.kind is Kind.PREPOSITION and following.text != "at" and _is_often_a_verb(word.text)
        is_first = before.text == "," and word.kind is Kind.VERB
        is_verbal = word.kind is Kind.VERB and following.kind not in (Kind.BREAK, Kind.AND)
        is_nothing_else = not word.noun and word.kind is not Kind.ADJECTIVE
        return has_verb and (is_listed or takes_object or is_placed or is_first or is_verbal or is_nothing_else)
    is_alone = following.kind is Kind.BREAK
    return takes_object or (
        not _has_finite_verb(after) and _is_often_a_verb(word.text) and (word.kind is Kind.VERB or not is_alone)
    )
