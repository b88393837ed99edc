"""What things afford, by what an English text says. It follows Sen, "Use of affordances in geospatial ontologies"."""

from peis_components.language.mining.miner import Affordance, Relation, TextMiner
from peis_components.language.mining.proposals import Proposal, as_entries, as_yaml, propose

__all__ = ["Affordance", "Proposal", "Relation", "TextMiner", "as_entries", "as_yaml", "propose"]
