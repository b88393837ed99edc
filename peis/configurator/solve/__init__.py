"""Turns an observation into a decision: which components serve each task."""
