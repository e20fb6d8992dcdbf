"""Rubrics. A version can be edited until it is published, and gets its criterion rows then."""

from sqlalchemy import Column, Integer, Table, UniqueConstraint

from reviewkit.db.tables.base import Json, UtcTime, created_at, id_column, link, metadata, text

rubric_version = Table(
    "rubric_version",
    metadata,
    id_column(),
    text("name"),
    Column("number", Integer, nullable=False),
    Column("definition", Json, nullable=False),
    # Counts saves of the draft, so that two editors cannot overwrite each other unawares.
    Column("edit", Integer, nullable=False, default=1),
    link("person", "author_id"),
    Column("published_at", UtcTime),
    created_at(),
    UniqueConstraint("name", "number"),
)

criterion = Table(
    "criterion",
    metadata,
    id_column(),
    link("rubric_version"),
    Column("position", Integer, nullable=False),
    # People's ratings are comparable within a measure; a judge's only within one wording of it.
    text("measure_id"),
    Column("wording", Integer, nullable=False),
    UniqueConstraint("rubric_version_id", "position"),
)
