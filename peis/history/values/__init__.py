"""The values and events that `history:` keeps."""
