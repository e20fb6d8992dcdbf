import pytest

from reviewkit.domain.errors import Conflict, Forbidden, ReviewkitError
from reviewkit.domain.scale import Scale
from reviewkit.services import approvals, rubrics
from tests.factories import QUALITY, SAFE, make_dataset, make_person, make_round, make_rubric, rate_all
from tests.team import make_team


def require(ctx, *version_ids, trial=False):
    with ctx.db.read() as conn:
        approvals.require_approved(conn, version_ids, trial=trial)


def revise(ctx, version, *criteria, clarified=()):
    draft = rubrics.save_draft(ctx, version.rubric.changed(criteria=criteria), based_on=version)
    return rubrics.publish(ctx, draft, clarified)


@pytest.fixture
def team(ctx):
    make_team(ctx)
    return make_person(ctx, "lead", "lead"), make_person(ctx, "owner", "owner")


def test_a_teams_job_needs_an_owners_approval_or_must_be_a_trial(ctx, team):
    lead, owner = team
    version = make_rubric(lead)
    require(ctx, version.id, None, trial=True)
    with pytest.raises(ReviewkitError, match="must first submit"):
        approvals.decide(owner, version.id, approve=True)
    approvals.submit(lead, version.id)
    with pytest.raises(Conflict):
        approvals.submit(lead, version.id)
    with pytest.raises(Forbidden, match=r"Rubric v1 needs an owner.*trial"):
        require(ctx, version.id)
    approvals.decide(owner, version.id, approve=True)
    require(ctx, version.id)
    with pytest.raises(Forbidden, match="no rubric"):
        require(ctx, version.id, None)
    with pytest.raises(Forbidden, match="v2"):
        require(ctx, version.id, revise(lead, version, SAFE).id)


def test_asking_for_changes_needs_a_comment_and_withdraws_an_approval(ctx, team):
    lead, owner = team
    version = make_rubric(lead)
    approvals.submit(lead, version.id)
    approvals.decide(owner, version.id, approve=True)
    with pytest.raises(ReviewkitError, match="what should change"):
        approvals.decide(owner, version.id, approve=False, comment=" ")
    approvals.decide(owner, version.id, approve=False, comment="Define 3.")
    last = approvals.records(lead)[version.id].steps[-1]
    assert (last.action, last.person, last.comment) == ("changes_requested", "owner", "Define 3.")
    with pytest.raises(Forbidden, match="changes requested"):
        require(ctx, version.id)


@pytest.mark.parametrize("part", ["wrote", "edited", "submitted"])
def test_in_a_team_nobody_approves_their_own(ctx, team, part):
    lead, both = team[0], make_person(ctx, "both", "lead", "owner")
    first = make_rubric(both if part == "wrote" else lead)
    draft = rubrics.save_draft(
        both if part == "edited" else lead, first.rubric.changed(instructions="A"), based_on=first
    )
    second = revise(lead, draft, QUALITY, SAFE)
    approvals.submit(both if part == "submitted" else lead, second.id)
    with pytest.raises(Forbidden, match="another owner"):
        approvals.decide(both, second.id, approve=True)
    approvals.decide(team[1], second.id, approve=True)
    third = revise(lead, second, SAFE)
    approvals.submit(lead, third.id)
    approvals.decide(both, third.id, approve=True)  # their part was approved by someone else


def test_a_self_approval_is_recorded_and_does_not_carry_into_a_team(ctx):
    version = make_rubric(ctx)
    require(ctx, version.id, None)
    approvals.decide(ctx, version.id, approve=True)
    record = approvals.records(ctx)[version.id]
    assert (record.approved, record.status, record.steps[0].self_approved) == (True, "Self-approved", True)
    make_team(ctx)
    with pytest.raises(Forbidden, match="self-approved"):
        require(ctx, version.id)
    approvals.decide(make_person(ctx, "owner", "owner"), version.id, approve=True)
    require(ctx, version.id)


def test_the_owner_sees_every_change_since_the_last_approval(ctx):
    others = [QUALITY.changed(name=name) for name in ("Tone", "Length", "Bar")]
    first = make_rubric(ctx, QUALITY, SAFE, *others)
    approvals.decide(ctx, first.id, approve=True)
    changed = [QUALITY.changed(guidance="How useful?"), others[0].changed(guidance="Polite?")]
    second = revise(ctx, first, *changed, *others[1:], clarified=["Quality"])
    bar = others[2].changed(scale=Scale.of(range(1, 6), pass_from=2))
    third = revise(
        ctx, second, *changed, others[1].changed(scale=SAFE.scale), bar, SAFE.changed(name="Legal")
    )
    review = approvals.review(ctx, third.id)
    assert review.earlier == first
    assert {each.name: each.change for each in review.differences} == {
        "Quality": "clarified",
        "Tone": "reworded",
        "Length": "restructured",
        "Bar": "kept",
        "Legal": "new",
        "Safe": "removed",
    }
    assert "Which levels pass has changed" in str(review.differences[3])


def test_the_record_keeps_the_agreement_that_the_owner_saw(ctx):
    version, pair = make_rubric(ctx, SAFE), [make_person(ctx, name) for name in ("r1", "r2")]
    assert "nobody knows" in str(approvals.review(ctx, version.id).agreement[0])
    round_ = make_round(ctx, make_dataset(ctx, 4), version, pair, per_item=2)
    for person, passed in zip(pair, ("01", "012"), strict=True):
        rate_all(person, round_, lambda item, _, passed=passed: int(item.prompt[-2] in passed))
    approvals.decide(ctx, version.id, approve=True)
    with ctx.db.read() as conn:
        [seen] = approvals.load_approval(conn, version.id).steps[0].agreement
    assert seen.alpha.value == pytest.approx(1 - 7 * 2 / (2 * 5 * 3))
    assert "too few ratings" in str(seen) and "same answer on 3 of 4 items" in str(seen)
