"""What Teams sends, as far as we read it.

The SDK's own models drop the fields of entities, and cost far more to parse.
"""

from datetime import datetime
from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, field_validator
from pydantic.alias_generators import to_camel
from pydantic_core import PydanticUseDefault


class Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True, coerce_numbers_to_str=True)

    @field_validator("*", mode="before")
    @classmethod
    def _null_is_absent(cls, value: object) -> object:
        if value is None:
            raise PydanticUseDefault
        return value


class Named(Part):
    """A team, channel, chat, tenant or reply chain."""

    id: str = ""
    name: str = ""
    type: str = Field(default="", validation_alias=AliasChoices("type", "teamType"))

    @property
    def shared(self) -> bool:
        return self.type in ("shared", "sharedChannel")


class Account(Named):
    aad_object_id: str = Field(default="", validation_alias=AliasChoices("aadObjectId", "objectId"))
    role: str = ""
    user_role: str = ""
    tenant_id: str = ""
    user_principal_name: str = ""
    email: str = ""

    @property
    def is_bot(self) -> bool:
        return self.id.startswith("28:") or "bot" in (self.role, self.type)

    def is_from_outside(self, tenant: str) -> bool:
        return self.tenant_id.lower() not in ("", tenant)

    @property
    def is_guest(self) -> bool:
        return self.user_role.lower() in ("guest", "anonymous") or "#EXT#" in self.user_principal_name.upper()


class TeamsConversation(Named):
    conversation_type: str = ""


class Install(Part):
    selected_channel: Named = Named()


class ChannelData(Part):
    tenant: Named = Named()
    team: Named = Named()
    channel: Named = Named()
    chat: Named = Named()
    reply_chain: Named = Named()
    settings: Install = Install()
    event_type: str = ""


class QuotedReply(Part):
    sender_id: str = ""
    sender_name: str = ""
    preview: str = ""


class Entity(Part):
    type: str = ""
    text: str = ""
    mentioned: Account = Account()
    quoted_reply: QuotedReply = QuotedReply()
    timezone: str = ""
    locale: str = ""


class Enclosure(Part):
    """What Teams calls an attachment: a file, an image, a card or the message's HTML copy."""

    content_type: str = ""
    content_url: str = ""
    content: Any = None
    name: str = ""


class Incoming(Part):
    type: str = ""
    id: str = ""
    timestamp: datetime | None = None
    local_timestamp: str = ""
    local_timezone: str = ""
    locale: str = ""
    service_url: str = ""
    channel_id: str = ""
    sender: Account = Field(default=Account(), alias="from")
    recipient: Account = Account()
    conversation: TeamsConversation = TeamsConversation()
    channel_data: ChannelData = ChannelData()
    reply_to_id: str = ""
    text: str = ""
    entities: tuple[Entity, ...] = ()
    attachments: tuple[Enclosure, ...] = ()
    members_added: tuple[Account, ...] = ()
    members_removed: tuple[Account, ...] = ()
    action: str = ""
    name: str = ""
    value: Any = None

    @property
    def tenant(self) -> str:
        return self.channel_data.tenant.id.lower()


def text_at(value: object, *path: str) -> str:
    """The string at a path in free-form JSON, or an empty one."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""
