"""Old or unseen evidence must never stand in for what a decision needs."""

import re

import pytest

from reviewkit.domain.errors import Conflict, ReviewkitError
from reviewkit.services import calibration, evidence, reviews, rounds, rubrics, runs
from reviewkit.services.signoff import approvals, evaluations, sealed
from reviewkit.services.signoff.claims import Claim
from tests.factories import QUALITY, answer_rows, import_files, jsonl, op, queue_of
from tests.fakes.judges import FakeChat, finish, make_judge, run_judge, verdict
from tests.signoff import Study, careful, careless, number, truth


def scripted(score):
    return lambda prompt: verdict(score(number(re.search(r"Question \d+", prompt)[0])))


def newest(study):
    return approvals.list_approvals(study.ctx, study.dataset_id)[0]


@pytest.fixture
def approved(ctx, monkeypatch):
    """A judge that has scored the whole dataset and been approved, and its model."""
    study = Study.start(ctx, items=120)
    with FakeChat(scripted(careful)) as fake:
        run_judge(ctx, make_judge(ctx, fake, monkeypatch), study.dataset_id, study.version)
        approvals.approve(ctx, study.evaluate("Scripted").id)
        yield study, fake


def test_a_recheck_scores_anew_and_so_sees_a_changed_model(ctx, approved):
    study, fake = approved
    fake.script = scripted(careless)
    import_files(ctx, {"answers.jsonl": jsonl(answer_rows(122))})
    study.rate(approvals.start_recheck(ctx, newest(study).id, 50))
    [recheck] = newest(study).rechecks
    plan = approvals.pending_recheck(ctx, recheck.id).claim.run_plan

    finish(ctx, runs.start(ctx, plan.changed(only_new=True)))
    with pytest.raises(ReviewkitError, match="still to score 48 items"):
        approvals.finish_recheck(ctx, recheck.id)
    finish(ctx, runs.start(ctx, plan))
    assert approvals.finish_recheck(ctx, recheck.id).verdict == "drifted"


def test_other_needs_keep_the_experts_ratings_but_not_the_judges(ctx, approved):
    study, _ = approved
    rubric = study.version.rubric.changed(criteria=(QUALITY.changed(needs=("reference",)),))
    rubrics.publish(ctx, rubrics.save_draft(ctx, rubric, based_on=study.version))
    with pytest.raises(ReviewkitError, match=r"^Quality: The judge has still to score 60 items[^\n]*$"):
        study.evaluate("Scripted")


def test_a_later_failure_on_an_older_sample_ends_the_approval(ctx):
    study = Study.start(ctx, size=0)
    plan = rounds.Plan(study.version.id, [ctx.person_id])
    older, newer = (sealed.draw(ctx, study.dataset_id, study.measure, size, plan) for size in (80, 60))
    study.rate(newer)
    claim = study.score()
    assert not approvals.approve(ctx, study.evaluate().id).out_of_date
    study.rate(older, lambda n: 6 - truth(n))
    sample = sealed.list_sealed(ctx, study.dataset_id, study.measure)[1]
    evaluations.evaluate(ctx, [Claim(claim.measure, claim.judge, sample)])
    assert "not trusted" in newest(study).out_of_date[0]


def test_a_new_version_does_not_shake_off_a_drift(ctx):
    study = Study.start(ctx)
    study.score()
    selection = evidence.default_selection(ctx, study.dataset_id, study.measure)

    def next_version():
        return study.evaluate(calibration.save_cutoffs(ctx, selection, "bot", [1.5, 2.5, 3.5, 4.5]))

    study.rate(approvals.start_recheck(ctx, approvals.approve(ctx, next_version().id).id, 50), careless)
    assert approvals.finish_recheck(ctx, newest(study).rechecks[0].id).verdict == "drifted"
    with pytest.raises(Conflict, match="drifted"):
        approvals.approve(ctx, next_version().id)


@pytest.mark.parametrize("engine", ["sqlite"])
def test_a_correction_that_waits_in_the_inbox_stops_an_approval(ctx):
    study = Study.start(ctx)
    study.score()
    evaluation, queue = study.evaluate(), queue_of(ctx, rounds.list_rounds(ctx, study.dataset_id)[0])
    card, [quality] = reviews.window(ctx, queue).cards[0], reviews.form(ctx, queue).criteria
    with ctx.db.write():
        assert reviews.submit(ctx, [op(card, quality, card.ratings[quality.id].value % 5 + 1)]).kept
    with pytest.raises(Conflict, match="no longer be approved"):
        approvals.approve(ctx, evaluation.id)
