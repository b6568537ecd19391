"""Which vector store each folder goes into.

One search takes two stores and one filter. So folders share a store, and the filter picks among them by an
attribute. A store that somebody else fills lacks the attribute and can only be searched with no filter:
a folder that is searched beside one therefore needs a store to itself.
"""

from collections.abc import Collection, Mapping, Sequence

from bot.config import Config, Knowledge

MAX_STORES = 2
SHARED = "shared"
LOCAL = "local"
"""The place of a base that is in no vector store."""
ATTRIBUTE = "knowledge"


def place_of(name: str, apart: Collection[str]) -> str:
    return f"only {name}" if name in apart else SHARED


def _beside_foreign_store(names: Sequence[str], knowledge: Mapping[str, Knowledge]) -> set[str]:
    names = [name for name in names if knowledge[name].is_at_provider]
    folders = {name for name in names if knowledge[name].path}
    return folders if len(folders) < len(set(names)) else set()


def kept_apart(config: Config) -> set[str]:
    """The folders that need a store to themselves."""
    return {
        name
        for profile in config.profiles.values()
        for name in _beside_foreign_store(profile.knowledge, config.knowledge)
    }


def check_profile(
    names: Sequence[str], knowledge: Mapping[str, Knowledge], apart: Collection[str] = ()
) -> None:
    """Raises ValueError if no single search reaches exactly these bases."""
    names = [name for name in names if knowledge[name].is_at_provider]
    apart = {*apart, *_beside_foreign_store(names, knowledge)}
    stores = {knowledge[name].vector_store or place_of(name, apart) for name in names}
    if len(stores) > MAX_STORES:
        raise ValueError(
            f"{', '.join(names)} need {len(stores)} vector stores, and one search takes {MAX_STORES}. "
            "Each vector_store counts as one, and so does each path that any profile names beside a "
            "vector_store; all other paths count as one together. Name fewer, or give them all a path"
        )


def check_config(config: Config) -> None:
    """`check_profile` for every profile, given what the others ask for."""
    apart = kept_apart(config)
    for name, profile in config.profiles.items():
        try:
            check_profile(profile.knowledge, config.knowledge, apart)
        except ValueError as error:
            raise ValueError(f"profiles.{name}.knowledge: {error}") from None
