"""One view for each tab of the console."""
