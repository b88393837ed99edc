"""What a person means to do: where they are walking to, and what their hand is after."""

from peis_components.people.intentions.features import Frame
from peis_components.people.intentions.goal_model import GoalModel
from peis_components.people.intentions.hand_model import Example, HandModel
from peis_components.people.intentions.hand_watcher import HandWatcher, Intention
from peis_components.people.intentions.storage import load, save
from peis_components.people.intentions.walking import Heading, Walk

__all__ = ["Example", "Frame", "GoalModel", "HandModel", "HandWatcher", "Heading", "Intention", "Walk", "load", "save"]
