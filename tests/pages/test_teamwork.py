from reviewkit.services import adjudication, rounds
from tests.factories import make_dataset, make_person, make_round, make_rubric, rate_all
from tests.pages.widgets import named, press
from tests.services.test_adjudication import disagree


def test_an_absent_reviewers_items_are_passed_on(ctx, open_page):
    pair = [make_person(ctx, name) for name in ("r1", "r2")]
    round_ = make_round(ctx, make_dataset(ctx, 6), make_rubric(ctx), pair)
    app = open_page("rounds")
    named(app.selectbox, "Which").select("What r2 has not finished")
    press(app, "Pass them on")
    assert "Passed on 3 items" in app.success[0].value
    assert rounds.progress(ctx, round_.id)[["reviewer", "assigned"]].values.tolist() == [["r1", 6]]


def test_disputed_items_are_listed_without_names_unless_their_sample_is_sealed(ctx, open_page):
    pair = [make_person(ctx, name) for name in ("secret-1", "secret-2")]
    dataset_id, version = make_dataset(ctx, 9), make_rubric(ctx)
    for sealed in (True, False):
        round_ = make_round(ctx, dataset_id, version, pair, 2, size=2, sealed=sealed)
        rate_all(pair[0], round_, lambda *_: 5)
        rate_all(pair[1], round_, lambda *_: 2)
        app = open_page("rounds", view="Disagreements")
        assert app.dataframe[0].value["Disputed"].tolist() == [2]
        assert [each.value for each in app.text] == ([] if sealed else ["The reviewers said:\n• 2\n• 5"] * 2)


def test_home_leads_to_waiting_disputes_whichever_dataset_is_chosen(ctx, open_page):
    round_, *_ = disagree(ctx, [make_person(ctx, name) for name in ("r1", "r2")])
    adjudication.take(ctx, round_.id)
    make_dataset(ctx, 2, name="newer")
    press(app := open_page("home", dataset="newer"), "Rate them")
    assert [each.value for each in app.selectbox] == ["answers", round_.name]
