"""From an object and a stroke to an episode, and from episodes to predictions."""

TYPES = {
    "ObjectFeatures": {
        "shape": {"features?": "any", "position?": "array", "time": "number"},
        "about": "of the thing in view, if any",
    },
    "Stroke": {
        "parent": "Manipulator",
        "shape": {"action": "text", "time": "number"},
        "about": "an arm starts an action; an event",
    },
    "EffectFeatures": {
        "shape": {"features?": "any", "problem?": "text", "time": "number", "until": "number"},
        "about": "of what followed the stroke of that time",
    },
    "Episode": {
        "shape": {"stream": "text", "number": "number", "action": "text", "object": "any", "effect": "any"},
        "about": "an object's features and an action's effect on it, numbered from 1 in its stream",
    },
    "Receipt": {
        "shape": {"stream": "text", "number": "number"},
        "about": "an episode is learned and saved, or has a `problem`",
    },
    "Prediction": {"shape": {"actions": "any"}, "about": "each action's `class`, `confidence` and `effect`"},
    "Choice": {
        "shape": {"action?": "text", "probability?": "number", "why": "text", "met?": "boolean"},
        "about": "what a chooser did with the last thing, and whether that met its goal",
    },
    "Affordances": {"shape": {"models": "list"}, "about": "what a learner knows of each action"},
}
