"""The schema. After a change here, run `make migration`."""

from reviewkit.db.tables.agents import agent_spans, expected_tools
from reviewkit.db.tables.approvals import rubric_step
from reviewkit.db.tables.base import metadata
from reviewkit.db.tables.bedrock import bedrock_job, bedrock_metric, bedrock_submission
from reviewkit.db.tables.datasets import dataset, item, response, sample, sample_member, subject
from reviewkit.db.tables.judging import judge_call, judge_version, prompt_source, run
from reviewkit.db.tables.people import audit_event, credential, person, workspace
from reviewkit.db.tables.retrieval import label_file, retrieval_trial
from reviewkit.db.tables.reviews import assignment, rating, review_round
from reviewkit.db.tables.rubrics import criterion, rubric_version
from reviewkit.db.tables.signoff import evaluation, gate_limits, judge_approval, recheck

__all__ = [
    "agent_spans",
    "assignment",
    "audit_event",
    "bedrock_job",
    "bedrock_metric",
    "bedrock_submission",
    "credential",
    "criterion",
    "dataset",
    "evaluation",
    "expected_tools",
    "gate_limits",
    "item",
    "judge_approval",
    "judge_call",
    "judge_version",
    "label_file",
    "metadata",
    "person",
    "prompt_source",
    "rating",
    "recheck",
    "response",
    "retrieval_trial",
    "review_round",
    "rubric_step",
    "rubric_version",
    "run",
    "sample",
    "sample_member",
    "subject",
    "workspace",
]
