"""What is seen, and which thing it is."""

TYPES = {
    "Percepts": {
        "shape": {"seen": "list"},
        "unit": "m",
        "about": "each object's `shape`, `colour`, `size`, `place` and `heading`; the look's `view` and `time`",
    },
    "Functions": {
        "shape": {"things": "list"},
        "unit": "m, rad",
        "about": "each thing in view, with what it `serves` as, its `front`, and the requirements that it `failed`",
    },
    "Anchors": {
        "shape": {"anchors": "list"},
        "unit": "m",
        "about": "percepts that last, each with the `thing` that it is; the ids of those that have `gone`",
    },
}
