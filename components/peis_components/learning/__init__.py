"""Learning what objects afford, with no labels. Nothing here needs an ecology."""

from peis_components.learning.affordance import AffordanceLearner
from peis_components.learning.cross_modal import CrossModalLVQ
from peis_components.learning.model import AffordanceModel, NamedLearner, Prediction
from peis_components.learning.olvq import OLVQ1
from peis_components.learning.storage import dumps, load, load_model, loads, loads_model, save

__all__ = [
    "OLVQ1",
    "AffordanceLearner",
    "AffordanceModel",
    "CrossModalLVQ",
    "NamedLearner",
    "Prediction",
    "dumps",
    "load",
    "load_model",
    "loads",
    "loads_model",
    "save",
]
