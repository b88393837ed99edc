"""Turns the ecology's tuples into an observation."""
