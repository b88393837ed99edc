"""Who is where in a home, and what its rooms are kept like."""

TYPES = {
    "OccupiedRoom": {"shape": "text", "about": "the room in which someone was last seen"},
    "Lighting": {
        "shape": "boolean",
        "about": "a `room` is lit while someone is in it; true while the lamps are on",
    },
    "Comfort": {"shape": "number", "unit": "°C", "about": "a `room` is kept warm; its temperature"},
}
