"""Gives an input its values in the frame that it asks for."""
