"""Turns all of those into reports."""
