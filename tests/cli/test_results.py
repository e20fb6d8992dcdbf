import pytest

from reviewkit import demo
from tests.fakes.judges import FakeChat, make_judge, run_judge
from tests.scored import RULE, rated_dataset, teachable


def test_the_demos_results(ctx, cli):
    demo.load(ctx)

    def results(*arguments, **options):
        return cli("results", *arguments, "--dataset", demo.DATASET, **options)

    runs = {run["judge"]: run["run"] for run in results("list", "--json").json}
    this = "--run", runs["Simulated lenient judge"]
    metric = "--metric", "correctness"
    shown = results("show", *this, "--json").json["metrics"]["Correctness"]["systems"]["keyword-search"]
    assert "the first 3 of" in results("items", *this, *metric, "--limit", 3).err
    listed = results("items", *this, *metric, "--system", "keyword-search", "--json").json
    values = [row["value"] for row in listed if row["outcome"] == "scored"]
    assert shown["mean"]["value"] == pytest.approx(sum(values) / len(values))
    assert shown["no_score"] == {"failed": len(listed) - len(values)}
    assert "not been calibrated" in results("show", "--run", runs["Simulated retrieval judge"]).out
    assert len({point["run"] for point in results("trend", *this, *metric, "--json").json}) >= 3
    assert results("compare", *this, "--json").json["differences"][0]["change"]["value"] < 0
    assert "Retrieval is at fault" in results("faults", *this).out
    assert results("faults", *this, "--json").json["systems"]["keyword-search"]["items"]["retrieval"]
    assert (
        "hybrid-rerank better"
        in results("corrected", *metric, "--between", "keyword-search", "hybrid-rerank").out
    )
    planned = results("plan", *metric, "--margin", 0.09, "--reviewer", "me", "--json").json
    assert planned["round"]["assigned"] == planned["needed"] - planned["rated"] > 0

    assert "Its runs" in results("show", "--run", 999, code=2).err
    assert "--metric" in results("items", *this, code=2).err
    assert "Choose from" in results("items", *this, *metric, "--score", "Splendid", code=2).err
    assert "more than 0" in results("plan", *metric, "--margin", "nan", code=2).err


def test_a_judge_is_improved_from_the_command_line(ctx, cli, monkeypatch, tmp_path):
    selection = rated_dataset(ctx, 40)

    def improve(command, judge, *arguments, **options):
        return cli("improve", command, judge, *arguments, "--dataset", "answers", **options)

    with FakeChat(teachable) as fake:
        run_judge(ctx, make_judge(ctx, fake, monkeypatch), selection.dataset_id, selection.measure.version)
        assert "2 calls" in improve("revise", "Scripted", "--estimate").out and len(fake.requests) == 40
        assert f"+{RULE}" in improve("revise", "Scripted", "--save", "--out", tmp_path / "prompt.txt").out
        assert (tmp_path / "prompt.txt").read_text().startswith(RULE)
        assert "Run it" in improve("themes", "Scripted", code=2).err
        cli("run", "start", "Scripted", "--dataset", "answers", "--wait")
    found = improve("compare", "Scripted v1", "--json").json["challengers"]["Scripted v2"]
    [theme] = improve("themes", "Scripted v1", "--json").json
    assert found["n"] == 20 and set(found["fixed"]) < set(theme["items"])
    assert improve("examples", "Scripted v1", theme["items"][0], "--json").json == {"saved": "Scripted v3"}
    assert "have not rated" in improve("examples", "Scripted", "nothing", code=2).err
    assert "already line up" in improve("remap", "Scripted v2").out
