"""The schema. After a change here, run `make migration`."""

from reviewkit.db.tables import agents, approvals, retrieval, signoff
from reviewkit.db.tables.base import metadata
from reviewkit.db.tables.bedrock import bedrock_job
from reviewkit.db.tables.datasets import dataset, item, response, sample, sample_member, subject
from reviewkit.db.tables.judging import judge_call, judge_version, prompt_source, run
from reviewkit.db.tables.people import audit_event, credential, person, workspace
from reviewkit.db.tables.reviews import assignment, rating, review_round
from reviewkit.db.tables.rubrics import criterion, rubric_version

__all__ = [
    "agents",
    "approvals",
    "assignment",
    "audit_event",
    "bedrock_job",
    "credential",
    "criterion",
    "dataset",
    "item",
    "judge_call",
    "judge_version",
    "metadata",
    "person",
    "prompt_source", "rating",
    "response",
    "retrieval",
    "review_round",
    "rubric_version",
    "run",
    "sample",
    "sample_member",
    "signoff",
    "subject",
    "workspace",
]  # fmt: skip
