"""The web console: pages, a JSON API and metrics, all behind one token."""
