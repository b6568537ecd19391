"""The stored question about a hold, its card, and its one decision."""
