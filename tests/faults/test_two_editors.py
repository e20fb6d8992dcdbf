"""Two people have the same draft open, each in a session of their own."""

from reviewkit.domain.bedrock.definition import from_criterion
from reviewkit.domain.judge import JudgeSpec
from reviewkit.domain.rubric import Rubric
from reviewkit.services import judges, rubrics
from reviewkit.services.bedrock import authoring
from tests.factories import QUALITY
from tests.pages.widgets import named


def test_the_second_editor_of_a_rubric_is_told_and_keeps_their_text(ctx, open_page):
    rubrics.save_draft(ctx, Rubric(name="Shared", criteria=(QUALITY,)))
    first, second = (open_page("rubrics", rubric="Shared", view="Edit") for _ in range(2))
    named(first.text_area, "Instructions").set_value("First").run()
    named(second.text_area, "Instructions").set_value("Second").run()
    assert "Someone changed" in second.error[0].value
    assert named(second.text_area, "Instructions").value == "Second"

    named(second.button, "Load their change").click().run()
    assert named(second.text_area, "Instructions").value == "First"
    assert [version.rubric.instructions for version in rubrics.list_versions(ctx)] == ["First"]


def test_two_edits_of_a_judge_are_both_kept_as_versions(ctx, open_page):
    judges.save(ctx, "Shared", JudgeSpec(kind="converse", model="m"))
    first, second = (open_page("judges", view="Write") for _ in range(2))
    for app, tokens in ((first, 500), (second, 900)):
        named(app.number_input, "Longest reply").set_value(tokens).run()
        named(app.button, "Save").click().run()
    assert [judges.find(ctx, f"Shared v{n}").spec.max_tokens for n in (2, 3)] == [500, 900]
    assert "lacks what later versions changed" in second.success[0].value


def test_discarding_a_rubric_spares_an_edit_that_was_not_seen(ctx, open_page):
    seen = rubrics.save_draft(ctx, Rubric(name="Shared", criteria=(QUALITY,)))
    app = open_page("rubrics", rubric="Shared", view="Edit")
    theirs = rubrics.save_draft(ctx, seen.rubric.changed(instructions="Theirs"), based_on=seen)
    named(app.button, "Discard").click().run()
    assert rubrics.list_versions(ctx) == [theirs]
    assert "Someone changed" in app.error[0].value


def test_the_second_editor_of_a_metric_is_told_and_keeps_their_text(ctx, open_page):
    metric = from_criterion(QUALITY, "rag")
    authoring.save(ctx, metric, "rag")
    start = {"view": "Custom metric", "metric_from": "Quality (saved metric)"}
    first, second = open_page("bedrock", **start), open_page("bedrock", **start)
    for app, word in ((first, "First."), (second, "Second.")):
        app.text_area[0].set_value(f"{word} {metric.instructions}").run()
    for app in (first, second):
        named(app.button, "Save").click().run()
    assert second.text_area[0].value.startswith("Second.")
    assert "Someone saved" in second.error[0].value
    assert authoring.library(ctx).saved["Quality"].instructions.startswith("First.")
