"""The console's admin pages. They only read."""

from adapters.console.admin.views import AdminPages

__all__ = ["AdminPages"]
