"""Where a robot can go, and how it gets there."""
