"""Runs the processes that an ecology file declares."""
