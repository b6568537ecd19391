"""The SLACK_* variables."""

from typing import Literal, Self

from pydantic import HttpUrl, PositiveFloat, PositiveInt, SecretStr, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict


class SlackSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SLACK_", env_ignore_empty=True, hide_input_in_errors=True)

    bot_token: SecretStr | None = None
    app_token: SecretStr | None = None
    signing_secret: SecretStr | None = None
    api_url: HttpUrl = HttpUrl("https://slack.com/api/")
    timeout_seconds: PositiveFloat = 15

    streaming: Literal["always", "direct", "never"] = "always"
    """In a channel only the asker sees a stream grow, so some prefer edits there."""
    stream_seconds: PositiveFloat = 240
    """Slack ends a stream after about five minutes, however busy it is."""
    stream_interval: PositiveFloat = 1
    edit_interval: PositiveFloat = 3

    # The least that Slack's rate tiers promise, where it names one. They count per method and workspace.
    streams_per_minute: PositiveInt = 20
    appends_per_minute: PositiveInt = 100
    edits_per_minute: PositiveInt = 50
    posts_per_minute: PositiveInt = 300
    channel_posts_per_second: PositiveInt = 1
    statuses_per_minute: PositiveInt = 300
    other_calls_per_minute: PositiveInt = 100
    reads_per_minute: PositiveInt = 40
    """For reading channels. The rest of Tier 3's 50 is left to the threads that are being answered."""

    @property
    def enabled(self) -> bool:
        return self.bot_token is not None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not self.bot_token:
            if self.app_token or self.signing_secret:
                raise ValueError("set SLACK_BOT_TOKEN too: the Bot User OAuth Token, which starts with xoxb-")
            return self
        if not (self.app_token or self.signing_secret):
            raise ValueError("set SLACK_APP_TOKEN (Socket Mode) or SLACK_SIGNING_SECRET (HTTP) too")
        _check_token("SLACK_BOT_TOKEN", self.bot_token, "xoxb-")
        if self.app_token:
            _check_token("SLACK_APP_TOKEN", self.app_token, "xapp-")
        return self


def _check_token(variable: str, token: SecretStr, prefix: str) -> None:
    value = token.get_secret_value()
    if not value.startswith(prefix) or value.split() != [value]:
        raise ValueError(f"{variable} must start with {prefix} and hold no spaces")
