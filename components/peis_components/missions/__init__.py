"""Plans over affordances, and the gripper's work that carries them out."""
