"""Turns a decision into the next safe steps."""
