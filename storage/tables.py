"""The core's tables. Times are seconds since the epoch; a `Document` holds one of the core's values as JSON."""

import sqlalchemy as sa

metadata = sa.MetaData(naming_convention={"ix": "ix_%(table_name)s_%(column_0_N_name)s"})

Document = sa.Text
# SQLite numbers rows only for a column that is spelled INTEGER, which there has 64 bits.
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


class Prose(sa.TypeDecorator[str]):
    """A text column for outside text. It replaces NUL, which PostgreSQL refuses, so that no message is lost."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd")


turns = sa.Table(
    "turns",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    # The same in every delivery of an input, so a duplicate is refused here.
    sa.Column("key", sa.Text, nullable=False, unique=True),
    sa.Column("thread_id", sa.Text, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("person", sa.Text, nullable=False, index=True),
    sa.Column("person_name", Prose, nullable=False),
    sa.Column("input", Document, nullable=False),
    sa.Column("question", Prose, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    # open, done, stopped or failed
    sa.Column("status", sa.Text, nullable=False, server_default="open"),
    sa.Column("version", sa.Integer, nullable=False, server_default="0"),
    sa.Column("progress", Document),
    sa.Column("written", Document),
    # The channel and the id of the reply's last message, by which some platforms name what was rated.
    sa.Column("last_message", sa.Text, index=True),
    sa.Column("stopped_by", sa.BigInteger),
    sa.Column("profile", sa.Text),
    # What the model was told and what it answered: the transcript from which a chain is rebuilt.
    sa.Column("said", Prose, nullable=False, server_default=""),
    sa.Column("answer", Prose, nullable=False, server_default=""),
    # What the thread was shown, where that is not just the answer, and the sources that it numbers.
    sa.Column("reply", Prose),
    sa.Column("sources", Document),
    sa.Column("error", sa.Text),
    sa.Column("first_text_at", sa.Double),
    sa.Column("finished_at", sa.Double),
    # When its text was removed.
    sa.Column("erased_at", sa.Double),
    # The replica that accepted it, for as long as that one runs it outside the queue.
    sa.Column("claimed_by", sa.Text),
    sa.Index(None, "thread_id", "id"),
    # All that the overview counts, so that it reads no turn's text.
    sa.Index("ix_turns_charted", "created_at", "status", "kind", "first_text_at", "person"),
    # Partial on PostgreSQL too. Saying so here would load its dialect at every start.
    sa.Index(
        "ix_turns_kept",
        "created_at",
        "id",
        sqlite_where=sa.text("erased_at IS NULL"),
    ),
    sa.Index(
        "ix_turns_open",
        "status",
        sqlite_where=sa.text("status = 'open'"),
    ),
    sqlite_autoincrement=True,
)

threads = sa.Table(
    "threads",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("state", Document, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("updated_at", sa.Double, nullable=False, index=True),
)

# What a thread's chain has sent and received, where the provider keeps nothing. Its state says how many there are.
chain_items = sa.Table(
    "chain_items",
    metadata,
    sa.Column("thread_id", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("batch", Document, nullable=False),
)

overheard = sa.Table(
    "overheard",
    metadata,
    sa.Column("thread_id", sa.Text, primary_key=True),
    sa.Column("message_id", sa.Text, primary_key=True),
    sa.Column("person", sa.Text, nullable=False),
    sa.Column("at", sa.Double, nullable=False, index=True),
    sa.Column("message", Document, nullable=False),
)

events = sa.Table(
    "events",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("turn_id", sa.BigInteger, nullable=False, index=True),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("text", Prose, nullable=False),
    sa.Column("screenshot", sa.LargeBinary),
)

responses = sa.Table(
    "responses",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    # Null when the provider kept nothing.
    sa.Column("response_id", sa.Text),
    sa.Column("turn_id", sa.BigInteger, nullable=False, index=True),
    sa.Column("at", sa.Double, nullable=False, index=True),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("input_tokens", sa.Integer, nullable=False),
    sa.Column("cached_tokens", sa.Integer, nullable=False),
    sa.Column("cache_write_tokens", sa.Integer, nullable=False),
    sa.Column("output_tokens", sa.Integer, nullable=False),
    sa.Column("web_searches", sa.Integer, nullable=False),
    sa.Column("file_searches", sa.Integer, nullable=False),
    sa.Column("dropped_reasoning", sa.Integer, nullable=False),
    sa.Column("miss_reason", sa.Text),
    sa.Column("cost", sa.Double, nullable=False),
)

# Running sums of `responses.cost`, so that checking a cap reads at most 31 rows for each scope.
spend = sa.Table(
    "spend",
    metadata,
    sa.Column("scope", sa.Text, primary_key=True),
    sa.Column("day", sa.Text, primary_key=True),
    sa.Column("cost", sa.Double, nullable=False),
)

approvals = sa.Table(
    "approvals",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("thread_id", sa.Text, nullable=False, index=True),
    sa.Column("turn_id", sa.BigInteger, nullable=False, index=True),
    sa.Column("site", sa.Text, nullable=False),
    sa.Column("requester", sa.Text, nullable=False),
    sa.Column("question", Document, nullable=False),
    sa.Column("state", sa.Text, nullable=False, index=True),
    sa.Column("created_at", sa.Double, nullable=False, index=True),
    sa.Column("expires_at", sa.Double, nullable=False),
    sa.Column("remind_at", sa.Double),
    sa.Column("decision", Document),
    sa.Column("outcome", Document),
    sa.Column("posted", Document),
    # The card in chat lags behind `state`.
    sa.Column("stale", sa.Boolean, nullable=False, server_default=sa.false(), index=True),
    sa.Column("panel", Document),
    # When more cards are due: after an outage, or to escalate.
    sa.Column("post_at", sa.Double),
)

feedback = sa.Table(
    "feedback",
    metadata,
    sa.Column("turn_id", sa.BigInteger, primary_key=True),
    sa.Column("person", sa.Text, primary_key=True),
    sa.Column("good", sa.Boolean, nullable=False),
    sa.Column("at", sa.Double, nullable=False, index=True),
)

audit = sa.Table(
    "audit",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("at", sa.Double, nullable=False, index=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("person", sa.Text, nullable=False),
    sa.Column("thread_id", sa.Text, nullable=False),
    sa.Column("turn_id", sa.BigInteger),
    sa.Column("detail", sa.JSON, nullable=False),
    # Of the entry's erasable part, if it has one.
    sa.Column("digest", sa.Text),
    sa.Index(None, "person", "kind"),
    sqlite_autoincrement=True,
)

audit_texts = sa.Table(
    "audit_texts",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("turn_id", sa.BigInteger, index=True),
    sa.Column("body", Document, nullable=False),
)

# The responses of erased turns, until the provider has deleted them too.
deletions = sa.Table(
    "deletions",
    metadata,
    sa.Column("response_id", sa.Text, primary_key=True),
    sa.Column("at", sa.Double, nullable=False),
)

replicas = sa.Table(
    "replicas",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("beat_at", sa.Double, nullable=False),
)

# People's tokens, and sign-ins that are under way. Every value is encrypted.
credentials = sa.Table(
    "credentials",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("person", sa.Text, nullable=False, index=True),
    sa.Column("value", sa.LargeBinary, nullable=False),
    sa.Column("expires_at", sa.Double),
)

memory = sa.Table(
    "memory",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("value", sa.JSON, nullable=False),
)
