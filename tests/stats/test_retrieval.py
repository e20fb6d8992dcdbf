import math

import ir_measures
import numpy as np
import pandas as pd
import pytest
from ir_measures import RR, P, R, Success, nDCG

from reviewkit.formats.batch import File
from reviewkit.formats.trec import read_qrels, read_run
from reviewkit.stats.resampling import Design
from reviewkit.stats.retrieval import compare, mean_of, percentile, ranking_of_run, score
from reviewkit.stats.retrieval_cutoffs import lost_questions, tune


def scored(qrels, run, k, relevant_from=1):
    results, labels = read_run(File("run", run.encode()), k), read_qrels(File("qrels", qrels.encode()))
    return score(ranking_of_run("run", results, labels, relevant_from), k)


def run_of(**questions):
    """Each question's results as `document:score`."""
    pairs = ((q, *each.split(":")) for q, results in questions.items() for each in results.split())
    return "".join(f"{q} Q0 {document} 0 {value} run\n" for q, document, value in pairs)


@pytest.mark.parametrize("k", [5, 10, 100, 1000])
@pytest.mark.parametrize(
    ("output", "qrels", "level"), [("out.test.aq", "qrels.test", 1), ("out.test.aql", "qrels.rel_level", 2)]
)
def test_the_figures_are_those_that_trec_eval_publishes(shared, output, qrels, level, k):
    folder = shared / "reference/trec_eval"
    published = {(m, q): value for m, q, value in map(str.split, (folder / output).read_text().splitlines())}
    found = scored((folder / qrels).read_text(), (folder / "results.test").read_text(), k, level)
    names = {"recall": f"recall_{k}", "precision": f"P_{k}", "ndcg": f"ndcg_cut_{k}"}
    names |= {"hit_rate": f"success_{k}"} if k <= 10 else {"mrr": "recip_rank"} if k == 1000 else {}
    for ours, theirs in names.items():
        values = {**found.questions[ours], "all": found.figures[ours].value}
        expected = {question: float(published[theirs, question]) for question in ("301", "302", "303", "all")}
        assert values == pytest.approx(expected, abs=5.1e-5)


@pytest.mark.parametrize(("k", "level"), [(1, 1), (5, 1), (12, 2), (50, 3)])
def test_runs_full_of_ties_match_ir_measures(k, level):
    rng = np.random.default_rng(k)
    names = [f"{letter}{n}" for letter in "dDé" for n in range(14)]
    qrels, run = (
        "".join(line(q, name) for q in range(60) for name in rng.choice(names, rng.integers(1, 30), False))
        for line in (
            lambda q, name: f"q{q} 0 {name} {rng.integers(4)}\n",
            lambda q, name: f"q{q} Q0 {name} 1 {rng.integers(-3, 4) / 2 + rng.random() * 1e-10} run\n",
        )
    )
    found = scored(qrels, run, k, level).questions
    names = {R(rel=level) @ k: "recall", P(rel=level) @ k: "precision", nDCG @ k: "ndcg"}
    names |= {Success(rel=level) @ k: "hit_rate", RR(rel=level): "mrr"}
    theirs = ir_measures.pytrec_eval.iter_calc(
        names, ir_measures.read_trec_qrels(qrels), ir_measures.read_trec_run(run)
    )
    theirs = [each for each in theirs if each.query_id in found.index]
    assert len(theirs) == 5 * len(found) > 200
    for question, measure, value in theirs:
        past_k = names[measure] == "mrr" and value < 1 / k
        assert found.loc[question, names[measure]] == pytest.approx(0 if past_k else value)


def test_no_results_score_zero_and_no_relevant_label_is_left_out():
    found = scored("a 0 x 1\nb 0 x 1\nc 0 x 0\n", run_of(a="x:1 y:0", c="x:1", d="x:1"), 2)
    assert found.questions["recall"].to_dict() == {"a": 1, "b": 0}
    assert found.counts == {
        "queries": 2,
        "without_relevant_label": 2,
        "without_results": 1,
        "results": 2,
        "unjudged": 1,
    }
    assert scored("a 0 x 0\n", run_of(a="x:1"), 2).figures["recall"].value is None


def test_chunks_of_one_document_count_once_and_still_take_up_places():
    figures = scored("a 0 x 1\na 0 y 1\n", run_of(a="z:5 x:4 x:3 y:2"), 3).figures
    gain = 1 / math.log2(3)
    assert {name: figure.value for name, figure in figures.items()} == pytest.approx(
        {"recall": 1 / 2, "precision": 1 / 3, "hit_rate": 1, "mrr": 1 / 2, "ndcg": gain / (1 + gain)}
    )


def test_a_reranker_is_compared_question_by_question():
    qrels = "".join(f"q{n} 0 x 1\n" for n in range(40))
    before = scored(qrels, run_of(**{f"q{n}": "x:1 y:2" for n in range(40)}), 2)
    after = scored(qrels, run_of(**{f"q{n}": f"x:{3 if n < 20 else 1} y:2" for n in range(40)}), 2)
    changes = compare(after, before)
    assert (changes["mrr"].gain.value, changes["mrr"].better, changes["mrr"].worse) == (0.25, 20, 0)
    assert 0.15 < changes["mrr"].gain.low < 0.2
    assert changes["recall"].gain.low < 0 == changes["recall"].gain.value < changes["recall"].gain.high


@pytest.mark.parametrize("chances", [(0.2, 0.3, 0.5), (0.05, 0.05, 0.9), (0.9, 0.05, 0.05), (0.07, 0, 0.93)])
def test_intervals_cover_the_mean_even_near_the_ends(chances):
    rng, design, truth = np.random.default_rng(0), Design.simple(30), np.dot(chances, (0, 0.5, 1))
    figures = [mean_of(design, rng.choice((0, 0.5, 1), 30, p=chances)) for _ in range(400)]
    assert 0.92 <= np.mean([each.low <= truth <= each.high for each in figures]) < 1


def test_repeats_of_a_question_do_not_narrow_the_interval():
    qrels = "".join(f"q{n} 0 x 1\n" for n in range(200))
    alone = scored(qrels, run_of(**{f"q{n}": "x:1" for n in range(100)}), 1)
    alone.ranking.questions["group"] = alone.ranking.questions.index.str[1:].astype(int) // 10
    assert score(alone.ranking, 1).figures["recall"].low < 0.35 < 0.42 < alone.figures["recall"].low


def test_percentiles_have_honest_intervals_or_none():
    rng = np.random.default_rng(0)
    figures = [percentile(rng.exponential(size=200), 0.95) for _ in range(1000)]
    assert 0.94 <= np.mean([each.low <= math.log(20) <= each.high for each in figures]) <= 0.99
    assert percentile(np.arange(1.0, 101), 0.5).text(".0f") == "50 (40 to 61)"
    assert percentile(np.arange(1.0, 101), 0.99).text(".0f") == "99"
    assert percentile(np.arange(99.0), 0.99).value is None


def test_an_old_cut_off_is_tried_on_a_new_models_scores():
    qrels = "a 0 x 1\nb 0 x 1\n"
    old = scored(qrels, run_of(a="x:0.9 y:0.7 z:0.2", b="y:0.8 x:0.7"), 3)
    new = scored(qrels, run_of(a="x:0.75 y:0.1", b="x:0.4567 y:0.3"), 3)
    tuning = tune(old)
    expected = [(0.9, 0.5, 1), (0.8, 0.5, 0.5), (0.7, 1, 0.5), (0.2, 1, 0.4)]
    pd.testing.assert_frame_equal(tuning.curve, pd.DataFrame(expected, columns=tuning.curve.columns))
    assert (tuning.suggested, tuning.cut.recall.value, tuning.cut.precision.value) == (0.7, 1, 0.5)
    moved = tune(new, 0.7, old)
    assert (moved.cut.recall.value, moved.cut.left_empty.value, moved.equivalent) == (0.5, 0.5, 0.45)
    assert lost_questions(new, 0.7).to_dict() == {"b": 1}
    assert tune(new, 0.99).cut.precision.value is None
    assert tune(scored(qrels, run_of(a="x:1"), 3), 0.7, old).equivalent is None
