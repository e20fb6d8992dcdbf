import pytest
from streamlit.testing.v1 import AppTest

from reviewkit.domain.runs import Plan
from reviewkit.services import judges, runs
from reviewkit.ui import session
from tests.factories import make_dataset, make_person, make_rubric
from tests.fakes.judges import FakeChat, finish, make_judge, run_judge, verdict
from tests.pages.widgets import named


@pytest.fixture
def fake(monkeypatch):
    with FakeChat(lambda _: verdict(4, "It holds up.")) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


def test_the_baseline_runs_from_a_fresh_import(ctx, open_page):
    make_dataset(ctx, 3)
    app = open_page("judges")
    named(app.button, "starter rubric").click().run()
    assert "3 calls on 3 items, using no tokens." in [text.value for text in app.text]
    named(app.button, "Start the run").click().run()
    named(app.button, "Pause").click().run()
    named(app.button, "Resume").click().run()
    assert finish(ctx, runs.get(ctx, runs.run_ids(ctx)[0])).outcomes["scored"] == 3


def test_a_judge_is_tried_before_it_is_saved(ctx, fake, open_page):
    make_dataset(ctx, 3), make_rubric(ctx)
    app = open_page("judges", view="Write")
    named(app.text_input, "Model").set_value("small").run()
    prompt = named(app.text_area, "single answers")
    template = prompt.value
    prompt.set_value("{{nothing}}").run()
    assert "cannot use" in app.error[0].value
    named(app.text_area, "single answers").set_value("Be strict.\n" + template).run()
    named(app.button, "Try it").click().run()
    assert [request.prompt for request in fake.requests] == [app.code[0].value]
    assert "It holds up." in [text.value for text in app.text]
    named(app.button, "Save").click().run()
    assert judges.find(ctx, "My judge").spec.prompt.startswith("Be strict.")


def test_without_an_endpoint_the_page_says_how_to_set_one(open_page):
    app = open_page("judges", view="Write")
    app.radio[0].set_value("openai").run()
    assert "REVIEWKIT_ENDPOINTS__OLLAMA__URL" in app.info[0].value


def test_the_launcher_starts_a_plan_and_finds_its_run_again(ctx, open_page):
    def page(plan):
        from reviewkit.ui.judges.progress import launcher
        from reviewkit.ui.session import context

        launcher(context(), plan, "Probe", "probe")

    plan = Plan(
        dataset_id=make_dataset(ctx, 3),
        judge_version_id=judges.find(ctx, "baseline").id,
        rubric_version_id=make_rubric(ctx).id,
        purpose="padding",
    )
    AppTest.from_function(page, args=(plan,), default_timeout=60).run().button[0].click().run()
    reloaded = AppTest.from_function(page, args=(plan,), default_timeout=60).run()
    assert [button.label for button in reloaded.button] == ["Pause", "Cancel"]
    assert runs.latest(ctx, plan.changed(repeats=3)) is None


def test_an_owner_reads_failures_but_steers_nothing(ctx, fake, open_page, monkeypatch):
    fake.script = lambda _: "I cannot assess this."
    run_judge(ctx, make_judge(ctx, fake, monkeypatch), make_dataset(ctx, 1), make_rubric(ctx))
    owner = make_person(ctx, "Owner", "owner")
    monkeypatch.setattr(session, "visitor", lambda: owner)
    app = open_page("judges")
    app.toggle[0].set_value(True).run()
    assert (app.code[0].value, len(app.button)) == ("I cannot assess this.", 0)
