"""An arm that learns what tools afford, and moves a puck with them."""

TYPES = {
    "ToolArm": {
        "parent": "Manipulator",
        "shape": {"reach": "any", "tools": "list"},
        "about": "an arm that can `grasp` one of its `tools`, `position` it and `slide` it",
    },
    "ToolTable": {
        "parent": "Predictor",
        "shape": {"tries": "any", "learns?": "boolean"},
        "about": "what each stroke of each tool does to a puck",
    },
    "Babbling": {"shape": "boolean", "about": "an arm tries its tools at random; true once it has tried them all"},
    "Fetching": {"shape": "boolean", "about": "an arm brings a puck to a goal with a tool; true once it is there"},
}
