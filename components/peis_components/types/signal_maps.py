"""Which signals go together."""

TYPES = {
    "SignalMap": {
        "shape": {"signals": "list", "groups": "list", "links": "list", "suggestions": "list"},
        "unit": "s",
        "about": "signals placed by what they tell of each other, who follows whom, and rooms for those that have none",
    },
}
