"""Reads and checks an ecology file, and plans from it."""
