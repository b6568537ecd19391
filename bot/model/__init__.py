"""The Responses API, behind a small closed set of events."""
