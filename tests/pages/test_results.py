import pytest

from reviewkit.domain.rubric import Criterion
from reviewkit.domain.scale import Scale
from reviewkit.domain.templates import TEMPLATES
from reviewkit.services import judges, rounds, runs
from reviewkit.ui import session
from tests.factories import make_dataset, make_person, make_round, make_rubric
from tests.fakes.judges import FakeChat, finish, make_judge, run_judge
from tests.pages.widgets import press
from tests.scored import RULE, rated_dataset, store_run, teachable, truth

RESULTS = ("Scores", "Trend", "Compare", "Faults", "Corrected score")
IMPROVE = ("Themes", "Revise the prompt", "Compare", "Remap")


def findings(app):
    return " ".join(each.proto.body for each in app.get("html") if 'class="finding"' in each.proto.body)


@pytest.fixture
def fake(ctx, monkeypatch):
    """A judge that has scored a rated dataset."""
    selection = rated_dataset(ctx, 40)
    with FakeChat(teachable) as server:
        run_judge(ctx, make_judge(ctx, server, monkeypatch), selection.dataset_id, selection.measure.version)
        yield server


def test_the_trend_follows_one_judge_and_leaves_the_others_out(ctx, open_page):
    dataset_id, version = make_dataset(ctx, 12), make_rubric(ctx)
    store_run(ctx, dataset_id, version, lambda *_: 5, "Other")
    store_run(ctx, dataset_id, version, lambda *_: 2, "Same")
    assert "no system twice" in findings(open_page("results", view="Trend"))
    sample_id = make_round(ctx, dataset_id, version, size=6).sample_id
    store_run(ctx, dataset_id, version, lambda *_: 3, "Same", sample_id)
    said = findings(open_page("results", view="Trend"))
    assert "went from 2.00" in said and "to 3.00" in said


def test_labels_lower_is_better_and_a_run_of_failures_render_in_every_view(ctx, open_page):
    dataset_id = make_dataset(ctx, 12, ("alpha", "beta"))
    criteria = [
        Criterion(name="Kind", scale=Scale.of(range(3)).changed(kind="labels")),
        TEMPLATES["Harmfulness"],
        TEMPLATES["Correctness"],
    ]
    version = make_rubric(ctx, *criteria)
    store_run(
        ctx,
        dataset_id,
        version,
        lambda n, _, name: "failed" if name == "Correctness" else n % 2,
        options={"trial": True},
    )
    for criterion in criteria:
        for view in RESULTS:
            assert not open_page("results", view=view, criterion=criterion.name).error
    app = open_page("results", criterion="Harmfulness")
    assert "lower is better" in findings(app) and "not been calibrated" in findings(app)
    assert "trial" in app.warning[0].value


def test_a_link_opens_a_jobs_own_run(ctx, open_page):
    dataset_id, version = make_dataset(ctx, 3), make_rubric(ctx)
    store_run(ctx, dataset_id, version, lambda *_: 2, "Evaluator", options={"bedrock_submission": "nightly"})
    store_run(ctx, dataset_id, version, lambda *_: 5)
    assert "by Evaluator" in findings(open_page("results", job="nightly"))


def test_the_planner_starts_a_round(ctx, open_page):
    selection = rated_dataset(ctx, 200, size=40)
    store_run(ctx, selection.dataset_id, selection.measure.version, lambda n, *_: min(5, truth(n) + n % 2))
    app = open_page("results", view="Corrected score")
    assert "Had the experts rated all 200 answers" in findings(app)
    press(app, "Start the round")
    new, old = rounds.list_rounds(ctx)
    assert new.sample_id == old.sample_id and new.assigned > 0


def test_a_revision_is_saved_run_and_compared(ctx, fake, open_page):
    app = open_page("improve", view="Revise the prompt")
    assert any("At most 2 calls" in text.value for text in app.text) and len(fake.requests) == 40
    press(app, "Ask for a revised prompt")
    assert f"+{RULE}" in app.code[-1].value
    press(app, "Save as the next version")
    press(app, "Run it on the sample")
    finish(ctx, runs.get(ctx, runs.run_ids(ctx)[0]))
    assert "Scripted v2 learnt from their questions, 20 rated items" in findings(app.run())


def test_ticked_items_become_examples(ctx, fake, open_page):
    app = open_page("improve")
    for box in (0, 1, 2):
        app.checkbox[box].check().run()
    app.checkbox[1].uncheck().run()
    press(app, "ticked examples (2)")
    assert len(judges.find(ctx, "Scripted").spec.examples) == 2


def test_an_owner_reads_but_changes_nothing(ctx, fake, open_page, monkeypatch):
    owner = make_person(ctx, "Owner", "owner")
    monkeypatch.setattr(session, "visitor", lambda: owner)
    for view in IMPROVE:
        app = open_page("improve", view=view)
        assert not (app.button or app.checkbox or app.error)
