"""What a person means to do."""

TYPES = {
    "Destination": {
        "shape": {"probabilities": "any", "speed": "number"},
        "about": "the `room` that someone walks to, or null while they stand; the room that they are `in`",
    },
    "Ways": {
        "shape": "list",
        "unit": "m",
        "about": "where someone may walk next: each way's `points` in the frame `map`, and its `probability`",
    },
    "Approach": {"parent": "Detection", "about": "someone is about to enter a `room`"},
    "Intention": {
        "shape": {"time": "number", "probability": "number"},
        "about": "a hand's `action` and its `target`, which are null while it rests",
    },
    "Doing": {"shape": "text", "about": "a hand's action and its target, such as `reach cup`, or else `rest`"},
    "MakingWay": {"shape": "boolean", "about": "a robot keeps out of people's way; true while it moves or waits aside"},
}
