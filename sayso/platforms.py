"""Builds the adapter of each platform whose variables are set."""

from adapters.base import Adapter, Parts
from adapters.slack import SlackAdapter, SlackSettings
from adapters.teams import TeamsAdapter, TeamsSettings
from sayso.settings import variables


def chat_platforms(parts: Parts) -> list[Adapter]:
    with variables("SLACK_"):
        slack = SlackSettings()
    with variables("TEAMS_"):
        teams = TeamsSettings()
    adapters: list[Adapter] = []
    if slack.enabled:
        adapters.append(SlackAdapter(slack, parts))
    if teams.enabled:
        adapters.append(TeamsAdapter(teams, parts))
    return adapters
