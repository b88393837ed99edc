"""What the configurator reasons about: offers, tasks, rules and situations."""
