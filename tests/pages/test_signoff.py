from reviewkit.services.signoff import approvals, evaluations, limits
from tests.factories import make_dataset, make_round, make_rubric
from tests.pages.widgets import press
from tests.signoff import Study


def switch_on(app, label):
    next(toggle for toggle in app.toggle if toggle.label == label).set_value(True).run()


def test_the_suggestions_lead_to_limits_and_a_sealed_sample(ctx, open_page):
    study = Study(ctx, make_dataset(ctx, 200), make_rubric(ctx))
    make_round(ctx, study.dataset_id, study.version, size=12)
    app = open_page("signoff")
    app.multiselect[0].select("topic: rare").run()
    press(app, "Save the limits")
    saved = limits.current(ctx, study.dataset_id, study.measure)
    assert (saved.overall.min_kappa, saved.overall.max_let_through, saved.overall.max_failures) == (
        0.6,
        0.2,
        0.05,
    )
    assert [each.name for each in saved.slices] == ["topic: rare"]
    press(app, "Draw and assign")
    assert study.sample.size == 150
    assert not [button for button in app.button if button.label.startswith("Evaluate")]


def test_opening_uses_no_look_and_unsealing_is_explained_first(ctx, open_page):
    study = Study.start(ctx)
    study.score()
    app = open_page("signoff")
    assert evaluations.history(ctx, study.dataset_id) == []
    press(app, "Evaluate (look 1)")
    press(app, "Approve the judge")
    press(app, "Start a recheck")
    study.rate()
    press(app.run(), "Finish the recheck")
    assert any("No sign of drift" in text.value for text in app.text)

    switch_on(app, "Export the ratings too")
    assert "for good" in app.warning[0].value and study.sample.sealed
    press(app, "Unseal the sample")
    assert not study.sample.sealed and not approvals.list_approvals(ctx, study.dataset_id)[0].out_of_date
    assert len(evaluations.history(ctx, study.dataset_id)) == 1
