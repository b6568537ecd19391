"""The console: a chat page for whoever holds its token."""

from adapters.console.adapter import ConsoleAdapter
from adapters.console.app import console_app

__all__ = ["ConsoleAdapter", "console_app"]
