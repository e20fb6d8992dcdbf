from reviewkit import demo
from reviewkit.services import approvals, overview, rubrics
from reviewkit.services.signoff import evaluations
from tests.factories import make_dataset, make_round, make_rubric
from tests.pages.widgets import press
from tests.signoff import Study
from tests.team import seen_by, signed_in


def judge_approval(ctx, study):
    return next(step for step in overview.steps(ctx, study.dataset_id) if step.title == "Judge approval")


def test_home_follows_a_judge_from_its_evaluation_to_an_approval_that_lapses(ctx, open_page):
    study = Study.start(ctx)
    study.score()
    assert not judge_approval(ctx, study).done
    app = open_page("signoff")
    press(app, "Evaluate (look 1)")
    assert evaluations.history(ctx, study.dataset_id)[0].result.decision == "trusted"
    assert not judge_approval(ctx, study).done
    assert open_page("home").main.button[0].label == "Review the evidence"

    press(app, "Approve the judge")
    step = judge_approval(ctx, study)
    assert step.done and step.status.startswith("Approved:")

    app.toggle[0].set_value(True).run()
    app.number_input[0].set_value(0.5)
    press(app, "Save the limits")
    step = judge_approval(ctx, study)
    assert not step.done and step.status.startswith("Out of date:")


def test_an_owner_is_sent_to_a_waiting_rubric_and_never_to_a_leads_step(ctx, open_page):
    make_dataset(ctx, 3)
    version, owner = make_rubric(ctx), signed_in(ctx, "Owner", "owner")
    with seen_by(owner):
        assert not open_page("home").main.button
        assert not open_page("agreement").get("page_link")
        approvals.submit(signed_in(ctx, "Lead", "lead"), version.id)
        assert open_page("home").main.button[0].label == "Review the rubric"


def test_the_demo_opens_on_its_main_dataset_even_after_a_visit_to_agents(ctx, open_page):
    demo.load(ctx)
    assert rubrics.list_versions(ctx)[0].rubric.name == demo.loop.RUBRIC.name
    app = open_page("agents")
    assert app.selectbox[0].value == demo.agents.DATASET
    app.run().query_params.clear()
    app.session_state["page_under_test"] = "retrieval"
    assert app.run().selectbox[0].value == demo.DATASET


def test_rate_opens_on_the_round_that_is_waiting_rather_than_the_last_one_seen(ctx, open_page):
    dataset_id, version = make_dataset(ctx, 6), make_rubric(ctx)
    make_round(ctx, dataset_id, version, size=2)
    app = open_page("rate")
    first = app.selectbox[0].value
    make_round(ctx, dataset_id, version, size=3)
    assert "3 items in other rounds" in app.run().caption[0].value
    app.query_params.clear()
    assert app.run().selectbox[0].value != first


def test_a_new_round_starts_on_the_rubric_that_its_dataset_uses(ctx, open_page):
    demo.load(ctx)
    for part in (demo.loop, demo.agents):
        app = open_page("rounds", dataset=part.DATASET, view="New round")
        assert next(box for box in app.selectbox if box.label == "Rubric").value.startswith(part.RUBRIC.name)
