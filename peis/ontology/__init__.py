"""Types, functionality descriptions and conditions: what components say about themselves."""
