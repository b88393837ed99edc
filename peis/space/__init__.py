"""The tuple space as a state machine: it takes messages and `now`, and returns messages and its next timer."""
