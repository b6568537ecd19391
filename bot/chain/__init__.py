"""One `previous_response_id` chain for each thread, whose prefix never changes."""
