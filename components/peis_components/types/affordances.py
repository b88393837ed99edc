"""What a body can do with a thing, and the missions that are planned from that."""

TYPES = {
    "Predictor": {
        "shape": {"learns?": "boolean"},
        "about": "its component has the action `forecast`, and `record` too if it `learns`",
    },
    "Triples": {
        "parent": "Predictor",
        "shape": {"triples": "list", "learns?": "boolean"},
        "about": "affordances, each a cue, a behaviour and an outcome",
    },
    "AffordanceMap": {
        "shape": {"rooms": "any", "things": "list"},
        "unit": "m",
        "about": "what affords which act, and where",
    },
    "Exploring": {"shape": {"looked": "number", "tried": "number"}, "about": "a robot tries the things in a `room`"},
    "Finding": {"shape": "boolean", "about": "a robot looks for a thing that affords an `act`; true once it has one"},
    "Find": {
        "shape": {"act": "text", "called": "text", "place": "list", "why": "text", "probability": "number"},
        "unit": "m",
        "about": "the thing that a robot found for an act: what it is `called`, its `place`, and `why` it will do",
    },
    "Mission": {"shape": "boolean", "about": "a robot plans its way to a `goal`; true once it is there"},
}
