"""One chain for each thread, whose prefix never changes."""
