"""What the bridges to a home share, so that a lamp has the same types and verbs whichever way it arrives."""
