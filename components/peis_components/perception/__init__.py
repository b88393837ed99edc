"""Features of an object and of what a push does to it, from images. Nothing here needs an ecology."""

from peis_components.perception.motion import EFFECT_FEATURES, LostTrack, effect_features
from peis_components.perception.shape import OBJECT_FEATURES, BlindCamera, EmptyScene, Sighting, sight

__all__ = [
    "EFFECT_FEATURES",
    "OBJECT_FEATURES",
    "BlindCamera",
    "EmptyScene",
    "LostTrack",
    "Sighting",
    "effect_features",
    "sight",
]
