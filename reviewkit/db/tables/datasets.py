"""Questions, answers and the samples drawn from them. Long text comes last, so that scans can stop short."""

from sqlalchemy import Boolean, Column, Float, Integer, PrimaryKeyConstraint, Table, Text, UniqueConstraint

from reviewkit.db.tables.base import Json, created_at, id_column, metadata, one_of, part_of, text
from reviewkit.domain.rubric import MODES

dataset = Table(
    "dataset",
    metadata,
    id_column(),
    text("name", unique=True),
    # Replaced whenever items or answers change, so that what was read from them can be kept in memory.
    text("content_tag"),
    created_at(),
    sqlite_autoincrement=True,
)

item = Table(
    "item",
    metadata,
    id_column(),
    part_of("dataset", index=False),
    text("key"),
    Column("group_name", Text),
    text("group_key"),
    Column("earlier_turns", Integer, nullable=False),
    Column("metadata", Json, nullable=False),
    Column("prompt", Text),
    Column("history", Json, nullable=False),
    Column("reference_answers", Json, nullable=False),
    Column("reference_contexts", Json, nullable=False),
    UniqueConstraint("dataset_id", "key"),
)

response = Table(
    "response",
    metadata,
    id_column(),
    part_of("item", index=False),
    text("system"),
    Column("model", Text),
    # Null on a placeholder, which holds ratings that arrived without their text.
    Column("content_hash", Text),
    Column("length", Integer),
    Column("passage_count", Integer, nullable=False),
    Column("tool_call_count", Integer, nullable=False),
    Column("metadata", Json, nullable=False),
    Column("text", Text),
    Column("passages", Json, nullable=False),
    Column("citations", Json, nullable=False),
    Column("tool_calls", Json, nullable=False),
    UniqueConstraint("item_id", "system"),
)

subject = Table(
    "subject",
    metadata,
    id_column(),
    part_of("dataset"),
    # Nulls slip through a composite unique constraint, so the columns below are also joined into a key.
    text("key", unique=True),
    part_of("response", "response_a_id"),
    part_of("response", "response_b_id", optional=True),
    Column("part", Text),
    # A judge's worked examples name their subjects, and outlive a deleted dataset.
    sqlite_autoincrement=True,
)

sample = Table(
    "sample",
    metadata,
    id_column(),
    part_of("dataset"),
    text("name"),
    text("mode"),
    text("method"),
    Column("sealed", Boolean, nullable=False, default=False),
    Column("design", Json, nullable=False),
    Column("population", Integer, nullable=False),
    # Subjects added to the dataset after the draw had no chance of being in it.
    Column("last_subject_id", Integer),
    part_of("sample", "parent_id", optional=True),
    created_at(),
    one_of("mode", *MODES),
    one_of("method", "all", "random", "stratified", "picked", "imported"),
    UniqueConstraint("dataset_id", "name"),
)

sample_member = Table(
    "sample_member",
    metadata,
    part_of("sample", index=False),
    part_of("subject"),
    Column("position", Integer, nullable=False),
    text("stratum", default=""),
    Column("inclusion_probability", Float),
    PrimaryKeyConstraint("sample_id", "subject_id"),
)
