"""The objects in a depth image, their features, and what a push does to them. Nothing here needs an ecology."""

from peis_components.perception.function_from_shape.recogniser import FunctionRecogniser, functions
from peis_components.perception.motion import EFFECT_FEATURES, LostTrack, effect_features
from peis_components.perception.segmentation import objects
from peis_components.perception.shape import OBJECT_FEATURES, BlindCamera, EmptyScene, Sighting, sight

__all__ = [
    "EFFECT_FEATURES",
    "OBJECT_FEATURES",
    "BlindCamera",
    "EmptyScene",
    "FunctionRecogniser",
    "LostTrack",
    "Sighting",
    "effect_features",
    "functions",
    "objects",
    "sight",
]
