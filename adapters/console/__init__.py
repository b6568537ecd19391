"""The console: a chat page and the admin pages, for whoever signs in."""

from adapters.console.adapter import ConsoleAdapter
from adapters.console.app import console_app
from adapters.console.roles import needs

__all__ = ["ConsoleAdapter", "console_app", "needs"]
