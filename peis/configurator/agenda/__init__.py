"""What becomes of tasks by themselves: their instances, their starts and ends, and their sets and calls."""
