"""A first ecology file for a home that exists."""
