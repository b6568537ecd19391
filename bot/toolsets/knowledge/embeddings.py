"""Turns texts into vectors, at a model server or on this machine. Imported only where a base has `embeddings`."""

import asyncio
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from bot.config import Config
from bot.model.sdk import openai
from bot.toolsets.knowledge.remote import explain
from storage.database import Database
from storage.vectors import Vectors, VectorStore

_AT_ONCE = 32
_NEEDED = ("accept", "authorization", "content-type")


class NoEmbeddings(Exception):
    """The text says why, for an admin."""


@cache
def _onnx(name: str) -> Any:
    """Loads a model from its folder, or from the hub."""
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    folder = Path(name) if Path(name).is_dir() else None
    if name.lower() not in (each["model"].lower() for each in TextEmbedding.list_supported_models()):
        file = "model.onnx" if folder and (folder / "model.onnx").exists() else "onnx/model.onnx"
        TextEmbedding.add_custom_model(
            name, PoolingType.MEAN, True, ModelSource(hf=name), dim=0, model_file=file
        )
    cache_folder = os.environ.get("FASTEMBED_CACHE_PATH") or str(Path.home() / ".cache" / "fastembed")
    # One thread, so that a sync leaves a core to the answers.
    return TextEmbedding(name, cache_folder, threads=1, specific_model_path=folder and str(folder))


class Embeddings:
    """A name in `[models]`, or one without a slash, is a server's model. Any other is a folder, or on the hub."""

    def __init__(self, name: str, config: Config, database: Database, client: "openai.AsyncOpenAI") -> None:
        table = config.models.get(name)
        self._name = (table and table.model) or name
        self._headers: dict[str, str | openai.Omit] = {}
        self.model = name if self._name == name else f"{name}={self._name}"
        """Stored with the vectors. It changes when a table of `[models]` names another model."""
        self.store = VectorStore(database, self.model)
        self._client = client if table or "/" not in name else None
        self._is_a_guess = self._client is not None and not table
        if table and table.url:
            # Never the provider's key, to another server, nor its headers, which may hold one.
            key = os.environ.get(table.key_env or "", "").strip() or "none"
            self._client = client.with_options(base_url=str(table.url), api_key=key)
            theirs = (each for each in client.default_headers if each.lower() not in _NEEDED)
            self._headers = {**dict.fromkeys(theirs, openai.omit), "Authorization": f"Bearer {key}"}

    async def test(self) -> None:
        """Raises `NoEmbeddings` unless the model answers."""
        await self._ask(["A test."])
        self._is_a_guess = False

    async def of(self, texts: Sequence[str]) -> Vectors:
        """Raises `NoEmbeddings`."""
        if self._is_a_guess:
            # The name may be that of a missing folder, whose owner means the texts to stay here.
            await self.test()
        rows: list[Any] = []
        for start in range(0, len(texts), _AT_ONCE):
            rows += await self._ask([*texts[start : start + _AT_ONCE]])
        if len(rows) != len(texts):
            raise NoEmbeddings(f"{self._name} gave {len(rows)} vectors for {len(texts)} texts.")
        vectors = np.array(rows, np.float32)
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
        return vectors

    async def _ask(self, texts: list[str]) -> list[Any]:
        try:
            if self._client is None:
                return await asyncio.to_thread(lambda: [*_onnx(self._name).embed(texts, batch_size=1)])
            answer = await self._client.embeddings.create(
                model=self._name, input=texts, encoding_format="float", extra_headers=self._headers
            )
            return [each.embedding for each in answer.data]
        except openai.APIError as error:
            raise NoEmbeddings(explain(error)) from None
        except Exception as error:
            raise NoEmbeddings(f"{self._name} could not be loaded: {error}") from None
