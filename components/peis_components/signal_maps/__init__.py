"""Interpersonal maps, after Hafner and Kaplan: which signals go together, and which follows which."""

from peis_components.signal_maps.signal_map import Link, SignalMap

__all__ = ["Link", "SignalMap"]
