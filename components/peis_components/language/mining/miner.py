"""Counts what the sentences of some texts say, thing by thing and action by action."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Self

from peis_components.language.mining.clauses import Clause, Phrase, Stance, parse
from peis_components.language.mining.documents import LONGEST, Sentence, sentences
from peis_components.language.mining.evidence import Evidence, Force, evidence, is_action, is_thing
from peis_components.language.mining.words import base_form, singular

MOST_BYTES = 5 << 20
_OUTWEIGHED = 3  # an outright denial stands unless more than this many sentences affirm for each that denies
_HTML = re.compile(r"\s*<(?:!doctype html|html|\?xml)", re.IGNORECASE)


@dataclass(frozen=True)
class Affordance:
    thing: str
    action: str
    strength: float  # the share of the sentences about the thing that affirm the action; 0 unless it is afforded
    afforded: bool | None  # None if the text only bans some ways of doing it
    sentences: list[str]  # those that bear out the verdict
    limits: list[str]  # the conditions that the text puts on its bans
    contrary: list[str]  # the sentences on the other side


@dataclass(frozen=True)
class Relation:
    """Two actions. In a sequence `first` comes before `second`; when nested, `second` is a part of `first`."""

    first: str
    second: str
    sentences: list[str]


class TextMiner:
    """Give it texts with `read` or `add`, and then ask."""

    def __init__(self) -> None:
        self.sentences: dict[str, list[Clause]] = {}  # each with its clauses
        self.skipped = 0  # sentences that were too long
        self._evidence: dict[tuple[str, str], dict[str, Evidence]] = defaultdict(dict)  # by sentence
        self._mentions: dict[str, set[str]] = defaultdict(set)
        self._names: set[str] = set()
        self._sequences: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        self._nestings: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)

    def read(self, path: str | Path, encoding: str = "utf-8-sig") -> Self:
        """Add a file of plain text, Markdown or HTML."""
        path = Path(path)
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
        if len(data) > MOST_BYTES:
            raise ValueError(f"it is over {MOST_BYTES >> 20} MiB. Split it.")
        if data.startswith((b"%PDF", b"PK\3\4", b"{\\rtf")):
            raise ValueError("it is not plain text, Markdown or HTML. Save it as one of those.")
        try:
            text = data.decode(encoding)
        except LookupError:
            raise ValueError(f'there is no encoding "{encoding}"') from None
        if "\0" in text:
            raise UnicodeError(f"it is not {encoding} text")
        return self.add(text, is_html=path.suffix.lower() in (".html", ".htm", ".xhtml") or bool(_HTML.match(text)))

    def add(self, text: str, is_html: bool = False) -> Self:
        topic: Phrase | None = None  # what "it" would mean
        previous, step = Sentence("", 0), None
        for sentence in sentences(text, is_html):
            if len(sentence.text) > LONGEST:
                self.skipped += 1
                continue
            if sentence.paragraph != previous.paragraph:
                topic = step = None
            parsed = parse(sentence.text)
            latest = _resolve(parsed.clauses, topic)
            topic = None if latest is topic and not sentence.is_step else latest
            self._count(sentence.text, parsed.clauses, parsed.phrases)
            done = [each for each in parsed.clauses if each.stance is Stance.AFFIRMS and is_action(each)]
            self._relate(sentence.text, done)
            for whole, part in _nested(parsed.clauses):
                if whole in done and part in done:
                    _note(self._nestings, whole.action, part.action, sentence.text)
            if steps := [each.action for each in done if each.opener in ("", "then") and not each.subjects]:
                if step and (sentence.is_step or re.match(r"(?i)then\b|next\b|after that\b|finally\b", sentence.text)):
                    _note(self._sequences, step, steps[0], f"{previous.text} {sentence.text}")
                step = steps[-1]
            else:
                step = None
            previous = sentence
        return self

    def affords(self, thing: str, action: str) -> bool | None:
        """Return None if the texts don't say."""
        key = singular(thing), base_form(action)
        return self._judged(*key).afforded if key in self._evidence else None

    def affordances(self, thing: str | None = None) -> list[Affordance]:
        """List the most mentioned things first, each with its strongest actions first."""
        names = self._names if thing is None else {singular(thing)}
        found = [self._judged(name, action) for name, action in self._evidence if name in names]
        return sorted(
            found, key=lambda each: (-len(self._mentions[each.thing]), each.thing, -each.strength, each.action)
        )

    def sequences(self) -> list[Relation]:
        return _listed(self._sequences)

    def nestings(self) -> list[Relation]:
        return _listed(self._nestings)

    def _count(self, sentence: str, clauses: list[Clause], phrases: list[Phrase]) -> None:
        self.sentences[sentence] = clauses
        found = [each for clause in clauses for each in evidence(clause)]
        for phrase in [*filter(is_thing, phrases), *(each.thing for each in found)]:
            self._names.add(phrase.name)
            for name in (phrase.name, phrase.head):
                self._mentions[name].add(sentence)
        for each in sorted(found, key=lambda each: each.force):
            self._evidence[each.thing.name, each.action][sentence] = each
            # What a back door affords, some door does. What it doesn't, another may.
            if each.force is Force.AFFIRMS:
                self._evidence[each.thing.head, each.action].setdefault(sentence, each)

    def _relate(self, sentence: str, clauses: list[Clause]) -> None:
        for one, other in pairwise(clauses):
            is_leading = one is clauses[0] and not other.opener
            main, minor = (other, one) if is_leading else (one, other)
            if minor.opener in ("before", "then", "until"):
                _note(self._sequences, main.action, minor.action, sentence)
            elif minor.opener in ("after", "once"):
                _note(self._sequences, minor.action, main.action, sentence)

    def _judged(self, thing: str, action: str) -> Affordance:
        found = self._evidence[thing, action]
        counts = Counter(each.force for each in found.values())
        affirming = [sentence for sentence, each in found.items() if each.force is Force.AFFIRMS]
        banning = [sentence for sentence, each in found.items() if each.force is not Force.AFFIRMS]
        limits = [" ".join(found[sentence].limits) for sentence in banning]
        limits = list(dict.fromkeys(filter(None, limits)))
        if len(affirming) > _OUTWEIGHED * counts[Force.DENIES]:
            strength = len(affirming) / len(self._mentions[thing])
            return Affordance(thing, action, round(strength, 4), True, affirming, limits, banning)
        afforded = False if counts[Force.DENIES] or counts[Force.DENIES_IF] else None
        return Affordance(thing, action, 0.0, afforded, banning, limits, affirming)


def _nested(clauses: list[Clause]) -> Iterator[tuple[Clause, Clause]]:
    """Yield wholes and parts. One of the two is an instruction, and the other stands next to it."""
    for one, other in pairwise(clauses):
        if one.is_instruction and other.opener == "by" and other.is_gerund:
            yield one, other
        elif one.is_instruction and _is_ongoing(other):
            yield other, one
        elif other.is_instruction and one is clauses[0] and (_is_ongoing(one) or one.opener == "to"):
            yield one, other


def _is_ongoing(clause: Clause) -> bool:
    return clause.opener in ("when", "while") and clause.is_gerund and not clause.subjects


def _resolve(clauses: list[Clause], topic: Phrase | None) -> Phrase | None:
    """Take "it" and "them" for the last thing that something was done to, and return that thing."""
    for clause in clauses:
        if topic:
            pronouns = ("it",) if topic.text == topic.name else ("them", "they")
            for phrases in (clause.objects, clause.adjuncts):
                phrases[:] = [replace(topic, preposition=p.preposition) if p.text in pronouns else p for p in phrases]
        candidates = clause.subjects if clause.action == "be" else clause.objects or clause.adjuncts[:1]
        topic = next(filter(is_thing, candidates), topic)
    return topic


def _note(relations: dict[tuple[str, str], dict[str, None]], first: str, second: str, sentence: str) -> None:
    if first != second:
        relations[first, second][sentence] = None


def _listed(relations: dict[tuple[str, str], dict[str, None]]) -> list[Relation]:
    found = [Relation(first, second, list(texts)) for (first, second), texts in relations.items()]
    return sorted(found, key=lambda each: (-len(each.sentences), each.first, each.second))
