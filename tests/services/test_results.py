import pytest

from reviewkit.domain.errors import Forbidden, NotFound, ReviewkitError
from reviewkit.domain.samples import Design
from reviewkit.domain.templates import TEMPLATES
from reviewkit.services import evidence, rounds, samples
from reviewkit.services.results import comparing, corrected, faults, scores
from reviewkit.services.results.comparing import Side
from tests.factories import (
    QUALITY,
    SAFE,
    import_files,
    make_dataset,
    make_person,
    make_round,
    make_rubric,
    rate_all,
    selection_of,
)
from tests.scored import number_in, rated_dataset, store_run, truth

SYSTEMS = ("alpha", "beta")


def test_a_run_counts_what_it_lacks_and_only_its_latest_scores(ctx):
    dataset_id, version = make_dataset(ctx, 5), make_rubric(ctx)
    store_run(ctx, dataset_id, version, lambda n, *_: [1, 2, "failed", None, 9][n])
    run = store_run(ctx, dataset_id, version, lambda n, *_: 4 if n == 0 else None, options={"trial": True})
    result = scores.summarise(ctx, run)["Quality"]
    own = result.systems["alpha"]
    assert (own.mean.value, own.pass_rate.value, result.calibrated) == (3, 0.5, None)
    assert own.no_score == {"failed": 1, "off_scale": 1, "missing": 1}
    assert "trial" in run.label and "without an approved rubric" in run.cautions[0]
    listing = scores.explained(ctx, run, "quality", scores.items(ctx, run, "quality", "alpha", "4"))
    assert listing.to_numpy().tolist() == [["q0", "alpha", "scored", 4, "Why q0"]]


def test_padding_runs_and_reviewers_are_kept_out(ctx):
    dataset_id = make_dataset(ctx, 3)
    assert store_run(ctx, dataset_id, make_rubric(ctx), lambda *_: 5, purpose="padding") is None
    with pytest.raises(Forbidden):
        scores.list_runs(make_person(ctx, "Reviewer"), dataset_id)


def test_a_stratified_run_is_weighted_to_the_dataset(ctx):
    dataset_id = make_dataset(ctx, 100)
    sample = samples.draw(ctx, dataset_id, Design(size=40, stratify_by="topic", equal_strata=True))
    run = store_run(ctx, dataset_id, make_rubric(ctx), lambda n, *_: 5 if n % 5 else 1, sample_id=sample.id)
    result = scores.summarise(ctx, run)["Quality"]
    assert result.weighted and result.systems["alpha"].mean.value == pytest.approx(0.8 * 5 + 0.2 * 1)


def test_a_calibration_follows_the_judge_to_other_datasets_but_is_never_from_a_sealed_sample(ctx):
    selection = rated_dataset(ctx, 20)
    version, later = selection.measure.version, make_dataset(ctx, 20, name="later")
    rate_all(ctx, make_round(ctx, later, version, sealed=True), lambda *_: 3)
    store_run(ctx, selection.dataset_id, version, lambda n, *_: truth(n))
    known = scores.summarise(ctx, store_run(ctx, later, version, lambda *_: 3))["Quality"].calibrated
    assert (known.dataset, known.kappa.value, known.kappa.n) == ("answers", 1, 20)
    other = store_run(ctx, later, version, lambda *_: 3, "Other")
    assert scores.summarise(ctx, other)["Quality"].calibrated is None
    assert [(point.judge, point.figure.value) for point in scores.trend(ctx, other, "Quality")] == [
        ("Judge", 3),
        ("Other", 3),
    ]


def test_a_comparison_warns_of_each_thing_that_differs(ctx):
    dataset_id = make_dataset(ctx, 20, SYSTEMS)
    one = store_run(
        ctx,
        dataset_id,
        make_rubric(ctx, QUALITY, SAFE),
        lambda n, system, name: 1 if name == "Safe" else 2 + (system == "beta") * (n > 1),
    )
    same = comparing.compare(ctx, Side(one, "alpha"), Side(one, "beta"))
    assert ([each.change.value for each in same.differences], same.warnings) == ([pytest.approx(0.9), 0], [])
    assert len(comparing.changed(ctx, Side(one, "alpha"), Side(one, "beta"), "Quality")) == 18

    reworded = make_rubric(ctx, QUALITY.changed(guidance="Other words."), name="Other")
    other = store_run(ctx, dataset_id, reworded, lambda n, *_: 4 if n < 15 else None, "Other")
    found = comparing.compare(ctx, Side(one, "alpha"), Side(other, "alpha"))
    assert [(each.change.value, each.change.n) for each in found.differences] == [(2, 15)]
    for text, warning in zip(
        ("evaluators differ", "nothing matches Safe", "worded differently", "15 of the 20"),
        found.warnings,
        strict=True,
    ):
        assert text in warning
    with pytest.raises(NotFound, match="alpha, beta"):
        comparing.compare(ctx, Side(one, "alpha"), Side(one, "gamma"))


def test_wrong_answers_are_sorted_from_several_runs(ctx):
    dataset_id = make_dataset(ctx, 5)
    said = {
        "Right?": [2, 0, 0, 1, 0],
        "Faithfulness": [4, 0, 1, 4, 4],
        "context_coverage": [0, 0, 4, 4, "failed"],
    }
    rubric = make_rubric(ctx, TEMPLATES["Correctness"].changed(name="Right?"), TEMPLATES["Faithfulness"])
    run = store_run(ctx, dataset_id, rubric, lambda n, _, name: said[name][n])
    found, _ = faults.sort_faults(ctx, run, "alpha")
    assert len(found.subjects["unsorted"]) == 4 and [
        "Context coverage" in text for text in found.missing
    ] == [True]

    coverage = make_rubric(
        ctx, TEMPLATES["Context coverage"].changed(name="context_coverage", builtin=None), name="Search"
    )
    store_run(ctx, dataset_id, coverage, lambda n, _, name: said[name][n], "Other")
    found, [correct, *_] = faults.sort_faults(ctx, run, "alpha")
    named = {kind: correct.scores.loc[ids, "question"].tolist() for kind, ids in found.subjects.items()}
    assert named == {"retrieval": ["q1"], "unfaithful": ["q2"], "generation": ["q3"], "unsorted": ["q4"]}
    assert found.missing == []


def test_a_corrected_score_undoes_the_judges_bias_and_its_sample_can_grow(ctx):
    selection = rated_dataset(ctx, 100, SYSTEMS, size=50)
    version = selection.measure.version
    store_run(ctx, selection.dataset_id, version, lambda n, *_: min(5, truth(n) + 1))
    found = corrected.estimate(ctx, selection)
    assert found.overall.mean.low < 3 < found.overall.mean.high < found.judges_alone["Judge"] == 3.8
    assert found.overall.ratings_saved > 20 and [own.items for own in found.systems.values()] == [100, 100]
    gap = corrected.difference(ctx, selection, *SYSTEMS)
    assert gap.low < 0 < gap.high

    plan = rounds.Plan(version.id, [ctx.person_id])
    rate_all(
        ctx, corrected.rate_more(ctx, selection, 80, plan), lambda item, _: truth(number_in(item.prompt))
    )
    assert corrected.estimate(ctx, selection).overall.mean.n == 80
    assert evidence.ratings(ctx, selection)["inclusion_probability"].dropna().unique().tolist() == [0.4]
    with pytest.raises(ReviewkitError, match="already has 80"):
        corrected.rate_more(ctx, selection, 80, plan)


def test_a_growing_sample_stays_clear_of_sealed_questions(ctx):
    selection = rated_dataset(ctx, 30, size=10)
    samples.draw(ctx, selection.dataset_id, Design(size=15, sealed=True))
    assert (
        corrected.rate_more(
            ctx, selection, 30, rounds.Plan(selection.measure.version.id, [ctx.person_id])
        ).assigned
        == 5
    )


def test_ratings_of_unknown_origin_give_no_estimate(ctx):
    rows = [f"q{n},m,bot,judge,{truth(n)}" for n in range(60)] + [
        f"q{n},m,p,human,{truth(n)}" for n in range(30)
    ]
    dataset_id = import_files(
        ctx, {"r.csv": "\n".join(["item_id,metric,rater,kind,score", *rows])}
    ).dataset_id
    found = corrected.estimate(ctx, selection_of(ctx, dataset_id, "m"))
    assert found.overall.mean.value is None
    with pytest.raises(ReviewkitError, match="not known to be a random sample"):
        corrected.needed(found, 0.1, pass_rate=False)
    [own] = scores.summarise(ctx, scores.find(ctx, dataset_id))["m"].systems.values()
    assert (own.mean.value, own.mean.n) == (3, 60)
