"""How to query a knowledge base, what a timed trial found, and which settings to prefer."""

from collections.abc import Sequence
from itertools import product
from typing import Self

from pydantic import Field, model_validator

from reviewkit.domain.bedrock.spec import KnowledgeBase
from reviewkit.domain.figures import Figure
from reviewkit.domain.model import Model

COUNTS = (3, 5, 10)


class Search(KnowledgeBase):
    results: int = Field(default=5, ge=1, le=100)
    region: str = ""
    managed: bool = False
    reranker: str = Field(default="", pattern=r"^[A-Za-z0-9.:/-]*$")
    candidates: int = Field(default=25, ge=1, le=100)
    """How many results the reranker chooses from."""
    concurrency: int = Field(default=4, ge=1, le=64)

    @model_validator(mode="after")
    def _fits_a_managed_base(self) -> Self:
        if self.managed and self.search_type:
            raise ValueError("A managed knowledge base chooses its own search type. Leave that out.")
        return self

    @property
    def label(self) -> str:
        search = self.search_type and self.search_type.lower()
        parts = [f"top {self.results}", search, self.reranker and "reranked", self.generator]
        return ", ".join(filter(None, parts))

    @property
    def system_name(self) -> str:
        return self.system or f"{self.id} ({self.label})"

    def grid(self, counts: Sequence[int], search_types: Sequence[str]) -> list[Self]:
        """Every combination, each without the reranker and, if there is one, with it."""
        types = [each.upper() or None for each in search_types or [""]]
        combinations = dict.fromkeys(product(sorted(counts), types, ("", self.reranker)))
        return [self.changed(results=n, search_type=kind, reranker=model) for n, kind, model in combinations]


class Trial(Model):
    """Retrieve alone, timed at one setting. The percentiles are of answered calls, in milliseconds."""

    search: Search
    calls: int
    warm_up: int
    throttled: int
    failed: int
    error: str = ""
    p50: Figure
    p95: Figure
    p99: Figure
    recall: Figure
    tokens: float | None
    """The estimated size of a question's passages, on average. None if no call was answered."""


class Limits(Model):
    min_recall: float = Field(default=0.8, ge=0, le=1)
    max_p95: float = Field(default=2000, gt=0)
    token_price: float = Field(default=3, ge=0)
    """Dollars for a million input tokens of the model that reads the passages."""
    rerank_price: float = Field(default=2, ge=0)
    """Dollars for a thousand reranked queries."""

    def cost(self, trial: Trial) -> float | None:
        """Dollars for a thousand questions, less what every setting pays alike."""
        if trial.tokens is None:
            return None
        return trial.tokens * self.token_price / 1000 + self.rerank_price * bool(trial.search.reranker)

    def missed(self, trial: Trial) -> list[str]:
        """Why the setting is dropped. What was not measured does not pass."""
        recall, p95 = trial.recall.value, trial.p95.value
        reasons = {
            "recall unknown": recall is None,
            "recall too low": recall is not None and recall < self.min_recall - 1e-9,
            "p95 unknown": p95 is None,
            "too slow": p95 is not None and p95 > self.max_p95,
            # Beyond one in twenty, the true 95th percentile is a call that got no answer.
            "over 5% of calls unanswered": trial.throttled + trial.failed > 0.05 * trial.calls,
        }
        return [reason for reason, applies in reasons.items() if applies]

    def cheapest(self, trials: Sequence[Trial]) -> Trial | None:
        """Of equal costs, the faster."""
        survivors = [trial for trial in trials if not self.missed(trial)]
        return min(survivors, key=lambda trial: (self.cost(trial), trial.p95.value), default=None)
