"""The model's calls to the browser, and the way to the sandbox."""
