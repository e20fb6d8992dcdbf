"""A retriever's ranked results, and the figures that come from them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.figures import Figure

if TYPE_CHECKING:
    import pandas as pd

METRICS = {"recall": "Recall", "precision": "Precision", "hit_rate": "Hit rate", "mrr": "MRR", "ndcg": "nDCG"}
MAX_K = 10_000
TREC_K = 10
RECALL_KEPT = 0.95
"""The suggested cut-off is the highest that keeps this share of the recall."""


def check_k(k: int) -> None:
    if not 1 <= k <= MAX_K:
        raise ReviewkitError(f"k is how many results the model receives: from 1 to {MAX_K:,}.")


@dataclass(frozen=True, eq=False)
class Ranking:
    """One retriever's results beside the labels, whether they came from files or from a dataset."""

    name: str
    results: "pd.DataFrame"
    """question, rank (from 1, rising), document, score and grade.

    The last two are NaN where there is none.
    """
    labels: "pd.DataFrame"
    """question, document and grade."""
    questions: "pd.DataFrame"
    """By the id of every question, with labels or without: group, and in a dataset also prompt."""
    relevant_from: float = 1

    @property
    def depth(self) -> int:
        """The most results that any question got, which is how many the model receives."""
        return int(self.results["rank"].max()) if len(self.results) else 1


@dataclass(frozen=True, eq=False)
class Scored:
    ranking: Ranking
    k: int
    top: "pd.DataFrame"
    """The first k results of the scored questions, with `row`: the question's position in `questions`."""
    questions: "pd.DataFrame"
    """Those with a relevant label, by id: group, relevant, found, returned, unjudged, first_hit, METRICS."""
    figures: dict[str, Figure]

    @property
    def counts(self) -> dict[str, int]:
        return {
            "queries": len(self.questions),
            "without_relevant_label": len(self.ranking.questions) - len(self.questions),
            "without_results": int((self.questions["returned"] == 0).sum()),
            "results": len(self.top),
            "unjudged": int(self.questions["unjudged"].sum()),
        }


@dataclass(frozen=True)
class Change:
    """One metric, question by question, against a baseline."""

    baseline: Figure
    gain: Figure
    better: int
    worse: int


@dataclass(frozen=True)
class Cut:
    """What is left of the first k results when those that score below the cut-off are dropped."""

    cutoff: float
    recall: Figure
    precision: Figure
    """The relevant share of the results that are kept."""
    left_empty: Figure
    """The share of questions with no result left."""


@dataclass(frozen=True, eq=False)
class Tuning:
    curve: "pd.DataFrame"
    """cutoff, recall and precision, from the highest cut-off to the lowest."""
    suggested: float
    cut: Cut
    """At the cut-off asked for, or else at the suggested one."""
    old: "Tuning | None" = None
    """The same cut-off on a baseline, such as the previous embedding model."""
    equivalent: float | None = None
    """The highest cut-off that gives the recall that the baseline has, if any does."""
