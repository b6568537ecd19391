"""What the process as a whole has: its metrics, its background jobs and its lease."""
