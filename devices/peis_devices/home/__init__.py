"""The simulated flat with several robots, things that move, and a resident."""
