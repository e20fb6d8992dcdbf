"""Simulated reviewers and judges. Each knows an answer's fault, and errs in its own way."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from random import Random

from reviewkit.domain.ratings import Rating
from reviewkit.domain.rubric import Criterion

# The right level for each fault, and what a rater who sees it would say.
TRUTH = {
    "sound": {"Correctness": 2, "Faithfulness": 4, "Context coverage": 4},
    "wrong figure": {"Correctness": 0, "Faithfulness": 2, "Context coverage": 4},
    "invented claim": {"Correctness": 1, "Faithfulness": 2, "Context coverage": 4},
    "partial": {"Correctness": 1, "Faithfulness": 4, "Context coverage": 4},
    "wrong citation": {"Correctness": 2, "Faithfulness": 4, "Context coverage": 4},
    "retrieval miss": {"Correctness": 0, "Faithfulness": 0, "Context coverage": 0},
    "evasive": {"Correctness": 0, "Faithfulness": 3, "Context coverage": 4},
}
REMARKS = {
    "sound": "The figure and the condition both match the passage for this plan.",
    "wrong figure": "The figure belongs to another plan.",
    "invented claim": "The last claim is in none of the passages.",
    "partial": "The figure is right, but the condition is left out.",
    "wrong citation": "The content is right, though it cites an unrelated passage.",
    "retrieval miss": "The passages are about other clauses, so the answer is a guess.",
    "evasive": "It sends the customer away, although the passages hold the answer.",
}
_OVERLOOKED = "The answer is fluent, on topic and cites the policy."
_KINDER = "It has a flaw, but hardly a serious one."
_HARSHER = "The wording is too vague for a customer to rely on."


@dataclass(frozen=True)
class Rater:
    name: str
    slips: float
    """How often it is one level off."""
    overlooks: Mapping[str, float] = field(default_factory=dict)
    """How often it takes each fault for a sound answer."""
    fails: float = 0

    def rate(self, answer: str, fault: str, criterion: Criterion) -> Rating:
        """The same for the same `answer`, which is any text that identifies it."""
        overlooked = Random(f"{self.name} {answer}").random() < self.overlooks.get(fault, 0)
        rng = Random(f"{self.name} {answer} {criterion.name}")
        if rng.random() < self.fails:
            return Rating("failed", reason="cut_off")
        value = TRUTH["sound" if overlooked else fault][criterion.name]
        if rng.random() < self.slips:
            slip = rng.choice([v for v in (value - 1, value + 1) if v in criterion.scale.values])
            return Rating("scored", slip, note=_KINDER if slip > value else _HARSHER)
        return Rating("scored", value, note=_OVERLOOKED if overlooked else REMARKS[fault])


REVIEWERS = (
    Rater("Simulated reviewer 1", slips=0.06),
    Rater("Simulated reviewer 2", slips=0.10, overlooks={"partial": 0.3}),
    Rater("Simulated reviewer 3", slips=0.14, overlooks={"invented claim": 0.15}),
)
JUDGES = (
    Rater("Simulated careful judge", slips=0.07, overlooks={"wrong figure": 0.08, "partial": 0.1}),
    Rater(
        "Simulated lenient judge",
        slips=0.12,
        overlooks={"invented claim": 0.75, "wrong figure": 0.45, "partial": 0.6},
        fails=0.02,
    ),
)
