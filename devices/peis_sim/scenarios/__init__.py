"""What stands where, and what happens, in each simulated world."""
