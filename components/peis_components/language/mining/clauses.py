"""Who does what to which thing, and whether the sentence says to, says not to, or only mentions it."""

from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import pairwise

from peis_components.language.mining.wording import reworded
from peis_components.language.mining.words import CONDITIONS, Kind, Word, listed, tagged

_VAGUE = listed("other same such own more most less many much few several certain particular various following enough")
_MAIN = ("", "but", "then", "so")  # what a main clause opens with
_PARTICLES = listed("up down off out round")
_IN_PHRASE = (Kind.DETERMINER, Kind.ADJECTIVE, Kind.NUMBER, Kind.NOUN)


class Stance(Enum):
    AFFIRMS = auto()
    DENIES = auto()
    SILENT = auto()  # as in "if the door does not close"


@dataclass(frozen=True)
class Phrase:
    """A noun with the words that narrow it down."""

    text: str  # as written, without its determiner
    name: str  # in the singular
    head: str
    preposition: str = ""
    is_pronoun: bool = False
    is_narrowed: bool = False  # by what follows, as in "the edge of" or "spaces reserved for"


@dataclass
class Clause:
    action: str
    stance: Stance
    opener: str = ""  # such as "if" or "to"; a main clause has none
    is_gerund: bool = False
    is_instruction: bool = False  # it tells the reader to do it
    subjects: list[Phrase] = field(default_factory=list)
    objects: list[Phrase] = field(default_factory=list)
    adjuncts: list[Phrase] = field(default_factory=list)  # those after a preposition
    manner: list[str] = field(default_factory=list)  # adverbs, and what else qualifies it
    conditions: list[str] = field(default_factory=list)


@dataclass
class Parse:
    clauses: list[Clause]
    phrases: list[Phrase]


def parse(sentence: str) -> Parse:
    result = Parse([], [])
    leading: list[str] = []
    latest: list[Clause] = []  # of the last main clause
    segments = _segments(tagged(reworded(sentence)))
    for (opener, words), (closer, _) in pairwise([*segments, ("", [])]):
        goes_on = latest and words and words[0].kind is Kind.MODAL  # "guests may swim, but must not dive"
        reader = _Reader(opener, words, closer, latest[-1].subjects if goes_on and opener in _MAIN else [])
        result.clauses += reader.clauses
        result.phrases += reader.phrases
        text = spelt([opener, *(word.text for word in words)])
        if opener in CONDITIONS or opener in ("which", "who", "that", "whose"):
            for clause in latest[-1:] + [each for each in latest[:-1] if each.stance is Stance.DENIES]:
                clause.conditions.append(text)
            if not latest:
                leading.append(text)
        elif opener in _MAIN and reader.clauses:
            for clause in reader.clauses:
                clause.conditions += leading
            latest = reader.clauses
        elif opener in _MAIN and words:  # it has no verb, as in "Sundays: ..." or "..., but it may by day"
            for clause in latest:
                clause.conditions.append(text)
            if not latest:
                leading.append(text)
    is_title = all(each.is_gerund and each.stance is not Stance.DENIES for each in result.clauses)
    if is_title or sentence.endswith("?"):
        for clause in result.clauses:
            clause.stance = Stance.SILENT
    return result


def spelt(texts: list[str]) -> str:
    return " ".join(texts).replace(" ,", ",").replace(",,", ",").strip(" ,")


def _segments(words: list[Word]) -> list[tuple[str, list[Word]]]:
    """Cut at each word that opens a clause, and where a main clause follows one that was so opened."""
    segments: list[tuple[str, list[Word]]] = [("", [])]
    for index, word in enumerate(words):
        opener, current = segments[-1]
        if word.kind is Kind.BREAK:
            is_concession = current and current[-1].text == "even"  # "even if" narrows nothing
            segments.append(("even" if is_concession else word.text if word.text.isalpha() else "", []))
        elif (
            opener
            and current
            and _starts_main(words[index:], current, is_first=len(segments) == 2 and not segments[0][1])
        ):
            segments.append(("", [] if word.kind is Kind.AND else [word]))
        else:
            current.append(word)
    return segments


def _starts_main(ahead: list[Word], current: list[Word], is_first: bool) -> bool:
    texts = [word.text for word in ahead[:3]]
    if texts[:2] == ["and", "never"] or texts == ["and", "do", "not"]:
        return True
    if ahead[0].text != ",":
        is_order = texts[:2] in (["do", "not"], ["you", "must"], ["you", "should"])
        return (
            is_first
            and is_order
            and any(each.kind is Kind.VERB for each in current)
            and current[-1].kind is not Kind.PRONOUN
        )
    rest = [word for word in ahead[1:8] if word.kind is not Kind.ADVERB]
    if not rest or rest[0].kind is Kind.AND:
        return False
    is_order = rest[0].kind is Kind.NOT or (rest[0].kind is Kind.VERB and rest[0].is_base)
    return is_order or rest[0].kind is Kind.PRONOUN or any(word.kind is Kind.MODAL for word in rest[:5])


class _Reader:
    """Reads the words between two clause openers from left to right."""

    def __init__(self, opener: str, words: list[Word], closer: str, subjects: list[Phrase]) -> None:
        self.clauses: list[Clause] = []
        self.phrases: list[Phrase] = []
        self._opener = opener
        self._words = words
        self._closer = closer  # the next opener
        self._subjects = list(subjects)
        self._fronted: list[Phrase] = []  # as in "on the stairs, do not run"
        self._sharing: list[Clause] = []  # as in "wait or park", which share what follows
        self._preposition = ""
        self._helpers: list[str] = []  # the auxiliaries of the verb to come
        self._is_passive = False
        at = 0
        while at < len(words):
            at = self._step(at)

    def _step(self, at: int) -> int:
        word = self._words[at]
        if word.kind in _IN_PHRASE or word.kind is Kind.PRONOUN:
            return self._phrase(at)
        if word.kind in (Kind.MODAL, Kind.NOT, Kind.TO) or self._is_auxiliary(at):
            self._helpers.append(word.verb or word.text)
        elif word.kind is Kind.VERB:
            return self._verb(at)
        elif word.kind is Kind.PREPOSITION:
            follows_one = at and self._words[at - 1].kind is Kind.PREPOSITION
            self._preposition = f"{self._preposition} {word.text}".strip() if follows_one else word.text
        elif word.kind is Kind.ADVERB and not self._helpers:
            self._qualify(word.text)
        return at + 1

    def _qualify(self, text: str) -> None:
        for clause in self._sharing:
            clause.manner.append(text)

    def _is_auxiliary(self, at: int) -> bool:
        word = self._words[at]
        if word.kind is not Kind.VERB or word.verb not in ("be", "have", "do"):
            return False
        following = next((each for each in self._words[at + 1 : at + 4] if each.kind is not Kind.ADVERB), word)
        return following is not word and following.kind in (Kind.VERB, Kind.NOT, Kind.TO)

    def _phrase(self, start: int) -> int:
        words, end = self._words, start + 1
        while end < len(words) and words[start].kind is not Kind.PRONOUN and self._goes_on(end):
            end += 1
        text = spelt([word.text for word in words[start:end]])
        following = words[end] if end < len(words) else Word(self._closer, Kind.BREAK)
        is_described = following.is_participle or following.text in ("that", "which", "they", "you")
        is_narrowed = is_described or following.text == "of" or _may_share_head(words, end - 1)
        phrase = _named(words[start:end], self._preposition, is_narrowed)
        if phrase is None:
            self._qualify(f"{self._preposition} {text}".strip())
            self._preposition = ""
            return end
        self.phrases.append(phrase)
        is_subject = following.kind is Kind.MODAL or following.text in ("is", "are", "does")
        if self._sharing and is_subject and words[start - 1].kind in (Kind.AND, Kind.VERB):
            self._sharing, self._subjects, self._preposition = [], [phrase], ""
        elif not self._sharing:
            if is_subject and self._fronted and not self._subjects and words[start - 1].kind is not Kind.PREPOSITION:
                self._preposition = ""
            if self._preposition != "for":  # "for your safety" gives a reason
                (self._fronted if self._preposition else self._subjects).append(phrase)
        elif self._is_passive and self._preposition == "by":
            for clause in self._sharing:
                clause.subjects.append(phrase)
        else:
            for clause in self._sharing:
                (clause.adjuncts if self._preposition else clause.objects).append(phrase)
        is_listed = following.kind is Kind.AND
        if self._preposition == "of" and is_listed and self._is_passive:
            self._preposition = "by"
        elif not is_listed or (not self._sharing and following.text == ","):
            self._preposition = ""
        return end

    def _goes_on(self, at: int) -> bool:
        word, before = self._words[at], self._words[at - 1]
        if word.kind is Kind.AND:  # "hot or wet surfaces"
            following = self._words[at + 1 : at + 2]
            return before.kind is Kind.ADJECTIVE and bool(following) and following[0].kind is Kind.ADJECTIVE
        if before.kind is Kind.NOUN and word.text.isdigit():  # "room 101"
            following = self._words[at + 1 : at + 2]
            return before.noun == before.text and not any(each.kind in _IN_PHRASE for each in following)
        if before.kind is Kind.NOUN:
            return word.kind is Kind.NOUN and before.noun in (before.text, None)  # a plural ends it
        return word.kind in _IN_PHRASE and (word.kind is not Kind.DETERMINER or before.text == "all")

    def _verb(self, at: int) -> int:
        word, helpers = self._words[at], self._helpers
        previous = self._sharing[-1] if self._sharing else None
        before = next((each for each in reversed(self._words[:at]) if each.kind is not Kind.ADVERB), word)
        is_listed = previous is not None and not helpers and before.kind is Kind.AND
        clause = Clause(word.verb or word.text, Stance.AFFIRMS, self._opener, word.is_gerund and not helpers)
        if previous and previous.opener == "to" and previous is self.clauses[0] and before.text == ",":
            previous = None  # "to open it, press the button"
        if previous and is_listed:
            clause.stance, clause.opener = self._inherited(previous, at), previous.opener
            self._is_passive = self._is_passive and word.is_participle
        elif previous and (not helpers or helpers[0] == "to"):  # a purpose, a means, or a verb that describes a noun
            clause.opener = "to" if helpers else self._preposition or "that"
            self._is_passive = False
            is_had = bool(helpers) and previous.action == "have"  # as in "they have powers to stop it"
            if previous.stance is not Stance.AFFIRMS or "not" in helpers or is_had:
                clause.stance = Stance.SILENT
                self._qualify(spelt([self._preposition, *helpers, *(each.text for each in self._words[at:])]))
        else:
            clause.stance = self._stance(helpers)
            clause.opener = "to" if helpers[:1] == ["to"] else self._preposition or self._opener
            self._is_passive = "be" in helpers and not word.is_gerund
            if clause.opener == "to" and self._subjects and any(w.verb == "be" for w in self._words[at + 1 : at + 2]):
                clause.stance = Stance.SILENT  # as in "the place to stop is here"
        is_ours = all(each.text == "you" for each in self._subjects)
        clause.is_instruction = word.is_base and is_ours and clause.opener in _MAIN
        (clause.objects if self._is_passive else clause.subjects).extend(self._subjects)
        clause.adjuncts += self._fronted
        is_bare = previous is not None and is_listed and self._is_bare(previous)
        self._sharing = [*self._sharing, clause] if is_bare else [clause]
        self.clauses.append(clause)
        self._helpers, self._preposition = [], ""
        following = [each.text for each in self._words[at + 1 : at + 3]]
        if following[:1] and following[0] in _PARTICLES and following != ["out", "of"]:
            clause.action += f" {following[0]}"
            return at + 2
        return at + (2 if following[:1] == ["of"] else 1)  # "dispose of" takes an object

    def _is_bare(self, clause: Clause) -> bool:
        return (
            len(clause.adjuncts) == len(self._fronted)
            and not clause.manner
            and (self._is_passive or not clause.objects)
        )

    def _inherited(self, previous: Clause, at: int) -> Stance:
        """Both are banned in "do not run or jump", but not in "do not run, walk"."""
        joint = next(each.text for each in reversed(self._words[:at]) if each.kind is Kind.AND)
        if previous.stance is not Stance.DENIES or joint in ("or", "nor", "/"):
            return previous.stance
        if joint == "and":
            return Stance.DENIES if self._is_bare(previous) else Stance.SILENT
        pairs = pairwise(self._words[at:])
        is_list = any(first.text in ("or", "nor") and second.kind is Kind.VERB for first, second in pairs)
        return Stance.DENIES if is_list or self._words[at].is_gerund else Stance.SILENT

    def _stance(self, helpers: list[str]) -> Stance:
        if "not" not in helpers and "never" not in helpers:
            return Stance.AFFIRMS
        if self._opener not in _MAIN or "to" in helpers:
            return Stance.SILENT
        is_order = helpers[0] in ("do", "never") and not self._subjects
        return (
            Stance.DENIES
            if is_order or helpers[0] in ("must", "should", "shall", "may", "can", "never")
            else Stance.SILENT
        )


def _may_share_head(words: list[Word], at: int) -> bool:
    """Tell whether this noun may only say which kind is meant, as "bus" does in "a bus or tram stop"."""
    if words[at].noun != words[at].text or not at or words[at - 1].kind not in (Kind.DETERMINER, Kind.AND):
        return False
    while at + 2 < len(words) and words[at + 1].text == "," and words[at + 2].kind is Kind.NOUN:
        at += 2
    ahead = words[at + 1 : at + 4]
    return len(ahead) == 3 and ahead[0].text == "or" and all(each.kind is Kind.NOUN for each in ahead[1:])


def _named(words: list[Word], preposition: str, is_narrowed: bool) -> Phrase | None:
    last = words[-1]
    if last.kind is Kind.PRONOUN:
        return Phrase(last.text, last.text, last.text, preposition, is_pronoun=True)
    kinds = [word.kind for word in words[-2:]]
    if kinds != [Kind.NOUN, Kind.NUMBER] and (last.kind is not Kind.NOUN or Kind.NUMBER in kinds):
        return None  # such as "10 metres"
    kept = [word.text for word in words[:-1] if word.kind is not Kind.DETERMINER and word.text not in _VAGUE]
    head = last.noun or last.text
    return Phrase(spelt([*kept, last.text]), spelt([*kept, head]), head, preposition, is_narrowed=is_narrowed)
