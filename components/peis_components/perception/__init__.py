"""The objects in a depth image, their features, and what a push does to them. Nothing here needs an ecology."""

from peis_components.perception.motion import EFFECT_FEATURES, LostTrack, effect_features
from peis_components.perception.segmentation import objects
from peis_components.perception.shape import OBJECT_FEATURES, BlindCamera, EmptyScene, Sighting, sight

__all__ = [
    "EFFECT_FEATURES",
    "OBJECT_FEATURES",
    "BlindCamera",
    "EmptyScene",
    "LostTrack",
    "Sighting",
    "effect_features",
    "objects",
    "sight",
]
