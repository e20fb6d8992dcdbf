"""Retrieval figures as sentences and tables, for the page and the command alike."""

import math
from collections.abc import Sequence

import pandas as pd

from reviewkit.domain.figures import Figure
from reviewkit.domain.retrieval import METRICS, RECALL_KEPT, Change, Scored, Tuning
from reviewkit.domain.retrieval_filters import FilterCheck
from reviewkit.domain.retrieval_trials import Limits, Trial

EXPLANATIONS = {
    "recall": "The share of a question's relevant documents that are among its first k results.",
    "precision": "The share of the k places that bring a new relevant document.",
    "hit_rate": "The share of questions with a relevant document among their first k results.",
    "mrr": "One over the rank of the first relevant result, or 0 if there is none among the first k.",
    "ndcg": "1 when the best documents come first. It counts grades, and discounts later places.",
}
CUT_FIGURES = {"recall": "Recall", "precision": "Precision", "left_empty": "Questions left with nothing"}


def finding(scored: Scored) -> str:
    name, figures = scored.ranking.name, scored.figures
    if scored.questions.empty:
        return f"No question has a relevant label, so {name} cannot be scored."
    return (
        f"In its top {scored.k}, {name} finds {figures['recall'].value:.0%} of the relevant documents. "
        f"Of {len(scored.questions):,} questions, {(scored.questions['found'] == 0).sum():,} get none of "
        "theirs."
    )


def notes(scored: Scored) -> list[str]:
    counts, ranking = scored.counts, scored.ranking
    said = {
        "Questions with labels but no results, which score zero": counts["without_results"],
        "Questions without a relevant label, which are left out": counts["without_relevant_label"],
    }
    found = [f"{what}: {n:,}." for what, n in said.items() if n]
    if unjudged := counts["unjudged"]:
        found.append(
            f"Results that no label covers, which count as not relevant: {unjudged:,} of "
            f"{counts['results']:,}."
        )
    if unjudged and unjudged == counts["results"]:
        found.append(
            "No result matches any label. Check the names: a label says "
            f"“{ranking.labels['document'].iloc[0][:100]}” "
            f"and a result “{scored.top['document'].iloc[0][:100]}”."
        )
    return found


def comparison_finding(baseline: Scored, changes: dict[str, Change]) -> str:
    def verdict(gain: Figure) -> str:
        if gain.low is None or gain.high is None or gain.low <= 0 <= gain.high:
            return f"shows no clear difference: {gain.text()}"
        return f"is {'higher' if gain.low > 0 else 'lower'}: {gain.text()}"

    name, silent = baseline.ranking.name, baseline.counts["without_results"]
    warning = f" {name} has no results for {silent:,} of them, which score zero." if silent else ""
    recall, ndcg = (verdict(changes[metric].gain) for metric in ("recall", "ndcg"))
    return f"Against {name}, on the same questions, recall {recall}. nDCG {ndcg}.{warning}"


def metrics_table(scored: Scored, changes: dict[str, Change] | None = None) -> pd.DataFrame:
    rows = []
    for name, figure in scored.figures.items():
        row: dict[str, object] = {"Metric": f"{METRICS[name]}@{scored.k}", "Value": figure.text()}
        if changes:
            change = changes[name]
            row |= {"Baseline": change.baseline.text(), "Difference": change.gain.text()}
            row |= {"Questions better": change.better, "Questions worse": change.worse}
        rows.append(row if changes else row | {"Meaning": EXPLANATIONS[name]})
    return pd.DataFrame(rows)


def questions_table(scored: Scored, baseline: Scored | None = None, metric: str = "ndcg") -> pd.DataFrame:
    """The worst first, or with a baseline the greatest loss in this metric."""
    names = {"prompt": "Question", "relevant": "Relevant", "found": "Found", "first_hit": "First at rank"}
    names |= {"unjudged": "Unjudged", **METRICS}
    table = scored.questions.filter(list(names)).rename(columns=names).astype({"First at rank": "Int64"})
    if baseline:
        table[f"{METRICS[metric]} change"] = scored.questions[metric] - baseline.questions[metric]
    return table.sort_values(table.columns[-1], kind="stable").rename_axis("Id").reset_index()


def results_of(scored: Scored, question: str) -> tuple[pd.DataFrame, list[str]]:
    """One question's first k results, and the relevant documents that are not among them."""
    top, labels = (table[table["question"] == question] for table in (scored.top, scored.ranking.labels))
    relevant = top["grade"] >= scored.ranking.relevant_from
    verdict = relevant.map({True: "Relevant", False: "Not relevant"}).mask(top["grade"].isna(), "Unjudged")
    verdict = verdict.mask(relevant & top["document"].where(relevant).duplicated(), "Relevant, counted above")
    table = top[["rank", "document", "score", "grade"]].rename(columns=str.capitalize)
    table.insert(1, "Label", verdict)
    wanted = labels.loc[labels["grade"] >= scored.ranking.relevant_from, "document"]
    return table, sorted(set(wanted) - set(top.loc[relevant, "document"]))


def cutoff_finding(name: str, tuning: Tuning, baseline: str = "") -> str:
    cut, full = tuning.cut, tuning.curve["recall"].iloc[-1]
    effect = (
        f"a recall of {cut.recall.value:.0%} ({full:.0%} with no cut-off), and leaves "
        f"{cut.left_empty.value:.0%} of questions with nothing."
    )
    if not tuning.old:
        return (
            f"A cut-off of {cut.cutoff:g} gives {name} {effect} The highest that keeps {RECALL_KEPT:.0%} of "
            f"the recall is {tuning.suggested:g}."
        )
    advice = (
        "No cut-off gets the old recall back."
        if tuning.equivalent is None
        else f"To get the old recall, use {tuning.equivalent:g}."
    )
    return (
        f"A cut-off of {cut.cutoff:g} gives {baseline} a recall of {tuning.old.cut.recall.value:.0%}. "
        f"Carried over to {name}, it gives {effect} {advice}"
    )


def filter_finding(check: FilterCheck) -> str:
    if not check.checked:
        return "No result has a filter on record, so nothing was checked."
    if not check.breaches:
        return f"All {check.checked:,} results meet their request's filter."
    return (
        f"Results that break their request's filter: {len(check.breaches):,} of {check.checked:,}. "
        f"Questions affected: {len({breach.question for breach in check.breaches}):,}."
    )


def breaches_table(check: FilterCheck) -> pd.DataFrame:
    rows = [(each.question, each.rank, each.document, each.reason) for each in check.breaches]
    return pd.DataFrame(rows, columns=["Id", "Rank", "Document", "Breach"])


def latency_finding(trial: Trial) -> str:
    figures = {"p50": trial.p50, "p95": trial.p95, "p99": trial.p99}
    times = ", ".join(f"{name} {each.text(',.0f')}" for name, each in figures.items())
    return (
        f"Retrieve ({trial.search.label}), in milliseconds: {times}. Of {trial.calls:,} calls, "
        f"{trial.throttled:,} were throttled and {trial.failed:,} failed."
    )


def grid_finding(trials: Sequence[Trial], limits: Limits) -> str:
    wanted = f"a recall of at least {limits.min_recall:.0%} with a p95 of at most {limits.max_p95:,.0f} ms"
    best = limits.cheapest(trials)
    if best is None:
        return f"No setting reaches {wanted}."
    sure = (best.recall.low or 0) >= limits.min_recall and (best.p95.high or math.inf) <= limits.max_p95
    doubt = "" if sure else " With this few questions or calls, its true figures could still miss a limit."
    return (
        f"The cheapest setting that reaches {wanted} is “{best.search.label}”: recall "
        f"{best.recall.text('.0%')}, p95 {best.p95.value:,.0f} ms, and about ${limits.cost(best):,.2f} for "
        f"1,000 questions.{doubt}"
    )


def trial_notes(trials: Sequence[Trial], limits: Limits | None = None) -> list[str]:
    found = [
        f"Knowledge base {trials[0].search.id}, {trials[0].search.concurrency} calls at a time, with retries "
        f"off, after {trials[0].warm_up} untimed calls to warm up. Times are of answered calls, as seen from "
        "the machine that runs reviewkit."
    ]
    if limits:
        found.append(
            f"Cost is the passages' estimated tokens at ${limits.token_price:g} a million, plus "
            f"${limits.rerank_price:g} for 1,000 reranked queries. "
            "These prices are assumptions: give your own."
        )
    return found + list(dict.fromkeys(trial.error for trial in trials if trial.error))


def trials_table(trials: Sequence[Trial], limits: Limits) -> pd.DataFrame:
    best, priced = limits.cheapest(trials), [(limits.cost(trial), trial) for trial in trials]
    return pd.DataFrame(
        {
            "Setting": trial.search.label,
            "Outcome": "Cheapest"
            if trial is best
            else ", ".join(limits.missed(trial)).capitalize() or "Passes",
            "$ per 1,000": None if cost is None else round(cost, 2),
            "Recall": trial.recall.text(".0%"),
            **{f"{name} ms": getattr(trial, name).text(",.0f") for name in ("p50", "p95", "p99")},
            "Calls": trial.calls,
            "Throttled": trial.throttled,
            "Failed": trial.failed,
        }
        for cost, trial in sorted(priced, key=lambda each: math.inf if each[0] is None else each[0])
    )
