"""What happened: the journal of decisions and requests, and the history of values."""
