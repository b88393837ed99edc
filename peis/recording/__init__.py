"""Tuples in MCAP files, and their replay."""
