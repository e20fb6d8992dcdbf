"""Datasets, rubrics and rounds from the command line."""

import json

import pytest

from reviewkit.demo import DATASET
from tests.factories import answer_rows, jsonl


@pytest.fixture
def answers(cli, tmp_path):
    path = tmp_path / "answers.jsonl"
    path.write_text(jsonl(answer_rows(20, ["alpha", "beta"])))
    assert cli("import", path, "--dataset", "mine", "--json").json["answers"] == 40
    return path


def test_nq301_gives_the_same_kappa_from_the_workspace_as_from_its_file(cli, shared):
    items, ratings = (shared / "reference/nq301" / name for name in ("items.jsonl", "ratings.csv"))
    cli("import", items, ratings, "--dataset", "nq", "--adjudicator", "adjudicator")
    stored = cli("agreement", "--dataset", "nq", "--json").json["metrics"]["correctness"]
    direct = cli("agreement", ratings, "--adjudicator", "adjudicator", "--json").json["metrics"][
        "correctness"
    ]
    assert stored["judges"]["gpt-4"]["kappa"]["value"] == pytest.approx(0.69505241)
    assert stored["judges"]["gpt-4"]["confusion"] == direct["judges"]["gpt-4"]["confusion"]
    assert stored["humans"]["alpha"]["value"] == pytest.approx(direct["humans"]["alpha"]["value"])


@pytest.mark.parametrize("name", ["input_rag_generate_byo", "input_judge_byo", "input_rag_knowledge_base"])
def test_bedrock_datasets_import_and_repeat(cli, shared, name):
    path = shared / "bedrock" / f"{name}.jsonl"
    assert cli("import", path, "--dataset", "b", "--json").json["items"] == len(path.read_text().splitlines())
    assert "Nothing was new" in cli("import", path, "--dataset", "b").out


def test_a_bad_file_exits_2_with_its_row_and_column(cli, tmp_path):
    path = tmp_path / "ratings.csv"
    path.write_text("item_id,metric,rater,kind,score\na,m,r,human,1\nb,m,r,human,9\n")
    message = cli("import", path, "--dataset", "x", "--scale", "1-5", code=2).err
    assert "row 3" in message and "score" in message
    assert cli("dataset", "list", "--json").json == []


def test_search_export_and_delete(cli, answers, tmp_path):
    found = cli(
        "dataset", "search", "question 15", "--dataset", "mine", "--where", "system=beta", "--json"
    ).json
    assert [row["answer"] for row in found] == ["Answer 15.."]
    cli("export", "items", "--dataset", "mine", "--out", tmp_path / "out.xlsx")
    assert "Nothing was new" in cli("import", tmp_path / "out.xlsx", "--dataset", "mine").out
    assert "40 answers" in cli("dataset", "delete", "--dataset", "mine", code=2).err
    cli("dataset", "delete", "--dataset", "mine", "--yes")
    assert "none yet" in cli("round", "list", "--dataset", "mine", code=2).err


def test_a_rubric_goes_from_template_to_file_to_a_second_version(cli, tmp_path):
    path = tmp_path / "rubric.yaml"
    cli("rubric", "new", "Claims", "--template", "Builtin.Correctness", "--template", "refusal")
    cli("rubric", "publish", "Claims")
    cli("rubric", "show", "Claims", "--out", path)
    assert "Claims v1." in cli("rubric", "load", path, "--publish").out
    path.write_text(path.read_text().replace("Is the answer right", "Is it right"))
    assert "Claims v2." in cli("rubric", "load", path, "--publish", "--clarifies", "Correctness").out
    assert [row["version"] for row in cli("rubric", "list", "--json").json] == [2, 1]


def test_a_round_is_started_followed_and_closed(cli, answers):
    flags = ("--dataset", "mine")
    started = cli("round", "start", *flags, "--size", 8, "--stratify-by", "topic", "--json").json
    assert cli("round", "progress", started["name"], *flags, "--json").json[0]["assigned"] == 8
    assert "topic" in cli("round", "start", *flags, "--stratify-by", "colour", code=2).err
    cli("round", "close", started["name"], *flags)
    assert [row["closed"] for row in cli("round", "list", *flags, "--json").json] == [True]


def test_the_demo_loads_once_and_labels_its_raters_as_simulated(cli, tmp_path):
    assert [cli("demo", "--json").json["loaded"] for _ in range(2)] == [True, False]
    judges = cli("agreement", "--dataset", DATASET, "--json").json["metrics"]["Correctness"]["judges"]
    kappa = {name: judge["kappa_quadratic"]["value"] for name, judge in judges.items()}
    assert kappa["Simulated careful judge"] > kappa["Simulated lenient judge"]
    cli("export", "ratings", "--dataset", DATASET, "--out", tmp_path / "r.jsonl")
    assert all(
        "Simulated " in json.loads(line)["rater"] for line in (tmp_path / "r.jsonl").read_text().splitlines()
    )


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("round start --sample Sample --seal 5", "earlier draw"),
        ("round start --sample Sample --size 5", "earlier draw"),
        ("round start --equal-strata", "--stratify-by"),
        ("round start --pairs --part passage", "not both"),
        ("run start baseline --pairs --part passage", "not both"),
        ("dataset search --where topic", "topic=VALUE"),
        ("export items --sample Sample --out items.csv", "leave it out"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(cli, answers, command, message):
    cli("round", "start", "--dataset", "mine", "--size", 4)
    assert message in cli(*command.split(), "--dataset", "mine", code=2).err
