"""Connects what observers see with the things that describe themselves."""
