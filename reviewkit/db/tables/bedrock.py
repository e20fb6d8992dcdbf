"""Bedrock evaluation jobs."""

from sqlalchemy import Table

from reviewkit.db.tables.base import created_at, id_column, metadata, part_of

bedrock_job = Table("bedrock_job", metadata, id_column(), part_of("dataset"), created_at())
