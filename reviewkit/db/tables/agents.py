"""What agent evaluation keeps beside a dataset. Evaluators and batches live in AWS alone."""

from sqlalchemy import Boolean, Column, PrimaryKeyConstraint, Table

from reviewkit.db.tables.base import Json, metadata, part_of, text

# A turn's spans and log events as they came, which is how AgentCore wants them back.
agent_spans = Table(
    "agent_spans",
    metadata,
    part_of("response", index=False),
    text("fault"),
    Column("tool_spans", Json, nullable=False),
    Column("records", Json, nullable=False),
    PrimaryKeyConstraint("response_id"),
)

# `key` is an item's id or, for a whole conversation, its group.
expected_tools = Table(
    "expected_tools",
    metadata,
    part_of("dataset", index=False),
    Column("whole", Boolean, nullable=False),
    text("key"),
    Column("tools", Json, nullable=False),
    PrimaryKeyConstraint("dataset_id", "whole", "key"),
)
