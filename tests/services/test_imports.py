import pytest
from sqlalchemy import func, select

from reviewkit.db import tables as t
from reviewkit.domain.errors import BadFile, NotFound, ReviewkitError
from reviewkit.services import calibration, datasets, exports, measures, samples
from tests.factories import (
    answer_rows,
    current,
    import_files,
    items_of,
    jsonl,
    make_dataset,
    make_round,
    make_rubric,
    rate_all,
    selection_of,
)

HEADER = "item_id,metric,rater,kind,score\n"
RATINGS = HEADER + "".join(
    f"q{n},tone,{rater},{kind},{1 + (n + shift) % 3}\n"
    for n in range(6)
    for rater, kind, shift in (("r1", "human", 0), ("r2", "human", 0), ("model", "judge", 1))
)


def row_counts(ctx):
    with ctx.db.read() as conn:
        return {
            name: conn.scalar(select(func.count()).select_from(table))
            for name, table in t.metadata.tables.items()
        }


def test_repeating_an_import_changes_nothing(ctx):
    files = {"a.jsonl": jsonl(answer_rows(6)), "r.csv": RATINGS}
    first = import_files(ctx, files)
    before = row_counts(ctx)
    again = import_files(ctx, files)
    assert (first.items, first.answers, first.ratings) == (6, 6, 18)
    assert (again.items, again.answers, again.ratings) == (0, 0, 0)
    assert row_counts(ctx) == before


def test_an_earlier_file_is_still_a_repeat_after_another_metric_came(ctx):
    import_files(ctx, {"r.csv": RATINGS})
    import_files(ctx, {"s.csv": RATINGS.replace("tone", "depth")})
    assert import_files(ctx, {"r.csv": RATINGS}).ratings == 0


def test_a_fault_in_the_last_rating_stores_nothing(ctx):
    make_dataset(ctx, 3)
    before = row_counts(ctx)
    with pytest.raises(BadFile, match="q99"):
        import_files(ctx, {"a.jsonl": jsonl(answer_rows(6)), "r.csv": RATINGS + "q99,tone,r1,human,1\n"})
    assert row_counts(ctx) == before


def test_a_changed_answer_is_refused_and_a_new_system_is_added(ctx):
    dataset_id = make_dataset(ctx, 2)
    changed = [row | {"answer": "Other."} for row in answer_rows(2)]
    with pytest.raises(BadFile, match=r"q0.*different answer.*alpha"):
        import_files(ctx, {"a.jsonl": jsonl(changed)})
    import_files(ctx, {"a.jsonl": jsonl(row | {"system": "beta", "topic": "new"} for row in changed)})
    item = items_of(ctx, dataset_id)[0]
    assert [(r.system, r.text, r.metadata) for r in item.responses] == [
        ("alpha", "Answer 0.", {}),
        ("beta", "Other.", {"topic": "new"}),
    ]


def test_an_id_cannot_take_another_question(ctx):
    make_dataset(ctx, 1)
    with pytest.raises(BadFile, match="another question"):
        import_files(ctx, {"a.jsonl": jsonl([answer_rows(1, ["beta"])[0] | {"question": "Else?"}])})


def test_text_that_comes_after_its_ratings_joins_them(ctx):
    dataset_id = import_files(ctx, {"r.csv": RATINGS}).dataset_id
    make_dataset(ctx, 6)
    held = datasets.contents(ctx, dataset_id)
    assert (held.items, held.answers, held.systems, held.human_ratings) == (6, 6, ["alpha"], 12)
    assert items_of(ctx, dataset_id)[2].responses[0].text == "Answer 2."


def test_a_rating_must_say_which_of_two_systems_it_is_about(ctx):
    dataset_id = make_dataset(ctx, 6, ["alpha", "beta"])
    with pytest.raises(BadFile, match="several systems"):
        import_files(ctx, {"r.csv": RATINGS})
    import_files(ctx, {"r.csv": "item_id,system,metric,rater,kind,score\nq1,beta,ok,r1,human,pass\n"})
    assert current(ctx, dataset_id, "ok")[["item_id", "system", "value"]].values.tolist() == [
        ["q1", "beta", 1]
    ]


def test_a_corrected_file_replaces_the_rating_and_keeps_the_history(ctx):
    dataset_id = import_files(ctx, {"r.csv": HEADER + "q0,ok,r1,human,fail\n"}).dataset_id
    import_files(ctx, {"r.csv": HEADER + "q0,ok,r1,human,pass\n"})
    assert current(ctx, dataset_id, "ok")["value"].tolist() == [1]
    assert row_counts(ctx)["rating"] == 2


def test_ratings_can_be_put_on_an_existing_rubric(ctx):
    dataset_id, version = make_dataset(ctx, 6), make_rubric(ctx)
    target = {"rubric_version_id": version.id}
    with pytest.raises(ReviewkitError, match="no published criterion “tone”"):
        import_files(ctx, {"r.csv": RATINGS}, target=target)
    import_files(ctx, {"r.csv": RATINGS.replace("tone", "QUALITY")}, target=target)
    [measure] = measures.list_measures(ctx, dataset_id)
    assert (measure.id, measure.criterion.scale.values) == (version.criteria[0].measure_id, (1, 2, 3, 4, 5))


def test_ratings_are_never_rescaled(ctx):
    import_files(ctx, {"r.csv": RATINGS})
    with pytest.raises(ReviewkitError, match="never rescaled"):
        import_files(ctx, {"r.csv": HEADER + "q0,tone,r3,human,7\n"}, scale="1-10")


def test_only_the_users_word_makes_imported_ratings_a_random_sample(ctx):
    dataset_id = make_dataset(ctx, 12)
    import_files(ctx, {"r.csv": RATINGS})
    assert current(ctx, dataset_id, "tone")["inclusion_probability"].isna().all()
    import_files(ctx, {"r.csv": RATINGS}, target={"random_sample": True})
    assert set(current(ctx, dataset_id, "tone")["inclusion_probability"]) == {0.5}
    import_files(ctx, {"r.csv": HEADER + "q9,tone,r1,human,1\n"})
    assert current(ctx, dataset_id, "tone")["inclusion_probability"].isna().all()


def test_a_pair_faces_the_same_way_whichever_side_the_file_put_first(ctx):
    pairs = [
        {
            "item_id": "p",
            "prompt": "Q?",
            "response_a": "Z.",
            "response_b": "A.",
            "system_a": "zeta",
            "system_b": "alpha",
        }
    ]
    verdicts = "item_id,rater,kind,order,winner\np,model,judge,AB,A\np,model,judge,BA,tie\n"
    files = {"p.jsonl": jsonl(pairs), "v.csv": verdicts}
    dataset_id = import_files(ctx, files).dataset_id
    table = current(ctx, dataset_id, "preference")
    assert sorted(table[["system_a", "order", "value"]].values.tolist()) == [
        ["alpha", "AB", 0],
        ["alpha", "BA", -1],
    ]
    assert import_files(ctx, files).ratings == 0


@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_an_export_gives_the_same_figures_elsewhere_and_is_a_repeat_at_home(ctx, kind):
    dataset_id, version = make_dataset(ctx, 30), make_rubric(ctx)
    round_ = make_round(ctx, dataset_id, version, size=15, stratify_by="topic", equal_strata=True)
    rate_all(ctx, round_, lambda item, _: 1 + int(item.prompt[9:-1]) % 5)
    scores = HEADER + "".join(f"q{n},Quality,model,judge,{1 + n % 4}\n" for n in range(30))
    import_files(ctx, {"j.csv": scores}, target={"rubric_version_id": version.id})
    files = {
        f"items.{kind}": exports.items_file(ctx, dataset_id, kind).decode(),
        f"ratings.{kind}": exports.ratings_file(ctx, dataset_id, kind).decode(),
    }
    copy_id = import_files(ctx, files, "copy").dataset_id
    here, there = (
        calibration.calibrate(ctx, selection_of(ctx, each, "Quality")).agreement
        for each in (dataset_id, copy_id)
    )
    assert here.weighted and there.weighted
    assert there.judges["model"].kappa_quadratic.value == pytest.approx(
        here.judges["model"].kappa_quadratic.value
    )
    assert [i.responses for i in items_of(ctx, copy_id)] == [i.responses for i in items_of(ctx, dataset_id)]
    repeat = import_files(ctx, files)
    assert (repeat.answers, repeat.ratings) == (0, 0)


def test_search_takes_wildcards_as_text_and_filters_by_metadata(ctx):
    rows = answer_rows(10)
    rows[5]["answer"] = "Up to 100% of it."
    dataset_id = import_files(ctx, {"a.jsonl": jsonl(rows)}).dataset_id

    def found(*query):
        return [s.item.id for s in datasets.subjects(ctx, datasets.search(ctx, dataset_id, *query))]

    assert found("%") == found("UP TO") == ["q5"]
    assert found("", ("topic", "rare")) == ["q0", "q5"]
    with pytest.raises(NotFound, match="topic"):
        found("", ("colour", "red"))


def test_deleting_a_dataset_takes_everything_under_it_and_nothing_else(ctx):
    version = make_rubric(ctx)
    kept, doomed = make_dataset(ctx, 4, name="kept"), make_dataset(ctx, 6)
    for dataset_id in (kept, doomed):
        rate_all(ctx, make_round(ctx, dataset_id, version), lambda *_: 3)
    import_files(ctx, {"r.csv": RATINGS})
    datasets.delete_dataset(ctx, doomed)
    left = row_counts(ctx)
    assert [left[name] for name in ("item", "subject", "assignment", "rating", "run")] == [4, 4, 4, 4, 0]
    assert len(samples.list_samples(ctx, kept)) == 1


def test_items_that_ask_the_same_question_stay_one_group(ctx):
    rows = [row | {"question": "Same?" if n < 3 else row["question"]} for n, row in enumerate(answer_rows(6))]
    dataset_id = import_files(ctx, {"a.jsonl": jsonl(rows), "r.csv": RATINGS}).dataset_id
    assert sorted(current(ctx, dataset_id, "tone").groupby("group")["item_id"].nunique()) == [1, 1, 1, 3]
