"""Shows a draft in chat: pacing, splitting and Markdown repair, written once for every platform."""
