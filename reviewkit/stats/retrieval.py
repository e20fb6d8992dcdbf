"""Ranking metrics as trec_eval defines them, all cut at k, with intervals over questions."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import bdtr

from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.figures import Figure
from reviewkit.domain.retrieval import METRICS, Change, Ranking, Scored, check_k
from reviewkit.stats.resampling import TAIL, Design, Flags, Floats

NO_QUESTIONS = "No question has a relevant label."


def ranking_of_run(name: str, run: pd.DataFrame, qrels: pd.DataFrame, relevant_from: float = 1) -> Ranking:
    """From TREC's two files, in which a result matches the label with exactly its id."""
    asked, labelled = (pd.Index(table["question"].unique()) for table in (run, qrels))
    if asked.intersection(labelled).empty:
        raise ReviewkitError(
            f"The run and the labels share no question: one has ids such as “{asked[0]}”, and the other "
            f"“{labelled[0]}”. Give them the same ids."
        )
    ids = asked.union(labelled)
    results = run.merge(qrels, how="left", on=["question", "document"])
    return Ranking(name, results, qrels, pd.DataFrame({"group": ids}, ids), relevant_from)


def score(ranking: Ranking, k: int) -> Scored:
    """A further chunk of a document takes up one of the k places, and earns nothing."""
    check_k(k)
    if not ranking.relevant_from > 0:
        raise ReviewkitError("The lowest relevant grade must be above 0, the grade of what is not relevant.")
    labels = ranking.labels
    relevant = labels.loc[labels["grade"] >= ranking.relevant_from, "question"].value_counts().sort_index()
    ids, n = relevant.index, len(relevant)
    top = _of_questions(ranking.results[ranking.results["rank"] <= k], ids)
    hits = top[first_hits(top, ranking.relevant_from)]
    found = np.bincount(hits["row"], minlength=n)
    first = hits.groupby("row")["rank"].min().reindex(range(n)).to_numpy(float)
    ideal = _best_of_each(_of_questions(labels, ids))
    ideal = ideal.assign(rank=ideal.groupby("row").cumcount() + 1)
    questions = ranking.questions.reindex(ids).assign(
        relevant=relevant,
        found=found,
        returned=np.bincount(top["row"], minlength=n),
        unjudged=np.bincount(top.loc[top["grade"].isna(), "row"], minlength=n),
        first_hit=first,
        recall=found / relevant,
        precision=found / k,
        hit_rate=np.sign(found),
        mrr=np.nan_to_num(1 / first),
        ndcg=_gain(_best_of_each(top), n) / _gain(ideal[ideal["rank"] <= k], n),
    )
    design = design_of(questions)
    figures = {name: mean_of(design, questions[name].to_numpy(float)) for name in METRICS}
    return Scored(ranking, k, top, questions, figures)


def compare(scored: Scored, baseline: Scored) -> dict[str, Change]:
    """Both are scored on the same labels, so their questions are resampled together."""
    design, every = design_of(scored.questions), np.arange(len(scored.questions))
    changes = {}
    for name in METRICS:
        gains = (scored.questions[name] - baseline.questions[name]).to_numpy(float).round(12)
        gain = Figure.undefined(NO_QUESTIONS, 0)
        if len(gains):
            step = np.abs(gains[gains != 0]).mean() if gains.any() else 1
            gain = design.figure(design.mean(every, gains, step=step), every)
        changes[name] = Change(baseline.figures[name], gain, int((gains > 0).sum()), int((gains < 0).sum()))
    return changes


def first_hits(results: pd.DataFrame, relevant_from: float) -> Flags:
    """Which results are the first, in this order, to bring a relevant document to their question."""
    hit = (results["grade"] >= relevant_from).to_numpy(copy=True)
    hit[hit] = ~results[hit].duplicated(["row", "document"]).to_numpy()
    return hit


def design_of(questions: pd.DataFrame) -> Design:
    return replace(Design.simple(len(questions)), group=pd.factorize(questions["group"])[0])


def mean_of(design: Design, values: Floats) -> Figure:
    """The mean of a figure between 0 and 1 for each question."""
    every = np.arange(len(values))
    if not len(values):
        return Figure.undefined(NO_QUESTIONS, 0)
    if np.isin(values, (0, 1)).all():
        return design.share(every, values == 1)
    # A small sample may have missed the rare question far from the rest, so the draws allow for one.
    step = max(values.mean(), values.max() - values.mean())
    return design.figure(design.mean(every, values, step=step), every, (0, 1))


def percentile(times: Floats, share: float) -> Figure:
    """The nearest-rank percentile.

    Its interval lies between two of the times, whatever their distribution.
    """
    n, needed = len(times), round(1 / (1 - share))
    if n < needed:
        return Figure.undefined(f"It needs at least {needed} answered calls.", n)
    ordered = np.sort(times).tolist()
    value = float(np.quantile(times, share, method="inverted_cdf"))
    low, high = np.searchsorted(bdtr(np.arange(n), n, share), [TAIL, 1 - TAIL])
    if low < 1 or high >= n:
        return Figure(value, n=n, reason="Too few calls for an interval.")
    return Figure(value, ordered[low - 1], ordered[high], n)


def _of_questions(table: pd.DataFrame, ids: "pd.Index[str]") -> pd.DataFrame:
    row = ids.get_indexer(pd.Index(table["question"]))
    return table.assign(row=row)[row >= 0]


def _best_of_each(table: pd.DataFrame) -> pd.DataFrame:
    """Each document once, at its best grade, with the best first."""
    graded = table[table["grade"] > 0].sort_values("grade", ascending=False, kind="stable")
    return graded.drop_duplicates(["row", "document"])


def _gain(table: pd.DataFrame, n: int) -> Floats:
    return np.bincount(table["row"], table["grade"] / np.log2(table["rank"] + 1), n).astype(float)
