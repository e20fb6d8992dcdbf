"""Relevance labels that came in a file, and timed trials of a knowledge base."""

from sqlalchemy import Column, Table, UniqueConstraint

from reviewkit.db.tables.base import Json, UtcTime, created_at, id_column, metadata, part_of, text

label_file = Table(
    "label_file",
    metadata,
    id_column(),
    part_of("dataset", index=False),
    text("name"),
    created_at(),
    # A list of [question, document, grade].
    Column("labels", Json, nullable=False),
    UniqueConstraint("dataset_id", "name"),
)

retrieval_trial = Table(
    "retrieval_trial",
    metadata,
    id_column(),
    part_of("dataset"),
    # The trials of one grid share it.
    Column("started_at", UtcTime, nullable=False),
    Column("trial", Json, nullable=False),
)
