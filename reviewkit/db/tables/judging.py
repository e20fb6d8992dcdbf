"""Judges, their runs, and each call that a run makes."""

from sqlalchemy import BigInteger, Column, Float, Index, Integer, Table, Text, UniqueConstraint

from reviewkit.db.tables.base import Json, created_at, id_column, link, metadata, one_of, part_of, text

judge_version = Table(
    "judge_version",
    metadata,
    id_column(),
    text("name"),
    Column("number", Integer, nullable=False),
    # The last two are run elsewhere: in a Bedrock job, or by whatever made an imported file.
    text("kind"),
    Column("definition", Json, nullable=False),
    link("person", "author_id"),
    created_at(),
    one_of("kind", "converse", "openai", "baseline", "bedrock", "imported"),
    UniqueConstraint("name", "number"),
)

run = Table(
    "run",
    metadata,
    id_column(),
    part_of("sample"),
    link("rubric_version"),
    link("judge_version"),
    # A padding run judges altered answers to probe for length bias, so it counts in no other figure.
    text("purpose", default="judge"),
    text("status"),
    text("status_reason", default=""),
    Column("options", Json, nullable=False, default=dict),
    # Totals are kept here because adding up the calls would read every prompt and reply.
    Column("calls", Integer, nullable=False, server_default="0"),
    Column("input_tokens", BigInteger, nullable=False, server_default="0"),
    Column("output_tokens", BigInteger, nullable=False, server_default="0"),
    # The parts of a request that the model refused, such as "temperature".
    Column("dropped", Json, nullable=False, server_default="[]"),
    link("person", "author_id"),
    created_at(),
    one_of("purpose", "judge", "padding"),
    one_of("status", "running", "paused", "cancelled", "done"),
    sqlite_autoincrement=True,
)

judge_call = Table(
    "judge_call",
    metadata,
    id_column(),
    part_of("run", index=False),
    part_of("subject"),
    link("criterion"),
    text("shown", default="AB"),
    Column("repeat", Integer, nullable=False, server_default="0"),
    Column("attempt", Integer, nullable=False, server_default="1"),
    # Null while the call is still to be made. A pair's value is positive for A in either order.
    Column("outcome", Text),
    Column("value", Float),
    text("reason", default=""),
    Column("input_tokens", Integer),
    Column("output_tokens", Integer),
    text("note", default=""),
    Column("request", Text),
    Column("reply", Text),
    one_of("shown", "AB", "BA"),
    UniqueConstraint(
        "run_id", "subject_id", "criterion_id", "shown", "repeat", "attempt", name="uq_judge_call"
    ),
    Index(None, "run_id", "outcome", "id"),
)

# The items that a model was shown when it revised a prompt.
prompt_source = Table("prompt_source", metadata, id_column(), text("prompt_digest"), part_of("subject"))
