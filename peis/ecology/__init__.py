"""The ecology file, and the supervisor that runs what it declares."""
