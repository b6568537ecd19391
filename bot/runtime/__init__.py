"""Takes inputs in, keeps their turns running, and removes what is old."""
