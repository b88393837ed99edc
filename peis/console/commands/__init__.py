"""Every change that a page asks for: how it is offered, sent once and in time, and followed to its outcome."""
