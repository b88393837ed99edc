"""Who gets into the console, and what each token then sees and does."""
