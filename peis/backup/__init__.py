"""A copy of this host's state in one file, and the way back from it."""
