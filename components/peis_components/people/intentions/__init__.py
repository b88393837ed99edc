"""What a person means to do: where they are walking to, and what their hand is after."""

from peis_components.people.intentions.walking import Heading, Walk

__all__ = ["Heading", "Walk"]
