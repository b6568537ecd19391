"""A search reaches exactly the bases that it names, and a citation leads to its document."""

import itertools

import pytest

from bot.draft import Source
from bot.toolsets.knowledge import bases as module
from bot.toolsets.knowledge.places import check_config, check_profile

FOLDERS = "".join(f"[knowledge.{name}]\npath = '{name}'\n" for name in ("hr", "it", "law", "pay"))


def found(world, search):
    return sorted(result["text"] for result in world.model.library.search(search.tool, "rules"))


async def fill(world, more=""):
    world.configure(FOLDERS + more)
    for name in ("hr", "it", "law", "pay"):
        world.write({"a.md": f"{name} rules"}, base=name)
    await world.sync()


async def test_any_choice_of_folders_reaches_those_and_no_other(world):
    await fill(world)
    shelf = world.library()
    for size in (1, 2, 3, 4):
        for names in itertools.combinations(("hr", "it", "law", "pay"), size):
            search = await shelf.search(names)
            assert found(world, search) == [f"{name} rules" for name in names]
            assert search == await shelf.search(names[::-1])
            assert search.grants > (await shelf.search(names[1:])).grants


async def test_a_folder_beside_a_foreign_store_waits_until_it_has_a_store_to_itself(world):
    wiki = f"[knowledge.wiki]\nvector_store = '{world.model.library.add_store({'w.md': 'wiki rules'})}'\n"
    await fill(world, wiki)
    world.configure(FOLDERS + wiki + "[profiles.default]\nknowledge = ['hr', 'wiki']")
    early = await world.library().search(["hr", "wiki"])
    assert (found(world, early), early.missing) == (["wiki rules"], ("hr",))
    await world.sync()
    assert found(world, await world.library().search(["hr", "wiki"])) == ["hr rules", "wiki rules"]
    assert found(world, await world.library().search(["hr", "it", "law"])) == [
        "hr rules",
        "it rules",
        "law rules",
    ]
    assert world.texts().count("hr rules") == 1


async def test_what_one_search_cannot_reach_is_refused(world):
    stores = FOLDERS + "[knowledge.wiki]\nvector_store = 'vs_1'\n"
    world.configure(stores)
    with pytest.raises(ValueError, match="hr, it, wiki need 3 vector stores"):
        check_profile(["hr", "it", "wiki"], world.config.knowledge)
    profiles = {"a": ["hr", "wiki"], "b": ["it", "wiki"], "c": ["hr", "law", "pay"], "d": ["hr", "it", "law"]}
    world.configure(
        stores + "".join(f"[profiles.{name}]\nknowledge = {bases}\n" for name, bases in profiles.items())
    )
    with pytest.raises(ValueError, match=r"profiles\.d\.knowledge"):
        check_config(world.config)


async def test_a_search_reads_nothing_while_fresh_and_then_notices_a_new_store(world, monkeypatch):
    world.write({"a.md": "Rules"})
    shelf = world.library()
    assert (await shelf.search(["handbook"])).tool is None
    await world.sync()
    monkeypatch.setattr(module, "_FRESH_SECONDS", 3600)
    first = await shelf.search(["handbook"])
    world.model.library.delete_store(*first.tool["vector_store_ids"])
    await world.sync()
    assert await shelf.search(["handbook"]) == first
    monkeypatch.setattr(module, "_FRESH_SECONDS", 0)
    second = await shelf.search(["handbook"])
    assert (found(world, second), second.grants & first.grants) == (["Rules"], set())
    [status] = await shelf.status()
    assert ([status.store_id], status.documents) == (second.tool["vector_store_ids"], 1)


async def test_a_citation_has_a_title_and_a_link(world):
    held = world.model.library
    world.configure(f"""
        [knowledge]
        handbook = {{ path = "handbook", base_url = "https://example.com/docs" }}
        wiki = {{ vector_store = "{held.add_store({"w.md": "W"})}", base_url = "https://example.com/w?p=" }}
        bare = {{ vector_store = "{held.add_store({"b.md": "Bare"})}" }}
    """)
    world.write({"hr/연차 #1.md": "# Annual leave\nDays", "two.md": "# One\n# Two", "run.sh": "# A comment"})
    await world.sync()
    shelf = world.library()
    assert {await shelf.source(file.id, file.filename) for file in held.files.values()} == {
        Source(title="Annual leave", url="https://example.com/docs/hr/%EC%97%B0%EC%B0%A8%20%231.md"),
        Source(title="two.md", url="https://example.com/docs/two.md"),
        Source(title="run.sh", url="https://example.com/docs/run.sh"),
        Source(title="w.md", url="https://example.com/w?p=w.md"),
        Source(title="b.md", document=next(f.id for f in held.files.values() if f.filename == "b.md")),
    }
    assert await shelf.source("file-replaced", "old.md.sayso-0123abcd.txt") == Source(title="old.md")
