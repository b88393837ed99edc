"""What the holder of a role may do, and how each process holds it to that."""
