import pytest

from reviewkit import demo
from tests.fakes import knowledge_base
from tests.fakes.knowledge_base import DENIED, ID, make_questions

base = knowledge_base.base


def test_trec_files_give_the_published_figures_cut_at_k(cli, shared, tmp_path):
    folder = shared / "reference/trec_eval"
    files = "retrieval", "--qrels", folder / "qrels.test", "--run", folder / "results.test"
    found = cli(*files, "--k", 10, "--json").json
    # The third question's first relevant result is 19th, so its reciprocal rank at 10 is 0.
    expected = {"recall": 0.0317, "precision": 0.3, "hit_rate": 2 / 3, "ndcg": 0.3016, "mrr": (1 / 6 + 1) / 3}
    assert {name: found[name]["value"] for name in expected} == pytest.approx(expected, abs=5e-5)
    assert (found["queries"], found["mrr"]["low"]) == (3, None)
    extras = "--baseline", folder / "results.test", "--cutoff", 3, "--questions", tmp_path / "q.csv"
    assert "no clear difference" in cli(*files, *extras).out
    assert len((tmp_path / "q.csv").read_text().splitlines()) == 4
    for wrong in (
        ("--k", 0),
        ("--cutoff", "high"),
        ("--relevant-from", 0),
        ("--dataset", "x"),
        ("--system", "x"),
    ):
        assert cli(*files, *wrong, code=2).err


def test_the_demo_has_a_comparison_a_cut_off_and_breaches(ctx, cli):
    demo.load(ctx)
    command = "retrieval", "--dataset", demo.DATASET, "--system", "hybrid-rerank"
    found = cli(*command, "--baseline", "keyword-search", "--cutoff", "suggest", "--json").json
    assert (found["k"], found["queries"]) == (3, 160)
    assert found["baseline"]["recall"]["gain"]["value"] == pytest.approx(5 / 160)
    assert found["cutoff"]["recall"]["value"] < 0.5 < found["cutoff"]["baseline"]["recall"]["value"]
    assert "edition should be 2026, but is 2025" in cli(*command, "--check-filters", code=1).out
    assert "not valid JSON" in cli(*command, "--filter", "{edition", code=2).err


def test_from_questions_through_a_knowledge_base_to_figures(ctx, cli, base, tmp_path):
    make_questions(ctx, 20)
    where = ID, "--dataset", "questions"
    assert "fill it from a knowledge base" in cli("retrieval", *where[1:], code=2).err
    assert cli("knowledge-base", "fill", *where, "--estimate", "--json").json == {"calls": 20}
    assert not base.calls
    base.refusals["retrieve"] = [DENIED]
    assert "20 calls" in cli("knowledge-base", "fill", *where, code=1).err
    cli("knowledge-base", "fill", *where)
    assert cli("retrieval", *where[1:], "--json").json["mrr"]["value"] == 0.5

    qrels = tmp_path / "qrels"
    qrels.write_text("q1 0 other.md 1\nq2 0 other.md\n")
    assert "qrels, line 2" in cli("retrieval", *where[1:], "--qrels", qrels, "--save-labels", code=2).err
    cli("retrieval", *where[1:], "--labels", "qrels", code=2)
    qrels.write_text("q1 0 other.md 1\n")
    cli("retrieval", *where[1:], "--qrels", qrels, "--save-labels")
    assert cli("retrieval", *where[1:], "--labels", "qrels", "--json").json["mrr"]["value"] == 1

    timed = cli("knowledge-base", "latency", *where, "--calls", 20, "--concurrency", 2, "--json").json
    assert (timed["p95"]["n"], timed["p99"]["value"], timed["warm_up"]) == (20, None, 2)
    grid = "knowledge-base", "grid", *where, "--min-recall", 0.9, "--max-p95", 60_000, "--calls", 20
    assert cli(*grid, "--results", 1, "--results", 2, "--json").json["cheapest"]["results"] == 2
    assert "No setting reaches" in cli(*grid, "--results", 1, "--search-type", "hybrid", code=1).out
