"""Where a submission's ratings go: criteria, a judge version, samples, and runs or rounds.

A run or a round has one rubric version, so metrics from two rubrics make two of them.
"""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd
from sqlalchemy import Connection, select, update

from reviewkit.db import tables as t
from reviewkit.domain.bedrock.metrics import OWN_RUBRIC, Metric
from reviewkit.domain.bedrock.spec import Spec
from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.rubric import Mode, Rubric
from reviewkit.domain.samples import Design
from reviewkit.services import rounds, rubrics, samples
from reviewkit.services.catalogue import load_catalogue
from reviewkit.services.context import Context, add, fetch


def with_criteria(conn: Connection, ctx: Context, metrics: Sequence[Metric]) -> list[Metric]:
    """Publish the criteria that are in no rubric. Each keeps the measure that it had in earlier jobs."""
    homeless = [metric for metric in metrics if metric.criterion_id is None]
    if not homeless:
        return list(metrics)
    criteria = sorted((metric.criterion for metric in homeless), key=lambda criterion: criterion.name)
    rubric = Rubric(name=OWN_RUBRIC, criteria=tuple(criteria))
    latest = rubrics.latest_version(conn, OWN_RUBRIC, lock=True)
    earlier = rubrics.load_versions(conn, t.rubric_version.c.name == OWN_RUBRIC)
    version = next((each for each in earlier if each.published_at and each.rubric == rubric), None)
    if version is None:
        if latest and not latest.published_at:
            raise ReviewkitError(
                f"This job adds to the rubric “{OWN_RUBRIC}”. Publish or discard its draft first."
            )
        version = rubrics.freeze(conn, ctx, rubrics.write_draft(conn, ctx, rubric, latest))
        before = {each.criterion: each for old in earlier for each in old.criteria}
        for each in version.criteria:
            if old := before.get(each.criterion):
                same = {"measure_id": old.measure_id, "wording": old.wording}
                conn.execute(update(t.criterion).filter_by(id=each.id).values(**same))
    ids = {each.criterion.name: each.id for each in version.criteria}
    return [
        m if m.criterion_id else m.changed(rubric_version_id=version.id, criterion_id=ids[m.criterion.name])
        for m in metrics
    ]


class Places:
    """One submission's, for one transaction. Each is made on first use and remembered on the submission."""

    def __init__(self, conn: Connection, ctx: Context, submission_id: int) -> None:
        self._conn = conn
        self.row = fetch(conn, t.bedrock_submission, submission_id, lock=True)
        self._ctx = replace(ctx, person_id=self.row.author_id)
        self._ids: dict[str, int] = dict(self.row.places)
        self.metrics = [Metric.model_validate(metric) for metric in self.row.metrics]
        self.spec = Spec.model_validate(self.row.spec) if self.row.spec else None

    def holder(self, metric: Metric) -> int:
        """The id of the round or run that holds this metric's ratings."""
        version_id, mode = metric.rubric_version_id, metric.criterion.mode
        assert version_id
        key = f"{'round' if self.row.job_type == 'human' else 'run'} {version_id} {mode}"
        if key in self._ids:
            return self._ids[key]
        if self.row.job_type == "human":
            plan = rounds.Plan(version_id, [], (self.spec and self.spec.workers) or 1, self.row.name)
            return self._keep(
                key, rounds.add_round(self._conn, self._ctx, self.sample(mode), plan, "bedrock")
            )
        run = {
            "sample_id": self.sample(mode),
            "rubric_version_id": version_id,
            "judge_version_id": self._judge(),
        }
        options = {"trial": self.row.trial, "bedrock_submission": self.row.name}
        return self._keep(
            key, add(self._conn, t.run, status="done", options=options, author_id=self.row.author_id, **run)
        )

    def admit(self, mode: Mode, subject_ids: Sequence[int]) -> None:
        """Grow the sample of a submission whose subjects were not known before its results came."""
        if self.spec and not self.spec.knowledge_base:
            return
        conn, sample_id = self._conn, self.sample(mode)
        members = samples.member_ids(conn, sample_id)
        new = sorted(set(subject_ids) - set(members))
        if self.row.job_type == "human":
            samples.refuse_sealed_groups(conn, self.row.dataset_id, new)
        sample = fetch(conn, t.sample, sample_id)
        chance = 1.0 if sample.method == "all" else float("nan")
        samples.add_members(
            conn,
            sample_id,
            pd.DataFrame({"stratum": "", "inclusion_probability": chance}, index=new),
            len(members),
        )
        population = load_catalogue(conn, self.row.dataset_id).of(mode, sample.design["systems"])
        conn.execute(update(t.sample).filter_by(id=sample_id).values(population=len(population)))

    def sample(self, mode: Mode) -> int:
        conn, dataset_id, spec, key = self._conn, self.row.dataset_id, self.spec, f"sample {mode}"
        if key in self._ids:
            return self._ids[key]
        if spec and not spec.knowledge_base:
            return self._keep(
                key, spec.sample_id or samples.whole_dataset(conn, dataset_id, mode, spec.systems).id
            )
        generated = select(t.bedrock_job.c.systems).filter_by(submission_id=self.row.id)
        design = Design(mode=mode, systems=conn.scalar(generated) or ())
        sample_id = add(
            conn,
            t.sample,
            dataset_id=dataset_id,
            name=samples.free_name(conn, dataset_id, self.row.name),
            mode=mode,
            method="all" if spec else "picked",
            design=design.model_dump(mode="json"),
            population=0,
        )
        return self._keep(key, sample_id)

    def _judge(self) -> int:
        """The same evaluator and prompts are the same version."""
        prompts = {
            m.name: m.definition and m.definition.to_api()["customMetricDefinition"] for m in self.metrics
        }
        definition = {"model": self.row.evaluator, "job_type": self.row.job_type, "metrics": prompts}
        name = f"Bedrock {self.row.evaluator.rpartition('/')[2]}"
        versions = self._conn.execute(select(t.judge_version).filter_by(name=name)).all()
        for version in versions:
            if version.kind == "bedrock" and version.definition == definition:
                return int(version.id)
        values = {"name": name, "number": len(versions) + 1, "definition": definition}
        return add(self._conn, t.judge_version, kind="bedrock", author_id=self.row.author_id, **values)

    def _keep(self, key: str, row_id: int) -> int:
        self._ids[key] = row_id
        self._conn.execute(update(t.bedrock_submission).filter_by(id=self.row.id).values(places=self._ids))
        return row_id
