"""The console's admin pages."""

from adapters.console.admin.views import AdminPages

__all__ = ["AdminPages"]
