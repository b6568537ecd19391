"""The turns that people start in chat: by a message, and by a decision on a card."""
