"""Transports, keys and discovery: the only code that touches a socket."""
