"""Where a robot is: from its wheels, its laser, or a camera above it."""
