"""Learns what tools afford by trying them, after Stoytchev (2008), and uses them to move a puck."""
