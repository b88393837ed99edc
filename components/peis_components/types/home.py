"""Who is where in a home."""

TYPES = {
    "OccupiedRoom": {"shape": "text", "about": "the room in which someone was last seen"},
}
