"""What is seen, and which thing it is."""

TYPES = {
    "Percepts": {
        "shape": {"seen": "list"},
        "unit": "m",
        "about": "each object's `shape`, `colour`, `size`, `place` and `heading`",
    },
    "Anchors": {
        "shape": {"anchors": "list"},
        "unit": "m",
        "about": "percepts that last, each with the `thing` that it is",
    },
}
