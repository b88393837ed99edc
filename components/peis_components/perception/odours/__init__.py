"""Names a smell from an electronic nose's readings."""
