"""Turns the files that people save into text, for knowledge bases and for attachments."""
