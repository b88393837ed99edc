"""Judges run the demos and score them. They alone read the true state, and they never help."""
