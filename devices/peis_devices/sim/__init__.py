"""Simulated worlds and hardware. Only a run's judge may read a world's true state."""
