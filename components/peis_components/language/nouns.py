"""The words for kinds of thing. Those that a scene's things have are known too."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

ANYTHING = ("thing", "object", "item", "one")

_SYNONYMS = [
    ("box", "cardboard box", "carton", "crate", "parcel", "package"),
    ("bin", "dustbin", "wastebasket", "waste bin", "waste basket", "rubbish bin", "trash can", "trash bin", "trashcan"),
    ("bin", "garbage can", "garbage bin", "wastepaper basket", "waste paper basket"),
    ("sofa", "couch", "settee"),
    ("shelf", "bookshelf", "bookcase", "shelving unit"),
    ("cupboard", "cabinet"),
    ("cup", "mug"),
    ("can", "tin"),
    ("fridge", "refrigerator"),
    ("television", "tv"),
    ("plant", "pot plant", "potted plant", "houseplant"),
    ("ball", "sphere"),
    ("rug", "carpet"),
    ("lamp", "floor lamp"),
    ("door", "doorway"),
]
_KINDS_OF = {
    "chair": ("armchair",),
    "seat": ("chair", "armchair", "stool", "sofa", "couch", "bench"),
    "table": ("desk",),
    "container": ("box", "bin", "basket", "bucket", "crate", "bowl", "cup", "mug"),
    "bag": ("backpack", "handbag", "briefcase"),
}
_OTHERS = "bed book bottle cube cylinder laptop piano pillow cushion suitcase toy vase wardrobe window"

COMMON = {*ANYTHING, *_OTHERS.split(), *_KINDS_OF, *(noun for row in (*_SYNONYMS, *_KINDS_OF.values()) for noun in row)}

# The left of these is that of someone on them. The left of any other thing is that of someone who faces it.
OCCUPIED = {"seat", "bed", *_KINDS_OF["seat"]}


def words(text: str) -> str:
    """Return a name or a sentence in lower case, with one space between its words and signs."""
    plain = unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'").replace("\ufeff", "")
    return " ".join(re.findall(r"'s\b|[^\W_]+(?:'(?!s\b)[^\W_]+)?|[^\w\s,\"\u201c\u201d-]", plain))


def forms(nouns: Iterable[str]) -> dict[str, tuple[str, bool]]:
    """Return the noun of each form, and whether that form is its plural."""
    known = sorted(COMMON.union(nouns))
    return {_plural(each): (each, True) for each in known} | {each: (each, False) for each in known}


def _plural(noun: str) -> str:
    return (
        re.sub(r"(?:(?<=[sx])|(?<=[cs]h))$", "e", re.sub(r"(?<=l)f$", "ve", re.sub(r"(?<=[^aeiou])y$", "ie", noun)))
        + "s"
    )


def nouns_in(names: Iterable[str]) -> set[str]:
    """A `tall-parcel` is also a parcel, and a `coffee table` a table."""
    whole = set(map(words, names)) - {""}
    last = {noun for each in whole for noun in re.findall(r"([^\W\d]+)[\d ]*$", each)}
    return whole | last


def fitting(noun: str, nouns: Sequence[set[str]]) -> list[bool]:
    """Tell which things a noun fits, given the nouns of each. A synonym counts only if nothing has the very word."""
    if noun in ANYTHING:
        return [bool(each) for each in nouns]
    meant = {noun, *_KINDS_OF.get(noun, ())}
    if not any(noun in each for each in nouns):
        meant |= _synonyms(_synonyms([noun]))
    return [not meant.isdisjoint(each) for each in nouns]


def _synonyms(nouns: Iterable[str]) -> set[str]:
    return {other for noun in nouns for row in _SYNONYMS if noun in row for other in row}
