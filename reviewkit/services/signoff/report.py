"""The evidence report of an evaluation, and the ratings from which it can be recomputed."""

import hashlib

from sqlalchemy import Connection, func, select

from reviewkit.db import tables as t
from reviewkit.db.tables.base import now
from reviewkit.domain.bias import Finding
from reviewkit.domain.errors import Forbidden
from reviewkit.domain.judge import KIND_NAMES
from reviewkit.domain.permissions import Permission
from reviewkit.domain.samples import Design
from reviewkit.reports.evidence import Dossier, render
from reviewkit.reports.gate import UNSEALING
from reviewkit.services.approvals import load_approval
from reviewkit.services.bias import load_check
from reviewkit.services.context import Context, audit, fetch, needs
from reviewkit.services.evidence import Selection, load_rated_samples, load_ratings
from reviewkit.services.rubrics import load_version
from reviewkit.services.signoff import claims
from reviewkit.services.signoff.approvals import load_approvals, out_of_date
from reviewkit.services.signoff.claims import Claim
from reviewkit.services.signoff.evaluations import load_evaluation, load_evaluations


@needs(Permission.READ)
def html(ctx: Context, evaluation_id: int) -> bytes:
    """It repeats what the evaluation showed, so it uses no look and leaves the sample sealed."""
    with ctx.db.read() as conn:
        evaluation = load_evaluation(conn, evaluation_id)
        claim, version = claims.load_claim(conn, evaluation), load_version(conn, evaluation.rubric_version_id)
        dataset_id = claim.sample.dataset_id
        strata = select(func.count(t.sample_member.c.stratum.distinct())).filter_by(sample_id=claim.sample.id)
        dossier = Dossier(
            evaluation=evaluation,
            made_at=now(),
            dataset=fetch(conn, t.dataset, dataset_id).name,
            changes=out_of_date(conn, evaluation, claim),
            rubric=version.label,
            instructions=version.rubric.instructions,
            criterion=next(x.criterion for x in version.criteria if x.measure_id == evaluation.measure_id),
            rubric_steps=tuple(map(str, load_approval(conn, version.id).steps)),
            judge_kind=KIND_NAMES[claim.judge.kind],
            spec=claim.judge.spec,
            design=Design.model_validate(fetch(conn, t.sample, claim.sample.id).design),
            population=claim.sample.population,
            strata=conn.execute(strata).scalar_one(),
            sealed=claim.sample.sealed,
            history=load_evaluations(conn, t.sample.c.dataset_id == dataset_id),
            bias=_bias(conn, claim),
            approval=next(iter(load_approvals(conn, t.evaluation.c.id == evaluation_id)), None),
            checksum=hashlib.sha256(fetch(conn, t.evaluation, evaluation_id).ratings_file).hexdigest(),
        )
    return render(dossier).encode()


@needs(Permission.READ)
def ratings_file(ctx: Context, evaluation_id: int) -> bytes:
    """The ratings as they were at the evaluation. The sample must have been unsealed."""
    with ctx.db.write() as conn:
        row = fetch(conn, t.evaluation, evaluation_id)
        sample = fetch(conn, t.sample, row.sample_id)
        if sample.sealed:
            raise Forbidden(f"“{sample.name}” is sealed. {UNSEALING}")
        audit(conn, ctx, "sample.export", sample.name, look=row.look)
        return bytes(row.ratings_file)


def _bias(conn: Connection, claim: Claim) -> list[Finding]:
    """From the most rated open sample: these checks cut the items too finely for a sealed one."""
    dataset_id = claim.sample.dataset_id
    rated = load_rated_samples(conn, dataset_id, claim.measure)
    selection = Selection(dataset_id, claim.measure, tuple(sample.id for sample in rated[:1]))
    ratings = load_ratings(conn, selection)
    if not rated or not (ratings.loc[ratings["kind"] == "judge", "rater"] == claim.judge.label).any():
        return []
    return load_check(conn, selection, ratings, claim.judge.label).findings
