"""The rules of docs/architecture.md that import-linter cannot see."""

import ast
import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[2]
PACKAGES = ("adapters", "bot", "manifest", "sandbox", "sayso", "storage")


def nodes(*folders):
    for file in (file for folder in folders for file in sorted((ROOT / folder).rglob("*.py"))):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            yield file.relative_to(ROOT).as_posix(), node


def test_one_class_has_each_name():
    names = Counter(node.name for _, node in nodes(*PACKAGES) if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and not name.startswith("_")] == []


def test_the_turn_names_no_toolset_and_no_kind_of_input():
    toolsets = "browser|sandbox|web|knowledge|schedule|automation|firing"
    named = rf"(?i:(?<![a-z])({toolsets}))|\b(Asked|Commanded|Flooded|Decided|Fired)\b"
    files = sorted((ROOT / "bot/turn").glob("*.py"))
    assert files
    assert [file.name for file in files if re.search(named, file.read_text("utf-8"))] == []


def test_only_a_turn_s_own_parts_write_its_state():
    writers = {
        file
        for file, node in nodes("bot")
        if isinstance(node, ast.Attribute)
        and isinstance(node.ctx, ast.Store)
        and re.search(r"(^|\.)_?(state|progress)$", ast.unparse(node.value))
    }
    assert writers == {
        "bot/tools/log.py",
        "bot/tools/output.py",
        "bot/turn/checkpoints.py",
        "bot/turn/conversation.py",
        "bot/turn/phases.py",
    }
