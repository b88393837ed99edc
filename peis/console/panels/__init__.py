"""Loads the plug-ins' panels, runs them, and draws what they yield."""
