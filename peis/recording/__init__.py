"""Tuples in MCAP files."""
