"""Builds the adapter of each platform whose variables are set. The others are not even imported."""

import os

from adapters.base import Adapter, Parts
from sayso.settings import variables


def chat_platforms(parts: Parts) -> list[Adapter]:
    adapters: list[Adapter] = []
    prefixes = {name.upper().partition("_")[0] for name, value in os.environ.items() if value}
    if "SLACK" in prefixes:
        from adapters.slack import SlackAdapter, SlackSettings

        with variables("SLACK_"):
            slack = SlackSettings()
        if slack.enabled:
            adapters.append(SlackAdapter(slack, parts))
    if "TEAMS" in prefixes:
        from adapters.teams import TeamsAdapter, TeamsSettings

        with variables("TEAMS_"):
            teams = TeamsSettings()
        if teams.enabled:
            adapters.append(TeamsAdapter(teams, parts))
    return adapters
