"""Tries a file of questions on the real turn, with no chat platform."""
