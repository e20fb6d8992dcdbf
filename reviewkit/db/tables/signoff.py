"""Limits, evaluations on sealed samples, and approvals of judges."""

from sqlalchemy import Boolean, Column, Integer, LargeBinary, Table, UniqueConstraint

from reviewkit.db.tables.base import Json, created_at, id_column, link, metadata, part_of, text

# A change adds a row, and the newest applies.
gate_limits = Table(
    "gate_limits",
    metadata,
    id_column(),
    part_of("dataset"),
    text("measure_id"),
    Column("definition", Json, nullable=False),
    link("person", "author_id"),
    created_at(),
)

evaluation = Table(
    "evaluation",
    metadata,
    id_column(),
    part_of("sample", index=False),
    text("measure_id"),
    Column("look", Integer, nullable=False),
    link("rubric_version"),
    link("judge_version"),
    Column("basis", Json, nullable=False),
    Column("findings", Json, nullable=False),
    link("person", "author_id"),
    created_at(),
    # The ratings as they were, so that the decision can be recomputed after any of them has changed.
    Column("ratings_file", LargeBinary, nullable=False),
    UniqueConstraint("sample_id", "measure_id", "look"),
    sqlite_autoincrement=True,
)

judge_approval = Table(
    "judge_approval",
    metadata,
    id_column(),
    part_of("evaluation", index=False),
    Column("own_judge", Boolean, nullable=False),
    text("note", default=""),
    link("person", "author_id"),
    created_at(),
    UniqueConstraint("evaluation_id"),
    sqlite_autoincrement=True,
)

recheck = Table(
    "recheck",
    metadata,
    id_column(),
    part_of("judge_approval"),
    part_of("sample"),
    # Null until the sample has been rated, scored and compared.
    Column("drift", Json),
    created_at(),
)
