"""What a cut-off on the similarity score would keep of the first k results."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.retrieval import RECALL_KEPT, Cut, Scored, Tuning
from reviewkit.stats.retrieval import design_of, first_hits, mean_of


def tune(scored: Scored, cutoff: float | None = None, baseline: Scored | None = None) -> Tuning:
    """With a baseline, the cut-off is the baseline's: the one in use before the change."""
    if cutoff is not None and not np.isfinite(cutoff):
        raise ReviewkitError("The cut-off must be a number, such as 0.5.")
    old = tune(baseline, cutoff) if baseline else None
    results = _by_score(scored)
    share = results["hit"] / scored.questions["relevant"].to_numpy()[results["row"]]
    curve = pd.DataFrame(
        {
            "cutoff": results["score"],
            "recall": share.cumsum() / len(scored.questions),
            "precision": results["hit"].cumsum() / np.arange(1, len(results) + 1),
        }
    ).drop_duplicates("cutoff", keep="last", ignore_index=True)
    suggested = _highest(curve, RECALL_KEPT * curve["recall"].iloc[-1])
    assert suggested is not None
    chosen = old.cut.cutoff if old else suggested if cutoff is None else cutoff
    tuning = Tuning(curve, suggested, _cut(scored, results, chosen))
    return replace(tuning, old=old, equivalent=_highest(curve, old.cut.recall.value or 0)) if old else tuning


def lost_questions(scored: Scored, cutoff: float) -> "pd.Series[int]":
    """How many relevant documents the cut-off costs each question that loses any."""
    results = _by_score(scored)
    return results.loc[results["hit"] & (results["score"] < cutoff), "question"].value_counts()


def _by_score(scored: Scored) -> pd.DataFrame:
    if scored.top.empty or scored.top["score"].isna().any():
        raise ReviewkitError(
            f"A cut-off needs labelled questions and a score on every result, which “{scored.ranking.name}” "
            'lacks. Import passages as {"text": …, "source": …, "score": …}.'
        )
    results = scored.top.sort_values("score", ascending=False, kind="stable")
    return results.assign(hit=first_hits(results, scored.ranking.relevant_from))


def _highest(curve: pd.DataFrame, recall: float) -> float | None:
    """The highest cut-off with this recall, in the fewest digits that keep the same results."""
    at = int(np.searchsorted(curve["recall"], recall - 1e-9))
    if at == len(curve):
        return None
    score, *below = curve["cutoff"].iloc[at : at + 2].tolist()
    shorter = (round(float(np.floor(score * 10**n)) / 10**n, n) for n in range(2, 7))
    return next((each for each in shorter if max(below, default=-np.inf) < each <= score), float(score))


def _cut(scored: Scored, results: pd.DataFrame, cutoff: float) -> Cut:
    design, n = design_of(scored.questions), len(scored.questions)
    kept = results[results["score"] >= cutoff]
    row, hit = kept["row"].to_numpy(), kept["hit"].to_numpy()
    return Cut(
        cutoff,
        recall=mean_of(design, np.bincount(row[hit], minlength=n) / scored.questions["relevant"].to_numpy()),
        precision=design.share(row, hit),
        left_empty=design.share(np.arange(n), np.bincount(row, minlength=n) == 0),
    )
