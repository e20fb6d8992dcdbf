from reviewkit.services.bedrock import authoring, submissions
from tests.factories import make_dataset, make_rubric
from tests.fakes.bedrock import bedrock_fixture  # noqa: F401
from tests.pages.widgets import named


def test_a_metric_is_checked_as_it_is_edited_and_offered_to_jobs(ctx, open_page):
    make_dataset(ctx, 2)
    make_rubric(ctx)
    app = open_page("bedrock", view="Custom metric")
    draft = app.text_area[0].value
    assert "Answer 0." in app.code[0].value

    app.text_area[0].set_value(draft.replace("{{prediction}}", "{{answer}}")).run()
    assert "Did you mean" in app.error[0].value
    assert "Save" not in [button.label for button in app.button]

    app.text_area[0].set_value(f"Be strict. {draft}").run()
    named(app.button, "Save").click().run()
    assert authoring.library(ctx).saved["Quality"].instructions.startswith("Be strict.")
    assert open_page("bedrock", view="New job", metric="saved:Quality").multiselect[0].value == [
        "saved:Quality"
    ]


def test_a_changed_setting_withdraws_the_plan_and_a_job_can_be_stopped(ctx, open_page, bedrock):
    bedrock.prompt = False
    job = bedrock.run(ctx, make_dataset(ctx, 2), "rag", "Builtin.Refusal")
    app = open_page("bedrock", view="New job", metric="Builtin.Correctness")
    named(app.button, "Plan the job").click().run()
    assert bedrock.s3_uri in app.code[0].value
    app.radio[0].set_value("A knowledge base").run()
    assert "Submit to Bedrock" not in [button.label for button in app.button]
    named(app.text_input, "Knowledge base id").set_value("KB1")
    named(app.button, "Plan the job").click().run()
    assert '"knowledgeBaseId": "KB1"' in app.code[0].value

    app = open_page("bedrock", view="Jobs")
    named(app.button, "Stop").click().run()
    for _ in range(2):
        named(app.button, "Refresh").click().run()
    assert submissions.find(ctx, job.name).status == "stopped"
    named(app.button, "Run again").click().run()
    assert "Submit to Bedrock" in [button.label for button in app.button]
