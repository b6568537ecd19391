"""The browser service, a process of its own."""
