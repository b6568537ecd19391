"""A schedule, a webhook or a matching message fires an input, and its answer goes to a channel."""
