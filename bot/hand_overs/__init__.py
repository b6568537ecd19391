"""Passes a request on to people: its cards, their buttons, and the one reminder."""
