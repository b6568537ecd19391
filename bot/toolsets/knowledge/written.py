"""The answers that admins write in the console, as documents of a local base.

They are kept in the database, since the base's folder may be read-only, and each replica may have its own.
"""

from storage.questions import WrittenAnswer

FOLDER = ".answers/"
"""No file has such a path, because a sync skips hidden names."""


def path_of(written: WrittenAnswer) -> str:
    return f"{FOLDER}{written.id}.md"


def text_of(written: WrittenAnswer) -> str:
    # A second top heading would cost the document its title.
    return f"# {written.question}\n\n{written.answer}".replace("\n# ", "\n## ")
