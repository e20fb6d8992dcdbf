"""Scores on context coverage, which sort the demo's wrong answers, and an earlier run for the trend."""

from datetime import timedelta

from sqlalchemy import Connection, update

from reviewkit.db import tables as t
from reviewkit.db.tables.base import now
from reviewkit.demo.loop import Demo
from reviewkit.demo.raters import JUDGES, Rater
from reviewkit.domain.templates import TEMPLATES
from reviewkit.services import ledger, rubrics, samples
from reviewkit.services.context import Context
from reviewkit.services.imports.ratings import imported_run
from reviewkit.services.rubrics import RubricVersion

_RETRIEVAL_JUDGE = Rater("Simulated retrieval judge", slips=0.08, fails=0.01)


def extend(conn: Connection, ctx: Context, demo: Demo) -> None:
    careful = JUDGES[0]
    run_id = imported_run(conn, ctx, demo.sample_id, demo.version.id, careful.name)
    ledger.store_scores(conn, run_id, demo.ratings(careful, samples.member_ids(conn, demo.sample_id)))
    _backdate(conn, run_id, days=7)

    version, everything = (
        _with_coverage(conn, ctx, demo),
        samples.whole_dataset(conn, demo.dataset_id, "single"),
    )
    run_id = imported_run(conn, ctx, everything.id, version.id, _RETRIEVAL_JUDGE.name)
    ratings = demo.ratings(_RETRIEVAL_JUDGE, demo.answers.index.tolist(), version)
    ledger.store_scores(conn, run_id, ratings[ratings["criterion_id"] == version.criteria[-1].id])
    _backdate(conn, run_id, days=1)


def _with_coverage(conn: Connection, ctx: Context, demo: Demo) -> RubricVersion:
    """The demo rubric's next version.

    Its other criteria keep their ratings, and stay the pages' first choice.
    """
    old = demo.version.rubric
    rubric = old.changed(criteria=(*old.criteria, TEMPLATES["Context coverage"]))
    if rubrics.latest_version(conn, old.name) != demo.version:  # the demo has been loaded before
        return rubrics.ensure_published(conn, ctx, rubric)
    return rubrics.freeze(conn, ctx, rubrics.write_draft(conn, ctx, rubric, demo.version))


def _backdate(conn: Connection, run_id: int, days: int) -> None:
    conn.execute(update(t.run).filter_by(id=run_id).values(created_at=now() - timedelta(days)))
