"""A simulator in which to try an ecology. It uses only the public API, and only a judge reads its true state."""
