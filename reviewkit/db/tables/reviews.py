"""Rounds of work for people, and the ratings that both people and judges give."""

from sqlalchemy import (
    Boolean,
    CheckConstraint,
    Column,
    Float,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
    false,
    literal_column,
)

from reviewkit.db.tables.base import (
    Json,
    UtcTime,
    created_at,
    id_column,
    link,
    metadata,
    one_of,
    part_of,
    text,
)
from reviewkit.domain.ratings import OUTCOMES

review_round = Table(
    "review_round",
    metadata,
    id_column(),
    part_of("sample"),
    link("rubric_version"),
    text("name"),
    text("origin", default="app"),
    Column("ratings_per_item", Integer, nullable=False),
    Column("closed", Boolean, nullable=False, default=False),
    link("person", "author_id"),
    created_at(),
    one_of("origin", "app", "imported", "bedrock"),
    sqlite_autoincrement=True,
)

assignment = Table(
    "assignment",
    metadata,
    id_column(),
    part_of("review_round", "round_id", index=False),
    part_of("subject"),
    link("person"),
    text("purpose", default="review"),
    Column("position", Integer, nullable=False),
    text("shown", default="AB"),
    Column("done", Boolean, nullable=False, default=False),
    # Given to someone else. The row stays, so that a rating still on its way has somewhere to land.
    Column("passed_on", Boolean, nullable=False, server_default=false()),
    text("note", default=""),
    Column("noted_at", UtcTime),
    # What others said before, by criterion id: a practice or gold item's right answer, or a dispute's sides.
    Column("earlier", Json),
    one_of("purpose", "review", "adjudicate", "practice", "gold"),
    one_of("shown", "AB", "BA"),
    UniqueConstraint("round_id", "person_id", "purpose", "subject_id"),
    Index("ix_assignment_queue", "person_id", "round_id", "position", "done", "purpose", "passed_on"),
    # An unsent rating in a browser must never meet a new assignment under an old id.
    sqlite_autoincrement=True,
)
# With the unique constraint, this counts a round's progress without reading its rows.
Index(
    "ix_assignment_waiting",
    *assignment.c["round_id", "person_id", "purpose", "passed_on", "done"],
    sqlite_where=~assignment.c.done,
    postgresql_where=literal_column("NOT done"),
)

rating = Table(
    "rating",
    metadata,
    id_column(),
    part_of("subject"),
    link("criterion"),
    part_of("assignment", optional=True, index=False),
    part_of("run", optional=True, index=False),
    # A correction or a retry adds the next revision. Nothing is overwritten.
    Column("revision", Integer, nullable=False),
    text("outcome"),
    Column("value", Float),
    text("reason", default=""),
    # The browser's name for the key press, which makes sending it twice harmless.
    Column("op_id", Text, unique=True),
    Column("seconds", Float),
    created_at(),
    text("note", default=""),
    one_of("outcome", *OUTCOMES),
    CheckConstraint("(outcome = 'scored') = (value IS NOT NULL)", name="value"),
    CheckConstraint("(assignment_id IS NULL) <> (run_id IS NULL)", name="source"),
    UniqueConstraint("assignment_id", "criterion_id", "revision"),
    UniqueConstraint("run_id", "criterion_id", "subject_id", "revision"),
    sqlite_autoincrement=True,
)
_skipped = rating.c.outcome == "skipped"
Index("ix_rating_skipped", rating.c.assignment_id, sqlite_where=_skipped, postgresql_where=_skipped)
