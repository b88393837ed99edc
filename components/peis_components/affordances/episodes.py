"""One try of an action on an object, as every learner takes it."""

import math
import re
from collections.abc import Iterable
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

Name = Annotated[str, Meta(max_length=200)]
Channels = dict[str, Any]

_MOST_CHANNELS = 2000


class Term(Struct):
    """What a feature is called, and perhaps how to say that it is low or high."""

    name: Name
    low: Name = ""
    high: Name = ""


class Stage(Struct):
    """A part of an action, and what was newly perceived just before it."""

    action: Name
    seen: Any = {}


class Episode(Struct, omit_defaults=True):
    stream: Name
    number: Annotated[int, Meta(ge=1)]
    action: Name
    object: Any
    effect: Any
    agent: Name = ""
    body: Name = ""
    stages: Annotated[list[Stage], Meta(max_length=20)] = []
    # These help people to see what was learned, and are not kept.
    object_terms: Any = None
    effect_terms: Any = None
    picture: Any = None


def named(features: Any, terms: Any) -> Any:
    """Return a row as named channels, in its own order, if its terms name each number. Sort what is named already."""
    if isinstance(features, dict):
        return dict(sorted(features.items(), key=lambda item: str(item[0])))
    names = [channel_of(each) for each in read_terms(terms)]
    if isinstance(features, list | np.ndarray) and 0 < len(features) == len(set(names)) == len(names):
        return dict(zip(names, features.tolist() if isinstance(features, np.ndarray) else features, strict=True))
    return features


def read_terms(terms: Any) -> list[Term]:
    """They are a help to people, so misshapen ones are no reason to turn an episode down."""
    try:
        return msgspec.convert(terms, list[Term])
    except msgspec.ValidationError:
        return []


def channel_of(term: Term) -> str:
    return term.name.replace(" ", "_")


def as_channels(features: Any, prefix: str) -> Channels:
    """Name a row's numbers by their places, and check that each channel is a number, a boolean or a short text."""
    if isinstance(features, list | np.ndarray):
        features = {f"{prefix}{index}": each for index, each in enumerate(np.ravel(features).tolist())}
    if not isinstance(features, dict) or len(features) > _MOST_CHANNELS:
        raise ValueError(f"features must be a row of numbers, or named channels, of up to {_MOST_CHANNELS:,}")
    for name, value in features.items():
        is_fit = len(value) <= 200 if isinstance(value, str) else isinstance(value, int | float) and abs(value) < 1e30
        if not (is_fit and isinstance(name, str)):
            shown = "NaN" if isinstance(value, float) and math.isnan(value) else f"{value!r:.40}"
            raise ValueError(f"the channel {name} is {shown}, and not a finite number, a boolean or a short text")
    return features


def is_numbered(channels: Iterable[str]) -> bool:
    """Tell whether these are the channels of a row that came with no names."""
    return all(re.fullmatch(r"(in|out)_\d+", name) for name in channels)
