"""Command line, settings, HTTP servers, wiring and the demo."""
