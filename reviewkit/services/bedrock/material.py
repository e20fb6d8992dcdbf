"""The items that a job takes, and those that Bedrock could not."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import Connection, Text, case, cast, func, select

from reviewkit.db import tables as t
from reviewkit.domain.bedrock.checks import Finding, unfilled
from reviewkit.domain.bedrock.definition import VARIABLES, Definition
from reviewkit.domain.bedrock.metrics import Metric
from reviewkit.domain.bedrock.spec import Spec
from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.items import Item, Response, check_systems
from reviewkit.domain.rubric import MODES
from reviewkit.formats.bedrock_jobs.datasets import MAX_TURNS, turn_count
from reviewkit.services import samples
from reviewkit.services.catalogue import load_catalogue
from reviewkit.services.context import fetch
from reviewkit.services.datasets import load_items
from reviewkit.services.subjects import load_subjects

_LACKS = {
    "prompt": "no question",
    "prediction": "no answer",
    "context": "no passages",
    "ground_truth": "no reference answer",
    "citations": "no citations",
    "turns": f"over {MAX_TURNS} turns (five is Bedrock’s limit for a conversation)",
    "partner": "no second answer to compare",
}
_NEEDS = {"passages": "context", "reference": "ground_truth", "citations": "citations"}


class Gaps(NamedTuple):
    rows: int
    lacking: Counter[str]
    """How many of them cannot fill each variable."""

    def findings(self, definition: Definition) -> list[Finding]:
        advice = "Remove the variable, or leave those rows out of the job."
        return [
            Finding("error", f"{unfilled(name, self.lacking[name], self.rows)} {advice}")
            for name in definition.variables
            if self.lacking[name]
        ]


def load(conn: Connection, dataset_id: int, spec: Spec) -> list[Item]:
    """An item for each row, with that row's responses: none for a knowledge base, and two for a pair."""
    known = load_catalogue(conn, dataset_id).systems
    check_systems(spec.systems, known)
    if spec.sample_id is None:
        items, together = list(load_items(conn, t.item.c.dataset_id == dataset_id)), spec.job_type == "human"
        together = together and len(set(spec.systems or known)) == 2
    else:
        sample = fetch(conn, t.sample, spec.sample_id)
        if sample.dataset_id != dataset_id or sample.mode not in (
            "single",
            "pair" if spec.job_type == "human" else "",
        ):
            raise ReviewkitError(f"“{sample.name}” is not a sample of this dataset’s single answers.")
        ids = samples.member_ids(conn, sample.id)
        subjects = load_subjects(conn, ids)
        items, together = [subjects[each].item for each in ids], True
    if spec.knowledge_base:
        return list({item.id: replace(item, responses=[]) for item in items}.values())
    rows = []
    for item in items:
        chosen = [
            r
            for r in item.responses
            if r.system in (spec.systems or known) and (r.text is not None or r.passages)
        ]
        for some in [sorted(chosen, key=lambda r: r.system)] if together else [[r] for r in chosen]:
            if some:
                rows.append(item if some == item.responses else replace(item, responses=some))
    return rows


def lacking(item: Item) -> set[str]:
    """The variables that this item cannot fill. What a knowledge base will generate counts as there."""
    responses: Sequence[Response] = item.responses
    absent = {
        "prompt": not (item.prompt or "").strip(),
        "prediction": any(r.text is None for r in responses),
        "context": any(not r.passages for r in responses),
        "ground_truth": not any(map(str.strip, item.references)),
        "reference_contexts": not any(map(str.strip, item.reference_contexts)),
    }
    return {name for name, missing in absent.items() if missing}


def gaps(items: Sequence[Item]) -> Counter[str]:
    """How many items cannot fill each variable."""
    return Counter(name for item in items for name in lacking(item))


def dataset_gaps(conn: Connection, dataset_id: int) -> Gaps:
    """As `gaps` for a whole dataset, without loading its text: an editor asks after every change."""
    item, response = t.item.c, t.response.c
    answered = response.id.is_not(None)
    absent = {
        "prompt": item.prompt.is_(None),
        "prediction": answered & response.text.is_(None),
        "context": cast(response.passages, Text) == "[]",
        "ground_truth": cast(item.reference_answers, Text) == "[]",
        "reference_contexts": cast(item.reference_contexts, Text) == "[]",
    }
    query = select(func.count(), *(func.count(case((test, 1))) for test in absent.values()))
    rows, *counts = conn.execute(
        query.outerjoin_from(t.item, t.response).where(item.dataset_id == dataset_id)
    ).one()
    return Gaps(rows, +Counter(dict(zip(absent, counts, strict=True))))


def lots(
    items: Sequence[Item], spec: Spec, metrics: Sequence[Metric]
) -> tuple[dict[tuple[str, ...], list[Item]], list[str]]:
    """The items that Bedrock can take, by the systems that answer them, and warnings about them."""
    if not items:
        raise ReviewkitError("There are no answers to score. Import some, or use a knowledge base.")
    pairs = any(metric.criterion.mode == "pair" for metric in metrics)
    if pairs and all(len(item.responses) != 2 for item in items):
        raise ReviewkitError(
            "A comparison needs exactly two systems that answered the same questions (--system)."
        )
    used = {name for metric in metrics if metric.definition for name in metric.definition.variables}
    required = {
        "prompt",
        "turns",
        "partner",
        "context" if spec.job_type == "retrieve" else "prediction",
        *used,
    }
    required |= {
        "ground_truth" for metric in metrics if "reference" in metric.criterion.needs and not metric.method
    }
    # An answer with nothing retrieved or cited still earns a score, but a dataset of them is a mistake.
    desired = {_NEEDS[need]: m.name for m in metrics for need in m.criterion.needs if need in _NEEDS}
    found: dict[tuple[str, ...], list[Item]] = {}
    counts: Counter[str] = Counter()
    for item in items:
        faults = lacking(item)
        faults |= {"turns"} if turn_count(item, spec.job_type) > MAX_TURNS else set()
        faults |= {"partner"} if pairs and len(item.responses) != 2 else set()
        faults |= {"citations"} if any(not r.citations for r in item.responses) else set()
        counts.update(faults)
        if not faults & required:
            found.setdefault(tuple(r.system for r in item.responses), []).append(item)

    def sentence(name: str) -> str:
        if name in used and name in VARIABLES:
            return unfilled(name, counts[name], len(items))
        why = f", which {desired[name]} needs" if name in desired else ""
        return f"{counts[name]:,} of {len(items):,} rows have {_LACKS[name]}{why}."

    hopeless = {n for n in desired if counts[n] == len(items) and spec.job_type in ("rag", "retrieve")}
    unfit = [sentence(name) for name in sorted(required | hopeless) if counts[name]]
    if hopeless or not found:
        raise ReviewkitError(
            "\n".join([*unfit, "Choose other metrics, systems or job type, or import what is missing."])
        )
    if unfit and not spec.leave_out:
        raise ReviewkitError(
            "\n".join([*unfit, "Mend those rows, or choose to leave them out (--leave-out)."])
        )
    warnings = [f"Left out: {each}" for each in unfit]
    warnings += [sentence(name) for name in desired if counts[name] and name not in required]
    if blank := sum(r.text is not None and not r.text.strip() for item in items for r in item.responses):
        warnings.append(f"{blank:,} answers are empty. Whether Bedrock accepts those is not documented.")
    if folded := sum(bool(item.history) and turn_count(item, spec.job_type) == 1 for item in items):
        warnings.append(
            f"{folded:,} rows have earlier turns with no place of their own. They go in the prompt."
        )
    return dict(sorted(found.items())), warnings


def check_for_people(conn: Connection, dataset_id: int, spec: Spec, metrics: Sequence[Metric]) -> None:
    """Workers rate a sample as it was drawn, and never a sealed question in the open."""
    if spec.sample_id is None:
        ids = load_catalogue(conn, dataset_id).of("single", spec.systems).index.tolist()
        try:
            samples.refuse_sealed_groups(conn, dataset_id, ids)
        except ReviewkitError as error:
            raise ReviewkitError(f"{error} Choosing an open sample (--sample) leaves them out.") from None
        return
    sample = fetch(conn, t.sample, spec.sample_id)
    for metric in metrics:
        if metric.criterion.mode != sample.mode:
            raise ReviewkitError(
                f"“{sample.name}” is a sample of {MODES[sample.mode]}, which “{metric.criterion.name}” "
                "does not rate."
            )
    if not sample.sealed:
        samples.refuse_sealed_groups(conn, dataset_id, samples.member_ids(conn, sample.id))
