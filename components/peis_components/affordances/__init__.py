"""What a body can do with a thing: from episodes to models and triples, and from triples to a map."""
