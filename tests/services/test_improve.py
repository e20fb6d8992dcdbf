import re
from dataclasses import replace

import pytest

from reviewkit.db import tables as t
from reviewkit.domain.errors import Forbidden, ReviewkitError
from reviewkit.domain.judge import DEFAULT_PROMPT
from reviewkit.domain.templates import PREFERENCE
from reviewkit.services import judges, reviews, runs
from reviewkit.services.improve import disagreements, revising, versions
from reviewkit.services.results import scores
from tests.factories import make_dataset, make_round, make_rubric, rate_all, rows_of, selection_of
from tests.fakes.judges import FakeChat, make_judge, run_judge, section, verdict
from tests.scored import RULE, number_in, rated_dataset, store_run, teachable, truth


@pytest.fixture
def fake():
    with FakeChat(teachable) as server:
        yield server


@pytest.fixture
def selection(ctx):
    return rated_dataset(ctx, 40)


@pytest.fixture
def judge(ctx, selection, fake, monkeypatch):
    return scored(ctx, selection, make_judge(ctx, fake, monkeypatch))


def scored(ctx, selection, judge):
    run_judge(ctx, judge, selection.dataset_id, selection.measure.version, sample_id=selection.sample_ids[0])
    return judge


def test_a_worked_example_reaches_the_prompt_and_leaves_the_scoring(ctx, selection, judge, fake):
    [theme] = disagreements.find_themes(ctx, selection, judge)
    assert (theme.direction, len(theme.subjects)) == ("Too lenient", 16)
    taught = scored(ctx, selection, disagreements.add_examples(ctx, selection, judge, theme.subjects[:2]))
    assert [example.value for example in taught.spec.examples] == [truth(1), truth(3)]
    assert fake.requests[-1].prompt.count("<example>") == 2
    contest = versions.compare(ctx, selection, judge)
    assert (contest.challengers["Scripted v2"].n, contest.unscored) == (38, {"Scripted v2": 2})
    assert contest.tokens_per_item == {"Scripted": 110, "Scripted v2": 110}


def test_themes_follow_notes_that_are_added_after_the_ratings(ctx, selection, judge):
    [before] = disagreements.find_themes(ctx, selection, judge)
    cards = [row.id for row in rows_of(ctx, t.assignment)]
    reviews.submit(
        ctx, [{"id": f"note-{card:04}", "card": card, "note": "Wrong deductible."} for card in cards]
    )
    [after] = disagreements.find_themes(ctx, selection, judge)
    assert before.typical != after.typical == "Wrong deductible."


def test_a_revised_prompt_is_scored_only_on_questions_that_the_model_did_not_see(ctx, selection, judge, fake):
    request = revising.prepare(ctx, selection, judge)
    revision = revising.propose(ctx, request)
    assert f"+{RULE}" in revision.diff.splitlines() and judges.find(ctx, "Scripted") == judge
    revised = scored(ctx, selection, revising.save(ctx, revision))
    # The record follows the prompt into later versions, and into a copy under another name.
    scored(
        ctx,
        selection,
        judges.save(ctx, "Scripted", revised.spec.changed(prompt=revised.spec.prompt + " More.")),
    )
    scored(ctx, selection, judges.save(ctx, "Copy", revised.spec))
    found, names = (
        versions.compare(ctx, selection, judge).challengers,
        disagreements.references(ctx, selection),
    )
    assert {name: each.n for name, each in found.items()} == {
        "Copy": 20,
        "Scripted v3": 20,
        "Scripted v2": 20,
    }
    assert scores.summarise(ctx, scores.find(ctx, selection.dataset_id))["Quality"].calibrated.kappa.n == 20
    shown = {f"q{n}" for n in re.findall(r"Question (\d+)", request.text)}
    fixed = {names[each] for each in found["Scripted v2"].fixed}
    assert shown and fixed and not shown & fixed and len(shown | fixed) == 16


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        ("No.", "no template"),
        ("<revised>Rate {{answer}}</revised>", "must include"),
        (f"<revised>{DEFAULT_PROMPT} {{{{secret}}}}</revised>", "cannot use"),
        (f"<revised>{DEFAULT_PROMPT.replace('{{passages}}', '')}</revised>", "left out {{passages}}"),
        (f"<revised>{DEFAULT_PROMPT}{'x' * 5000}</revised>", "Bedrock takes 5,000"),
        (f"<revised>{DEFAULT_PROMPT}</revised>", "changed nothing"),
    ],
    ids=range(6),
)
def test_an_unusable_revision_is_asked_for_once_more_and_then_refused(
    ctx, selection, judge, fake, reply, fault
):
    fake.script, fake.requests[:] = lambda _: reply, []
    request = revising.prepare(ctx, selection, judge)
    with pytest.raises(ReviewkitError, match=re.escape(fault)):
        revising.propose(ctx, request)
    assert [fault in each.prompt for each in fake.requests] == [False, True]
    assert request.estimate.calls == 2


def test_a_remapped_version_needs_no_calls_and_agrees_with_a_fresh_run(ctx, selection, fake, monkeypatch):
    fake.script = lambda prompt: verdict(min(5, truth(number_in(section(prompt, "question"))) + 1))
    judge = scored(ctx, selection, make_judge(ctx, fake, monkeypatch))
    found = versions.remapping(ctx, selection, judge)
    assert found.gain.low > 0 and judges.find(ctx, "Scripted") == judge
    assert [versions.apply_remapping(ctx, selection, judge) for _ in range(2)] == ["Scripted v2"] * 2
    copy, _ = scores.list_runs(ctx, selection.dataset_id)
    assert len(fake.requests) == 40 and runs.get(ctx, copy.id).status == "done"
    assert versions.compare(ctx, selection, judge).remapped == ["Scripted v2"]
    scored(ctx, selection, judges.find(ctx, "Scripted"))
    stored, fresh = (
        scores.items(ctx, run, "Quality")["value"] for run in (copy, scores.find(ctx, selection.dataset_id))
    )
    assert stored.equals(fresh) and sorted(stored.unique()) == [1, 2, 3, 5]


def test_an_imported_judge_is_remapped_by_cutoffs_and_has_no_prompt(ctx, selection):
    store_run(ctx, selection.dataset_id, selection.measure.version, lambda n, *_: 2 + truth(n) / 2)
    judge = judges.find(ctx, "Judge")
    levelled = judges.find(ctx, versions.apply_remapping(ctx, selection, judge))
    assert disagreements.find_themes(ctx, selection, levelled) == []
    with pytest.raises(ReviewkitError, match="nothing to save"):
        versions.apply_remapping(ctx, selection, levelled)
    with pytest.raises(ReviewkitError, match="no prompt"):
        revising.prepare(ctx, selection, judge)


def test_sealed_ratings_reach_nothing(ctx, selection, judge):
    other = make_dataset(ctx, 20, name="other")
    sealed = make_round(ctx, other, selection.measure.version, sealed=True)
    rate_all(ctx, sealed, lambda *_: 1)
    hidden = replace(selection, dataset_id=other, sample_ids=(sealed.sample_id,))
    scored(ctx, hidden, judge)
    for use in (disagreements.find_themes, revising.prepare, versions.compare, versions.apply_remapping):
        with pytest.raises(Forbidden, match="sealed"):
            use(ctx, hidden, judge)
    ids = scores.items(ctx, scores.find(ctx, other), "Quality").index[:1].tolist()
    for through in (hidden, selection):
        with pytest.raises(ReviewkitError):
            disagreements.add_examples(ctx, through, judge, ids)
    assert judges.find(ctx, "Scripted") == judge


def test_a_pair_judge_learns_too(ctx, fake, monkeypatch):
    dataset_id, version = make_dataset(ctx, 12, ("alpha", "beta")), make_rubric(ctx, PREFERENCE)
    rate_all(ctx, make_round(ctx, dataset_id, version, mode="pair"), lambda *_: 0)
    selection = selection_of(ctx, dataset_id, "Preference")
    fake.script = lambda prompt: verdict(
        "A is better" if section(prompt, "answer_a").endswith("..") else "B is better"
    )
    judge = scored(ctx, selection, make_judge(ctx, fake, monkeypatch))
    [theme] = disagreements.find_themes(ctx, selection, judge)
    assert theme.direction == "Says “B is better” for “Tie”"
    assert disagreements.add_examples(ctx, selection, judge, theme.subjects[:1]).spec.examples[0].value == 0
    fake.script = teachable
    revised = revising.save(ctx, revising.propose(ctx, revising.prepare(ctx, selection, judge))).spec
    assert revised.pair_prompt.startswith(RULE) and revised.prompt == DEFAULT_PROMPT
