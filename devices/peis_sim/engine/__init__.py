"""What is true in a simulated world, how it moves, and what ideal sensors would measure."""
