"""The Datasets, Rubrics, Rounds and Agreement pages."""

import multiprocessing

import streamlit as st

from reviewkit.services import datasets, reviews, rubrics
from tests.factories import answer_rows, current, import_files, items_of, jsonl, make_dataset, make_rubric
from tests.pages.widgets import named, unfold


def press(app, label):
    named(app.button, label).click().run()
    assert not app.exception, app.exception


def test_a_wrongly_guessed_column_is_corrected_before_anything_is_stored(ctx, open_page):
    app = open_page("datasets")
    app.file_uploader[0].upload("mine.csv", b"question,answer,draft\nQ?,Old.,New.\n").run()
    named(app.selectbox, "answer").select("ignore").run()
    named(app.selectbox, "draft").select("answer").run()
    assert datasets.list_datasets(ctx) == []
    press(app, "Import")
    [item] = items_of(ctx, datasets.find(ctx, "mine").id)
    assert item.responses[0].text == "New."


def test_a_faulty_upload_names_its_row_and_cannot_be_imported(open_page):
    app = open_page("datasets")
    app.file_uploader[0].upload(
        "r.csv", b"item_id,metric,rater,kind,score\na,m,r,human,1\nb,m,r,robot,2\n"
    ).run()
    assert "row 3" in app.error[0].value
    assert named(app.button, "Import").disabled


def test_an_upload_whose_process_died_says_so_and_can_be_repeated(ctx, open_page):
    app = open_page("datasets")
    app.file_uploader[0].upload("mine.csv", b"question,answer\nQ?,A.\n").run()
    for process in multiprocessing.active_children():
        process.kill()
    press(app, "Import")
    assert "lack of memory" in app.error[0].value
    assert datasets.list_datasets(ctx) == []
    app.file_uploader[0].upload("again.csv", b"question,answer\nQ?,A.\n").run()
    assert not app.error
    press(app, "Import")
    assert [each.name for each in datasets.list_datasets(ctx)] == ["again"]


def test_files_that_were_dropped_with_the_connection_are_asked_for_again(open_page):
    app = open_page("datasets")
    app.file_uploader[0].upload("mine.csv", b"question,answer\nQ?,A.\n").run()
    st.cache_resource.clear()  # as Streamlit does for a tab that disconnects
    assert "Add them again" in app.run().error[0].value
    assert not app.file_uploader[0].value


def test_rating_starts_two_clicks_from_a_fresh_import(ctx, open_page):
    make_dataset(ctx, 5)
    app = open_page("datasets")
    press(app, "Rate a sample")
    app.switch_page("../pages/rounds.py").run()
    press(app, "Start rating")
    assert app.get("bidi_component")
    assert reviews.queues(ctx)[0].total == 5


def test_a_criterion_is_reworded_and_published_as_a_clarification(ctx, open_page):
    first = make_rubric(ctx)
    app = unfold(open_page("rubrics", view="Edit"), "edit-Rubric-0")
    named(app.text_area, "What should the rater decide").set_value("How useful is it?")
    press(app, "Save")
    named(app.checkbox, "only clarifies").check().run()
    press(app, "Publish version 2")
    [second] = rubrics.find(ctx, "Rubric").criteria
    assert (second.criterion.guidance, second.measure_id) == (
        "How useful is it?",
        first.criteria[0].measure_id,
    )


def test_a_second_editor_is_told_and_keeps_their_text(ctx, open_page):
    first = make_rubric(ctx)
    app = unfold(open_page("rubrics", view="Edit"), "edit-Rubric-0")
    theirs = rubrics.save_draft(ctx, first.rubric.changed(instructions="Theirs"), based_on=first)
    named(app.text_area, "What should the rater decide").set_value("Mine")
    press(app, "Save")
    assert "Someone changed" in app.error[0].value
    assert named(app.text_area, "What should the rater decide").value == "Mine"
    assert rubrics.list_versions(ctx)[0] == theirs


def test_cut_offs_turn_a_continuous_judge_into_one_with_a_kappa(ctx, open_page):
    ratings = "item_id,metric,rater,kind,score\n" + "".join(
        f"q{n},ok,r1,human,{int(n >= 14)}\nq{n},ok,model,judge,{(n + 0.5) / 20}\n" for n in range(20)
    )
    dataset_id = import_files(ctx, {"a.jsonl": jsonl(answer_rows(20)), "r.csv": ratings}).dataset_id
    app = open_page("agreement")
    assert (app.metric[0].label, app.metric[-1].value) == ("Spearman", "0.600")  # at 0.5: (0.8 - 0.5) / 0.5
    app.slider[0].set_value(0.7).run()
    press(app, "Save these cut-offs")
    assert (app.metric[0].label, app.metric[0].value) == ("Kappa", "1.000")
    assert set(current(ctx, dataset_id, "ok")["rater"]) == {"r1", "model", "model with cut-offs"}


def test_a_judge_from_0_to_1_gets_cutoffs_against_experts_from_1_to_5(ctx, open_page):
    rows = "".join(f"q{n},Q{n}?,A{n},{n % 5 + 1},{(n % 5 + 0.5) / 5}\n" for n in range(20))
    import_files(ctx, {"a.csv": "item_id,question,answer,expert,judge\n" + rows})
    app = open_page("agreement")
    assert [slider.value for slider in app.slider] == [0.2, 0.4, 0.6, 0.8]
    press(app, "Save these cut-offs")
    assert (app.metric[0].label, app.metric[0].value, len(app.slider)) == ("Quadratic kappa", "1.000", 0)
