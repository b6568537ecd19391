"""What people have asked the bot to remember of them."""

import sqlalchemy as sa

from storage.database import Database
from storage.tables import Prose, metadata

memories = sa.Table(
    "memories",
    metadata,
    sa.Column("person", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    # The command that made it. It is erased with that turn.
    sa.Column("turn_id", sa.BigInteger, nullable=False, index=True),
    sa.Column("text", Prose, nullable=False),
)


class Memories:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def of(self, person: str) -> dict[int, str]:
        """A person's memories by number, oldest first."""
        query = sa.select(memories.c.number, memories.c.text).where(memories.c.person == person)
        async with self._database.read() as connection:
            return dict((await connection.execute(query.order_by(memories.c.number))).all())

    async def add(self, person: str, text: str, turn_id: int, *, most: int) -> int | None:
        """Returns the memory's number, or None if there is no room. Saying one again only makes it new."""
        while True:
            known = await self.of(person)
            number = next((number for number, each in known.items() if each == text), None)
            if number is None and len(known) >= most:
                return None
            insert = self._database.insert(memories).values(
                person=person, number=number or max(known, default=0) + 1, turn_id=turn_id, text=text
            )
            # A command in another thread may have taken the number since.
            insert = insert.on_conflict_do_update(
                index_elements=["person", "number"], set_={"turn_id": turn_id}, where=memories.c.text == text
            )
            async with self._database.write() as connection:
                if stored := await connection.scalar(insert.returning(memories.c.number)):
                    return int(stored)

    async def remove(self, person: str, number: int) -> None:
        async with self._database.write() as connection:
            await connection.execute(
                memories.delete().where(memories.c.person == person, memories.c.number == number)
            )
