"""A simulated arena: two rooms, a door that a weight on a switch holds open, and cans of which only some lift."""
