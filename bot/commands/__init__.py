"""Commands are whole messages, so they work in threads on every platform."""
