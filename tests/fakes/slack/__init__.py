"""A stand-in for Slack that holds the bot to Slack's rules, and plays the people in the workspace."""

from tests.fakes.slack.people import FakeSlack

__all__ = ["FakeSlack"]
