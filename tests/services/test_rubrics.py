import pytest

from reviewkit.domain.errors import Conflict, ReviewkitError
from reviewkit.domain.rubric import Rubric
from reviewkit.domain.scale import Scale
from reviewkit.services import calibration, measures, rubrics
from tests.factories import (
    QUALITY,
    SAFE,
    current,
    import_files,
    make_dataset,
    make_round,
    make_rubric,
    rate_all,
    selection_of,
)

REWORDED = QUALITY.changed(guidance="How useful is it?")


def revise(ctx, version, *criteria, clarified=()):
    draft = rubrics.save_draft(ctx, version.rubric.changed(criteria=criteria), based_on=version)
    return rubrics.publish(ctx, draft, clarified)


@pytest.mark.parametrize(
    ("criteria", "clarified", "kept"),
    [
        ((SAFE, QUALITY), (), True),
        ((QUALITY.changed(scale=Scale.of(range(1, 6), pass_from=3)),), (), True),
        ((REWORDED,), ("Quality",), True),
        ((REWORDED,), (), False),
        ((QUALITY.changed(scale=Scale.of(range(1, 5))),), (), False),
        ((QUALITY.changed(allow_not_applicable=True),), (), False),
        ((QUALITY.changed(evidence=("answer",)),), (), False),
    ],
)
def test_which_changes_keep_the_measure(ctx, criteria, clarified, kept):
    first = make_rubric(ctx)
    second = revise(ctx, first, *criteria, clarified=clarified)
    assert (second.criteria[-1].measure_id == first.criteria[0].measure_id) is kept
    assert rubrics.find(ctx, "Rubric", 1).rubric == first.rubric


def test_other_levels_cannot_be_called_a_clarification(ctx):
    with pytest.raises(ReviewkitError, match="cannot be a clarification"):
        revise(ctx, make_rubric(ctx), QUALITY.changed(scale=Scale.of(range(1, 4))), clarified=["Quality"])


def test_old_ratings_stay_with_the_old_wording(ctx):
    dataset_id, first = make_dataset(ctx, 3), make_rubric(ctx)
    rate_all(ctx, make_round(ctx, dataset_id, first), lambda *_: 2)
    rate_all(ctx, make_round(ctx, dataset_id, revise(ctx, first, REWORDED)), lambda *_: 5)
    found = {
        m.name: (m.criterion.guidance, set(current(ctx, dataset_id, m.name)["value"]))
        for m in measures.list_measures(ctx, dataset_id)
    }
    assert found == {"Quality": ("How useful is it?", {5}), "Quality (Rubric v1)": ("How good is it?", {2})}


def test_a_clarification_keeps_peoples_ratings_but_not_the_judges_calibration(ctx):
    dataset_id, first = make_dataset(ctx, 3), make_rubric(ctx)
    rate_all(ctx, make_round(ctx, dataset_id, first), lambda *_: 2)
    scores = "item_id,metric,rater,kind,score\nq0,Quality,model,judge,2\n"
    import_files(ctx, {"j.csv": scores}, target={"rubric_version_id": first.id})
    revise(ctx, first, REWORDED, clarified=["Quality"])
    found = calibration.calibrate(ctx, selection_of(ctx, dataset_id, "Quality"))
    assert (found.earlier_wording, found.judges) == (3, ["model (earlier wording)"])


def test_two_editors_cannot_overwrite_each_other(ctx):
    seen = rubrics.save_draft(ctx, Rubric(name="Shared", criteria=(QUALITY,)))
    theirs = rubrics.save_draft(ctx, seen.rubric.changed(instructions="Theirs"), based_on=seen)
    with pytest.raises(Conflict):
        rubrics.save_draft(ctx, seen.rubric.changed(instructions="Mine"), based_on=seen)
    with pytest.raises(Conflict):
        rubrics.publish(ctx, seen)
    assert rubrics.list_versions(ctx) == [theirs]


def test_a_published_version_is_frozen_and_a_draft_cannot_be_rated(ctx):
    version = make_rubric(ctx)
    with pytest.raises(Conflict):
        rubrics.discard_draft(ctx, version)
    draft = rubrics.save_draft(ctx, version.rubric.changed(instructions="New"), based_on=version)
    with pytest.raises(ReviewkitError, match="Publish Rubric v2"):
        make_round(ctx, make_dataset(ctx), draft)
    rubrics.discard_draft(ctx, draft)
    assert rubrics.list_versions(ctx) == [version]


def test_the_starter_is_published_once(ctx):
    assert rubrics.starter(ctx) == rubrics.starter(ctx)
