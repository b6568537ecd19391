"""What one file may be. A file past a limit is refused before it is read."""

MB = 1024 * 1024

MAX_BYTES = 50 * MB
MAX_UNPACKED_BYTES = 300 * MB
MAX_PARTS = 20_000
"""Office files are zip archives, and this many members is far more than any of them has."""
MAX_PAGES = 1_000
MAX_PIXELS = 120_000_000
MAX_MEMORY = 2048 * MB
"""Of a worker process. It stops what no header gives away, such as a compressed stream inside a PDF."""
