"""The self-configurator. `ground`, `search`, `planner`, `explain` and `deploy` are pure; the rest is a component."""
