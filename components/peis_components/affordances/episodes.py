"""One try of an action on an object, as every learner takes it."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

Name = Annotated[str, Meta(max_length=200)]
Channels = dict[str, Any]

_MOST_CHANNELS = 200


class Stage(Struct):
    """A part of an action, and what was newly perceived just before it."""

    action: Name
    seen: Any = {}


class Episode(Struct):
    stream: Name
    number: Annotated[int, Meta(ge=1)]
    action: Name
    object: Any
    effect: Any
    agent: Name = ""
    body: Name = ""
    stages: Annotated[list[Stage], Meta(max_length=20)] = []


def as_row(features: Any) -> Any:
    return [features[name] for name in sorted(features)] if isinstance(features, dict) else features


def as_channels(features: Any, prefix: str) -> Channels:
    """Name a row's numbers by their places, and check that each channel is a number, a boolean or a short text."""
    if isinstance(features, list | np.ndarray):
        features = {f"{prefix}{index}": each for index, each in enumerate(np.ravel(features).tolist())}
    if not isinstance(features, dict) or len(features) > _MOST_CHANNELS:
        raise ValueError(f"features must be a row, or named channels, of up to {_MOST_CHANNELS}")
    for name, value in features.items():
        is_fit = len(value) <= 200 if isinstance(value, str) else isinstance(value, int | float) and abs(value) < 1e30
        if not (is_fit and isinstance(name, str)):
            raise ValueError(f"the channel {name} is {value!r:.40}, and not a finite number, a boolean or a short text")
    return features
