"""Home Assistant's dialect of Jinja, as a program of its own. It imports nothing of peis, so that it starts quickly."""
