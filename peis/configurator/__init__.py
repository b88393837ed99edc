"""The self-configurator. Each look goes observe, solve, deploy, explain, and each hands the next an immutable value."""
