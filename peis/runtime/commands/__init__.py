"""The device's end of a command: who holds each writable output, what is sent to it, and what is owed to it."""
