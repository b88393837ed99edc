"""What an operator sees and does. The command line, the console and its HTTP API share it."""
