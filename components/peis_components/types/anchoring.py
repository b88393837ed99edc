"""What is seen, and which thing it is."""

TYPES = {
    "Percepts": {
        "shape": {"seen": "list"},
        "unit": "m",
        "about": "each object's `shape`, `colour`, `size`, `place` and `heading`; the look's `view` and `time`",
    },
    "Anchors": {
        "shape": {"anchors": "list"},
        "unit": "m",
        "about": "percepts that last, each with the `thing` that it is; the ids of those that have `gone`",
    },
}
