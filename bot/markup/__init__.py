"""Plain text and Markdown: cutting, quoting and escaping them."""
