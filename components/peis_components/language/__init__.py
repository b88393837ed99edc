"""Words: what a person's sentence refers to and asks for."""

from peis_components.language.descriptions import NotUnderstood
from peis_components.language.dialogue import Dialogue, Order, Question
from peis_components.language.reference import Reference
from peis_components.language.scene import Scene, Thing
from peis_components.language.sentences import Names

__all__ = ["Dialogue", "Names", "NotUnderstood", "Order", "Question", "Reference", "Scene", "Thing"]
