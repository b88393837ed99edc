"""Acting on learned affordances: from episodes to triples, and from triples to maps, plans and recovery."""
