"""Routes activities with botbuilder-core. No other module imports it, and it never touches the network."""

from typing import Any, NoReturn

from botbuilder.core import BotAdapter, TurnContext
from botbuilder.core.teams import TeamsActivityHandler
from botbuilder.schema import Activity, ChannelAccount, InvokeResponse, ResourceResponse

from adapters.teams.activity import Incoming
from adapters.teams.connector import Json
from adapters.teams.events import TeamsEvents

INCOMING = "sayso.incoming"
ANSWER = "sayso.answer"


def _incoming(context: TurnContext) -> Incoming:
    activity: Incoming = context.turn_state[INCOMING]
    return activity


class _Handler(TeamsActivityHandler):  # type: ignore[misc]
    """Routes each kind of activity. Reactions fall to the SDK's hooks, which do nothing."""

    def __init__(self, events: TeamsEvents) -> None:
        self._events = events

    async def on_message_activity(self, context: TurnContext) -> None:
        await self._events.message(_incoming(context))

    async def on_message_update_activity(self, context: TurnContext) -> None:
        await self._events.edited(_incoming(context))

    async def on_message_delete_activity(self, context: TurnContext) -> None:
        await self._events.deleted(_incoming(context))

    async def on_invoke_activity(self, context: TurnContext) -> InvokeResponse:
        # The SDK's own version drops the click's trigger, cannot answer with a notice and knows no feedback.
        activity = _incoming(context)
        match activity.name:
            case "adaptiveCard/action":
                return InvokeResponse(status=200, body=await self._events.click(activity))
            case "message/submitAction":
                await self._events.feedback(activity)
            case "fileConsent/invoke":
                await self._events.file_consent(activity)
            case _:
                return InvokeResponse(status=501, body={})
        return InvokeResponse(status=200, body={})

    async def on_installation_update_add(self, context: TurnContext) -> None:
        await self._events.installed(_incoming(context))

    async def on_installation_update_remove(self, context: TurnContext) -> None:
        await self._events.removed(_incoming(context))

    async def on_teams_members_added_dispatch(self, members: list[Any], _: Any, context: TurnContext) -> None:
        self._events.members_changed(activity := _incoming(context))
        if any(member.id == activity.recipient.id for member in members):
            await self._events.installed(activity)

    async def on_teams_members_removed_dispatch(
        self, members: list[Any], _: Any, context: TurnContext
    ) -> None:
        self._events.members_changed(activity := _incoming(context))
        if any(member.id == activity.recipient.id for member in members):
            await self._events.removed(activity)

    async def on_teams_channel_created(self, _channel: Any, _team: Any, context: TurnContext) -> None:
        await self._events.channel_changed(_incoming(context))

    on_teams_channel_renamed = on_teams_channel_restored = on_teams_channel_created

    async def on_teams_channel_deleted(self, _channel: Any, _team: Any, context: TurnContext) -> None:
        await self._events.channel_deleted(_incoming(context))

    async def on_teams_team_deleted(self, _team: Any, context: TurnContext) -> None:
        await self._events.removed(_incoming(context))

    on_teams_team_hard_deleted = on_teams_team_deleted


class ActivityRouter(BotAdapter):  # type: ignore[misc]
    def __init__(self, events: TeamsEvents) -> None:
        super().__init__()
        self._handler = _Handler(events)

    async def dispatch(self, activity: Incoming) -> tuple[int, Json | None]:
        """Handles an activity, and returns the HTTP answer's status and body."""
        # Only what the SDK routes by: its deserializer would cost more than all the rest of an event.
        routed = Activity(
            type=activity.type,
            channel_id=activity.channel_id,
            action=activity.action,
            members_added=[ChannelAccount(id=member.id) for member in activity.members_added],
            members_removed=[ChannelAccount(id=member.id) for member in activity.members_removed],
            channel_data={"eventType": activity.channel_data.event_type},
        )
        context = TurnContext(self, routed)
        context.turn_state[INCOMING] = activity
        await self.run_pipeline(context, self._handler.on_turn)
        answer = context.turn_state.get(ANSWER)
        return (answer.status, answer.body) if answer else (200, None)

    async def send_activities(
        self, context: TurnContext, activities: list[Activity]
    ) -> list[ResourceResponse]:
        """Keeps the answer to an invoke, which is the only thing that the handler sends this way."""
        (answer,) = activities
        context.turn_state[ANSWER] = answer.value
        return [ResourceResponse()]

    async def update_activity(self, *_: object) -> NoReturn:
        raise TypeError("Messages outlive the request that caused them, so they go through the Connector.")

    delete_activity = update_activity
