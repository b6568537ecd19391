"""A knowledge base: a folder, a vector store or SharePoint."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote

from pydantic import AfterValidator, Field, HttpUrl, ValidationInfo, model_validator

from bot.config.fields import (
    ConfigTable,
    Id,
    beside_config,
)
from bot.config.servers import OAuthClient


def _sharepoint_url(url: HttpUrl) -> HttpUrl:
    if url.scheme != "https" or url.username or re.search(r'[?#"*]|/:\w:/|\.aspx$', unquote(str(url))):
        raise ValueError(
            "write the address of a site, library or folder, such as https://example.sharepoint.com/sites/hr, "
            "and not that of a page or a sharing link"
        )
    return url


def _graph_url(url: str) -> str:
    if not re.fullmatch(r"(https://[\w.-]+|http://127\.0\.0\.1)(:\d+)?/?", url):
        raise ValueError("write only https:// and the host, such as https://graph.microsoft.us")
    return url.rstrip("/")


class Knowledge(ConfigTable):
    path: Annotated[Path, AfterValidator(beside_config)] | None = None
    vector_store: str | None = None
    sharepoint: Annotated[HttpUrl, AfterValidator(_sharepoint_url)] | None = None
    oauth: OAuthClient = OAuthClient()
    graph_url: Annotated[str, AfterValidator(_graph_url)] = "https://graph.microsoft.com"
    base_url: HttpUrl | None = None
    chunk_tokens: int = Field(800, ge=100, le=4096)
    index: Literal["provider", "local"] = "provider"
    embeddings: str | None = Field(None, min_length=1)
    readers: dict[Annotated[str, Field(min_length=1)], list[Id]] = {}
    """By a glob over paths, who may read those documents. The others are for everybody."""
    in_channels: bool = False
    sync_minutes: float | None = Field(None, ge=0)

    @model_validator(mode="before")
    @classmethod
    def _local_where_needed(cls, data: Any, info: ValidationInfo) -> Any:
        if not isinstance(data, dict) or not (data.get("readers") or data.get("embeddings")):
            return data
        if data.get("index", "local") != "local" or "path" not in data:
            raise ValueError('readers and embeddings need a path, and index = "local"')
        folder = beside_config(Path(str(data.get("embeddings"))), info)
        return data | {"index": "local"} | ({"embeddings": str(folder)} if folder.is_dir() else {})

    @property
    def is_local(self) -> bool:
        return self.path is not None and self.index == "local"

    @property
    def is_uploaded(self) -> bool:
        return self.path is not None and self.index == "provider"

    @property
    def is_at_provider(self) -> bool:
        return self.is_uploaded or self.vector_store is not None

    @property
    def sync_seconds(self) -> float:
        """How often the service syncs it. Zero for never."""
        return 60 * (15 * self.is_local if self.sync_minutes is None else self.sync_minutes) * bool(self.path)

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if sum(each is not None for each in (self.path, self.vector_store, self.sharepoint)) != 1:
            raise ValueError(
                'give either path = "folder" or vector_store = "vs_…" or sharepoint = "https://…"'
            )
        if not self.sharepoint and self.oauth != OAuthClient():
            raise ValueError("oauth is only for sharepoint")
        if self.sharepoint and not (
            self.oauth.client_secret_env and str(self.oauth.issuer).endswith("/v2.0")
        ):
            raise ValueError(
                "sharepoint needs an oauth table with client_id, client_secret_env and "
                'issuer = "https://login.microsoftonline.com/<tenant id>/v2.0"'
            )
        return self
