"""The demo's questions, and two systems' answers with faults of known kinds."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random

import yaml

from reviewkit.domain.items import Citation, Item, Passage, Response

PLANS = ("Essential", "Standard", "Plus", "Premier")
# How often each system makes each fault. The rest of its answers are sound.
FAULTS = {
    "keyword-search": {
        "wrong figure": 0.12,
        "invented claim": 0.14,
        "partial": 0.12,
        "wrong citation": 0.05,
        "retrieval miss": 0.12,
        "evasive": 0.05,
    },
    "hybrid-rerank": {
        "wrong figure": 0.05,
        "invented claim": 0.12,
        "partial": 0.07,
        "wrong citation": 0.04,
        "retrieval miss": 0.03,
        "evasive": 0.02,
    },
}
EDITION = 2026
# The similarity of the right passage, another plan's and a stray one. Each system has a scale of its own.
_SCORES = {"keyword-search": (0.74, 0.68, 0.55), "hybrid-rerank": (0.58, 0.44, 0.3)}
_OUT_OF_DATE = {"keyword-search": 0.02, "hybrid-rerank": 0.006}
_SIGN_OFF = (
    " I hope that helps. Please get in touch if there is anything else that you would like to know about "
    "your cover."
)


@dataclass(frozen=True)
class Clause:
    topic: str
    title: str
    question: str
    clause: str
    values: list[str]
    condition: str
    answer: str
    caveat: str
    invented: str

    def passage(self, plan: int) -> Passage:
        text = f"{self.title}, {PLANS[plan]} plan. {self.clause.format(v=self.values[plan])} {self.condition}"
        return {"text": text, "source": f"{PLANS[plan]}-{self.title}.md".lower().replace(" ", "-")}


def demo_items() -> tuple[list[Item], dict[tuple[str, str], str]]:
    """The items, and the fault (or `sound`) behind each item id and system."""
    clauses = _clauses()
    rng = Random(7)
    items: list[Item] = []
    faults = {}
    for clause in clauses:
        neighbours = [other for other in clauses if other.topic == clause.topic and other is not clause]
        for plan, name in enumerate(PLANS):
            item = Item(
                f"Q{len(items) + 1:03}",
                f"I am on the {name} plan. {clause.question}?",
                references=[f"{clause.answer.format(v=clause.values[plan])} {clause.caveat}"],
                metadata={"topic": clause.topic, "plan": name},
            )
            for system, rates in FAULTS.items():
                [fault] = rng.choices([*rates, "sound"], [*rates.values(), 1 - sum(rates.values())])
                item.responses.append(_response(system, fault, clause, plan, neighbours, rng))
                faults[item.id, system] = fault
            items.append(item)
    return items, faults


def reference_sources() -> dict[str, str]:
    """By item id, the document that answers it."""
    right = (clause.passage(plan)["source"] for clause in _clauses() for plan in range(len(PLANS)))
    return {f"Q{number:03}": source for number, source in enumerate(right, 1)}


@cache
def _clauses() -> list[Clause]:
    policy = yaml.safe_load(Path(__file__).with_name("policy.yaml").read_text("utf-8"))
    return [Clause(topic, *row) for topic, rows in policy.items() for row in rows]


def _response(
    system: str, fault: str, clause: Clause, plan: int, neighbours: list[Clause], rng: Random
) -> Response:
    other_plan = rng.choice([each for each in range(len(PLANS)) if each != plan])
    stray, second_stray = (other.passage(plan) for other in rng.sample(neighbours, 2))
    right = clause.passage(plan)
    passages = (
        [stray, second_stray] if fault == "retrieval miss" else [right, clause.passage(other_plan), stray]
    )
    rng.shuffle(passages)
    main = clause.answer.format(
        v=clause.values[other_plan if fault in ("wrong figure", "retrieval miss") else plan]
    )
    sentences = {
        "invented claim": [main, clause.caveat, clause.invented],
        "partial": [main],
        "retrieval miss": [main, clause.invented],
        "evasive": ["That depends on your circumstances. Please check your policy documents or call us."],
    }.get(fault, [main, clause.caveat])
    cited = passages.index(stray if fault in ("wrong citation", "retrieval miss") else right) + 1
    citations: list[Citation] = [
        {"text": s, "passages": [cited]} for s in sentences if s in (main, clause.caveat)
    ]
    text = " ".join(sentences) + _SIGN_OFF * (rng.random() < 0.25)
    _describe(passages, system, right)
    metadata = {"filter": {"equals": {"key": "edition", "value": EDITION}}}
    return Response(system, text, passages=passages, citations=citations, metadata=metadata)


def _describe(passages: list[Passage], system: str, right: Passage) -> None:
    """Add scores and metadata, from draws of their own. A few of the wrong passages are out of date."""
    rng = Random(f"{system} {right['source']}")
    title = right["source"].partition("-")[2]
    for passage in passages:
        kind = 0 if passage is right else 1 if passage["source"].endswith(title) else 2
        passage["score"] = round(rng.gauss(_SCORES[system][kind], 0.06), 3)
        passage["metadata"] = {"edition": EDITION - (kind > 0 and rng.random() < _OUT_OF_DATE[system])}
