"""What an electronic nose reads, and what it makes of that."""

TYPES = {
    "Smell": {"shape": "list", "about": "one reading of each channel of an electronic nose; an event"},
    "Odour": {"shape": {"kind": "text", "confidence": "number"}, "about": "what a smell is of"},
}
