"""What the journal and the history say, for the pages and the API."""
