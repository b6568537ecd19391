"""A stand-in for Microsoft Teams on loopback. It enforces the platform's rules, and plays its people."""

from tests.fakes.teams.driver import FakeTeams
from tests.fakes.teams.identity import APP_ID, PASSWORD, TENANT

__all__ = ["APP_ID", "PASSWORD", "TENANT", "FakeTeams"]
