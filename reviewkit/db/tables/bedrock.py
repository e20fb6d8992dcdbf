"""Bedrock evaluation jobs, and the custom metrics written for them."""

from sqlalchemy import Boolean, Column, Integer, LargeBinary, Table, Text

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

bedrock_metric = Table(
    "bedrock_metric",
    metadata,
    id_column(),
    text("name", unique=True),
    Column("definition", Json, nullable=False),
    link("person", "author_id"),
    created_at(),
)

# What a lead asked for once. It takes a job for each system and each 1,000 prompts.
bedrock_submission = Table(
    "bedrock_submission",
    metadata,
    id_column(),
    part_of("dataset"),
    text("name", unique=True),
    text("job_type"),
    text("region"),
    text("evaluator"),
    # Equal for equal settings, so that a second click finds the first one's submission.
    text("fingerprint"),
    Column("trial", Boolean, nullable=False, default=False),
    Column("stop_wanted", Boolean, nullable=False, default=False),
    # Null for a job that was made elsewhere.
    Column("spec", Json),
    Column("metrics", Json, nullable=False),
    Column("flow_request", Json),
    # The ids of its samples, runs and rounds, as they come to exist.
    Column("places", Json, nullable=False, default=dict),
    link("person", "author_id"),
    created_at(),
    one_of("job_type", "retrieve", "rag", "model", "human"),
    sqlite_autoincrement=True,
)

bedrock_job = Table(
    "bedrock_job",
    metadata,
    id_column(),
    part_of("bedrock_submission", "submission_id"),
    text("name"),
    Column("status", Text, nullable=False, index=True),
    text("message", default=""),
    Column("arn", Text),
    # How AWS said that it ended: Completed, Failed or Stopped.
    Column("ending", Text),
    Column("checked_at", UtcTime),
    *(Column(n, Integer, nullable=False, default=0) for n in ("prompts", "missing", "unmatched", "no_score")),
    Column("systems", Json, nullable=False),
    # These three are stored before AWS is called, so that a crash loses nothing and starts nothing twice.
    Column("request", Json),
    Column("manifest", Json),
    Column("upload", LargeBinary),
    one_of("status", "waiting", "starting", "running", "importing", "done", "failed", "stopped"),
    sqlite_autoincrement=True,
)
