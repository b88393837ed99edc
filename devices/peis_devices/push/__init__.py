"""A simulated table on which a robot pushes things."""
