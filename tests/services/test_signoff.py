import uuid

import pytest
from sqlalchemy import select, update

from reviewkit.db import tables as t
from reviewkit.domain.errors import Conflict, Forbidden, ReviewkitError
from reviewkit.domain.gate import WITHHELD
from reviewkit.domain.judge import Example, JudgeSpec
from reviewkit.domain.samples import Design
from reviewkit.domain.scale import Scale
from reviewkit.domain.signoff import MAX_LOOKS, SliceLimit
from reviewkit.reports.gate import moved_limits
from reviewkit.services import calibration, datasets, evidence, judges, reviews, rounds, rubrics, samples
from reviewkit.services.catalogue import load_catalogue
from reviewkit.services.context import add
from reviewkit.services.seen import record_seen
from reviewkit.services.signoff import approvals, claims, evaluations, limits, report, sealed
from tests.factories import (
    QUALITY,
    SAFE,
    answer_rows,
    import_files,
    jsonl,
    make_person,
    make_round,
    op,
    queue_of,
)
from tests.signoff import LIMITS, Study, careless, truth


@pytest.fixture
def study(ctx):
    study = Study.start(ctx)
    study.score()
    return study


def actions(ctx):
    with ctx.db.read() as conn:
        return list(conn.scalars(select(t.audit_event.c.action)))


def members(study):
    with study.ctx.db.read() as conn:
        return conn.execute(select(t.sample_member).filter_by(sample_id=study.sample.id)).all()


def out_of_date(study):
    return " ".join(approvals.list_approvals(study.ctx, study.dataset_id)[0].out_of_date)


def republish(study, *criteria, clarified=()):
    latest = rubrics.find(study.ctx, "Rubric")
    draft = rubrics.save_draft(study.ctx, latest.rubric.changed(criteria=criteria), based_on=latest)
    return rubrics.publish(study.ctx, draft, clarified)


def rerate(study, **said):
    """Change the last rating of the newest round."""
    queue = queue_of(study.ctx, rounds.list_rounds(study.ctx, study.dataset_id)[0])
    card, [criterion] = reviews.window(study.ctx, queue).cards[0], reviews.form(study.ctx, queue).criteria
    other = card.ratings[criterion.id].value % 5 + 1
    assert reviews.submit(study.ctx, [op(card, criterion, **(said or {"value": other}))]).saved


def test_only_a_new_evaluation_uses_a_look_whatever_the_judge_or_limits(ctx, study):
    assert evaluations.standing(ctx, study.claim()).looks == 0
    first = study.evaluate()
    assert (first.look, first.result.decision, first.result.n) == (1, "trusted", 60)
    assert study.evaluate() == first

    study.score("poor", careless)
    second = study.evaluate("poor")
    assert (second.look, second.result.decision) == (2, "not_trusted")
    assert second.result.confidence > first.result.confidence

    looser = LIMITS.changed(overall=LIMITS.overall.changed(min_kappa=0.5))
    limits.save(ctx, study.dataset_id, study.measure, looser)
    assert study.evaluate().look == 3
    assert (
        "kappa at least 0.6"
        in moved_limits(looser, study.measure.id, evaluations.history(ctx, study.dataset_id)).lower()
    )
    assert actions(ctx).count("sample.evaluate") == 3 and "limits.change" in actions(ctx)


def test_drawing_the_same_items_again_gives_no_look_back(ctx, study):
    study.evaluate()
    plan = rounds.Plan(study.version.id, [ctx.person_id])
    study.rate(rounds.start(ctx, study.dataset_id, Design(size=60, sealed=True), plan))
    assert study.evaluate().look == 2

    sealed.unseal(ctx, sealed.list_sealed(ctx, study.dataset_id, study.measure)[1])
    assert "shares questions" in evaluations.standing(ctx, study.claim()).obstacles[0]


def test_a_sample_wears_out_and_a_fresh_one_starts_again(ctx, study):
    for look in range(MAX_LOOKS + 1):
        limits.save(ctx, study.dataset_id, study.measure, LIMITS.changed(overall={"min_kappa": look / 20}))
        if look < MAX_LOOKS:
            study.evaluate()
    with pytest.raises(ReviewkitError, match="used up"):
        study.evaluate()
    old = {row.subject_id for row in members(study)}
    study.rate(
        sealed.draw(ctx, study.dataset_id, study.measure, 30, rounds.Plan(study.version.id, [ctx.person_id]))
    )
    assert study.evaluate().look == 1 and not old & {row.subject_id for row in members(study)}


@pytest.mark.parametrize("design", [{}, {"stratify_by": "topic", "equal_strata": True}])
def test_more_items_keep_the_weights_right_and_stay_clear_of_open_samples(ctx, design):
    study = Study.start(ctx, size=20, **design)
    claim = study.score()
    opened = make_round(ctx, study.dataset_id, study.version, size=40, seed=5)
    assert study.evaluate().result.decision == "undecided"

    assert claims.rate_more(ctx, claim, 40).added == 40
    rows = members(study)
    assert sum(1 / row.inclusion_probability for row in rows) == pytest.approx(188)
    assert len({(row.stratum, row.inclusion_probability) for row in rows}) == (2 if design else 1)
    with ctx.db.read() as conn:
        assert not {row.subject_id for row in rows} & set(samples.member_ids(conn, opened.sample_id))
    for refused in (study.evaluate, lambda: claims.rate_more(ctx, study.claim(), 10)):
        with pytest.raises(ReviewkitError, match="experts have"):
            refused()
    study.rate()
    assert (study.evaluate().look, study.evaluate().result.n) == (2, 60)


def test_correcting_an_imported_rating_picks_nothing_over(ctx):
    study = Study.start(ctx, size=0)
    target = {"rubric_version_id": study.version.id}
    rating = "item_id,metric,rater,kind,score\nq0,Quality,simulated,human,{}\n"
    import_files(ctx, {"before.csv": rating.format(1)}, target=target)
    plan = rounds.Plan(study.version.id, [ctx.person_id])
    study.rate(rounds.start(ctx, study.dataset_id, Design(size=30, sealed=True), plan))
    study.score()
    import_files(ctx, {"after.csv": rating.format(2)}, target=target)
    study.rate(make_round(ctx, study.dataset_id, study.version, size=12, seed=5))
    assert claims.rate_more(ctx, study.claim(), 20).added == 20


def test_a_population_that_was_picked_over_is_not_drawn_from(ctx, study):
    free = evidence.Selection(study.dataset_id, study.measure, ())
    table = evidence.ratings(ctx, free)
    with ctx.db.read() as conn:
        used = set(conn.scalars(select(t.assignment.c.subject_id)))
    item_id = table.loc[~table["subject"].isin(used), "item_id"].iloc[0]
    import_files(
        ctx,
        {"picked.csv": f"item_id,metric,rater,kind,score\n{item_id},Quality,expert,human,1\n"},
        scale="1-5",
    )
    claim = claims.Claim(
        free.measure, judges.find(ctx, "bot"), sealed.list_sealed(ctx, study.dataset_id, free.measure)[0]
    )
    with pytest.raises(ReviewkitError, match="may not stand for it"):
        claims.rate_more(ctx, claim, 20)


def test_experts_who_pick_their_items_decide_nothing_but_may_stop_early(ctx):
    study = Study.start(ctx, size=0)
    round_ = sealed.draw(
        ctx, study.dataset_id, study.measure, 60, rounds.Plan(study.version.id, [ctx.person_id])
    )
    study.score()
    queue = queue_of(ctx, round_)
    cards, [criterion] = reviews.window(ctx, queue).cards, reviews.form(ctx, queue).criteria
    cards.sort(key=lambda card: card.position)
    rounds.set_closed(ctx, round_.id, True)
    reviews.submit(ctx, [op(card, criterion, 3) for card in cards[::2]])
    with pytest.raises(ReviewkitError, match="no longer a random sample"):
        study.evaluate()
    reviews.submit(ctx, [op(card, criterion, 4) for card in cards[1::2]])
    assert study.evaluate().result.n == len(cards) < 60


def test_an_open_sample_or_a_judge_that_saw_sealed_questions_is_refused(ctx, study):
    opened = evidence.rated_samples(ctx, study.dataset_id, study.measure)[0]
    with pytest.raises(ReviewkitError, match="not sealed"):
        evaluations.evaluate(ctx, [claims.Claim(study.measure, study.claim().judge, opened)])
    example = Example(
        measure_id=uuid.uuid4().hex, subject_id=members(study)[0].subject_id, text="Seen.", value=1
    )
    judges.save(ctx, "taught", JudgeSpec(kind="converse", model="m", examples=[example]))
    with pytest.raises(ReviewkitError, match="worked examples"):
        study.evaluate("taught")
    assert evaluations.history(ctx, study.dataset_id) == []


def test_a_failing_slice_fails_the_judge_and_a_tiny_one_shows_no_figure(ctx):
    study = Study.start(ctx, size=100)
    rows = [
        row | {"item_id": row["item_id"], "half": n % 2, "tiny": n < 8}
        for n, row in enumerate(answer_rows(200))
    ]
    import_files(ctx, {"answers.jsonl": jsonl(rows)})
    study.score(score=lambda n: careless(n // 2 * 7) if n % 2 else truth(n))
    parts = [
        SliceLimit(field=f, value=v, min_kappa=0.6)
        for f, v in (("half", "1"), ("tiny", "true"), ("tiny", "false"))
    ]
    limits.save(
        ctx, study.dataset_id, study.measure, LIMITS.changed(overall={"min_kappa": 0.1}, slices=parts)
    )
    found = study.evaluate()
    whole, half, tiny, rest = (part.result for part in found.findings.parts)
    assert whole.decision == "trusted" and half.decision == found.result.decision == "not_trusted"
    assert found.result.reasons[0].startswith("In half: 1. ")
    assert 0 < tiny.n < 10 and {check.figure.reason for check in rest.checks} == {WITHHELD}
    assert all(check.figure.value is None for check in (*tiny.checks, *rest.checks))


CHANGES = {
    "corrected": rerate,
    "limits have changed": lambda s: limits.save(
        s.ctx, s.dataset_id, s.measure, LIMITS.changed(overall={"min_kappa": 0.7})
    ),
    "judge's scores": lambda s: s.score(score=truth),
    "has grown": lambda s: claims.rate_more(s.ctx, s.claim(), 10),
    "wording": lambda s: republish(s, QUALITY.changed(guidance="Is it good?"), clarified=["Quality"]),
    "rewritten": lambda s: republish(s, QUALITY.changed(guidance="Is it short?")),
    "pass level": lambda s: republish(s, QUALITY.changed(scale=Scale.of(range(1, 6), pass_from=3))),
}


@pytest.mark.parametrize("what", CHANGES)
def test_a_change_puts_the_approval_out_of_date_and_is_named(ctx, study, what):
    approvals.approve(ctx, study.evaluate().id)
    CHANGES[what](study)
    [reason] = approvals.list_approvals(ctx, study.dataset_id)[0].out_of_date
    assert what in reason


def test_unrelated_work_and_unsealing_leave_an_approval_standing(ctx, study):
    evaluation = study.evaluate()
    assert approvals.approve(ctx, evaluation.id, "For triage.").own_judge
    republish(study, QUALITY, SAFE)
    import_files(ctx, {"answers.jsonl": jsonl(answer_rows(250))})
    study.score()
    study.score("other", careless)
    report.html(ctx, evaluation.id)
    with pytest.raises(Forbidden, match="unseals"):
        report.ratings_file(ctx, evaluation.id)

    sealed.unseal(ctx, study.sample)
    assert report.ratings_file(ctx, evaluation.id) and "sample.unseal" in actions(ctx)
    assert out_of_date(study) == "" and study.evaluate() == evaluation
    with pytest.raises(ReviewkitError, match="not sealed"):
        study.evaluate("other")
    datasets.delete_dataset(ctx, study.dataset_id)


def test_only_a_trusted_current_sealed_evaluation_is_approved(ctx, study):
    good = study.evaluate()
    study.score("poor", careless)
    with pytest.raises(ReviewkitError, match="trusted"):
        approvals.approve(ctx, study.evaluate("poor").id)
    rerate(study)
    with pytest.raises(Conflict, match="corrected"):
        approvals.approve(ctx, good.id)
    limits.save(
        ctx, study.dataset_id, study.measure, LIMITS.changed(overall={"min_kappa": 0.3, "max_failures": 0.3})
    )
    again = study.evaluate()
    sealed.unseal(ctx, study.sample)
    with pytest.raises(Conflict, match="not sealed"):
        approvals.approve(ctx, again.id)


def test_in_a_team_an_owner_other_than_the_author_approves(ctx, study):
    evaluation = study.evaluate()
    lead, owner = make_person(ctx, "Lead", "lead"), make_person(ctx, "Owner", "owner")
    with ctx.db.write() as conn:
        conn.execute(update(t.workspace).values(team=True))
    for person in (ctx, lead):
        with pytest.raises(Forbidden):
            approvals.approve(person, evaluation.id)
    with pytest.raises(Forbidden):
        limits.save(lead, study.dataset_id, study.measure, LIMITS)
    approval = approvals.approve(owner, evaluation.id)
    assert (approval.author, approval.own_judge) == ("Owner", False)


@pytest.mark.parametrize(
    ("size", "score", "verdict"), [(40, truth, "no_sign"), (12, truth, "too_few"), (40, careless, "drifted")]
)
def test_a_recheck_takes_newer_answers_and_tells_what_it_can(ctx, study, size, score, verdict):
    approval = approvals.approve(ctx, study.evaluate().id)
    import_files(ctx, {"answers.jsonl": jsonl(answer_rows(260))})
    seen = []
    round_ = approvals.start_recheck(ctx, approval.id, size)
    study.rate(round_, lambda n: seen.append(n) or score(n))
    assert len(seen) == size and min(seen) >= 200
    [recheck] = approvals.list_approvals(ctx, study.dataset_id)[0].rechecks
    with pytest.raises(ReviewkitError, match="still to score"):
        approvals.finish_recheck(ctx, recheck.id)
    study.score()
    assert approvals.finish_recheck(ctx, recheck.id).verdict == verdict
    assert ("drifted" in out_of_date(study)) == (verdict == "drifted")
    assert study.sample.name == "Sealed sample"


@pytest.mark.parametrize("meanwhile", [LIMITS, LIMITS.changed(overall={"min_kappa": 0.3})])
def test_a_newer_sample_that_rejects_the_judge_ends_its_approval(ctx, study, meanwhile):
    approvals.approve(ctx, study.evaluate().id)
    limits.save(ctx, study.dataset_id, study.measure, meanwhile)
    plan = rounds.Plan(study.version.id, [ctx.person_id])
    study.rate(sealed.draw(ctx, study.dataset_id, study.measure, 80, plan), lambda n: 6 - truth(n))
    assert study.evaluate().result.decision == "not_trusted"
    limits.save(ctx, study.dataset_id, study.measure, LIMITS)
    assert "not trusted" in out_of_date(study)


@pytest.mark.parametrize("change", ["new scores", "bot v2"])
def test_an_approval_with_cutoffs_lapses_with_the_judge_behind_them(ctx, study, change):
    selection = evidence.default_selection(ctx, study.dataset_id, study.measure)
    name = calibration.save_cutoffs(ctx, selection, "bot", [1.5, 2.5, 3.5, 4.5])
    approvals.approve(ctx, study.evaluate(name).id)
    study.score()
    assert out_of_date(study) == ""
    if change == "new scores":
        study.score(score=careless)
    else:
        with ctx.db.write() as conn:
            version = {"name": "bot", "number": 2, "kind": "bedrock", "definition": {}}
            add(conn, t.judge_version, author_id=ctx.person_id, **version)
    assert change in out_of_date(study)
    with pytest.raises(ReviewkitError, match=change):
        study.evaluate(name)


def test_a_prompt_revised_on_the_sealed_questions_in_another_dataset_is_refused(ctx, study):
    twin = import_files(ctx, {"answers.jsonl": jsonl(answer_rows(200))}, "twin").dataset_id
    spec = judges.save(ctx, "revised", JudgeSpec(kind="converse", model="m")).spec
    with ctx.db.write() as conn:
        record_seen(conn, spec.prompt, load_catalogue(conn, twin).singles.index.tolist())
    with pytest.raises(ReviewkitError, match="revised prompt"):
        study.evaluate("revised")
