"""A judge's scores, comparisons and corrected scores in plain words and as tables."""

from collections.abc import Iterable, Sequence

import pandas as pd

from reviewkit.domain.agreement import Corrected
from reviewkit.domain.figures import Figure
from reviewkit.domain.results import (
    FAULTS,
    NO_SCORE,
    Calibrated,
    CorrectedScores,
    Difference,
    Faults,
    MetricResult,
    Summary,
    TrendPoint,
)
from reviewkit.domain.scale import Scale

MEAN, SHARE = ".2f", ".0%"
_NAMED = 4


def titled(metric: str, scale: Scale) -> str:
    return metric + " (lower is better)" * (scale.ordered and not scale.higher_is_better)


def finding(judge: str, result: MetricResult) -> str:
    scale = result.scale
    about = f"{result.name} ({scale}{'' if scale.higher_is_better else '; lower is better'})"
    said = [f"{system} {_standing(own)}" for system, own in list(result.systems.items())[:_NAMED]]
    if len(result.systems) > _NAMED:
        said.append(f"{len(result.systems) - _NAMED:,} more systems are in the table")
    sentences = [f"On {about}, by {judge}: {'; '.join(said)}."]
    lacking = {why: sum(own.no_score.get(why, 0) for own in result.systems.values()) for why in NO_SCORE}
    if text := _no_score(lacking):
        sentences.append(f"Left out for want of a score: {text}.")
    if result.weighted:
        sentences.append("The figures are weighted to stand for the whole dataset.")
    if not (known := result.calibrated):
        sentences.append("This judge has not been calibrated against experts on this criterion.")
    else:
        kappa = (
            known.kappa.reason if known.kappa.value is None else f"Its kappa was {known.kappa.text(MEAN)}."
        )
        sentences.append(
            f"It was calibrated against experts on {known.kappa.n:,} items of “{known.dataset}”. {kappa}"
        )
    return " ".join(sentences)


def calibration(known: Calibrated | None) -> str:
    return f"Kappa {known.kappa.text(MEAN)}" if known else "Not calibrated"


def summary_table(results: Iterable[MetricResult]) -> pd.DataFrame:
    rows = [
        {
            "Criterion": f"{result.name}: {label}" if label else titled(result.name, result.scale),
            "System": system,
            "Mean or share": figure.text(SHARE if label else MEAN),
            "Judge against experts": calibration(result.calibrated),
            "Pass rate": None if own.pass_rate.value is None else own.pass_rate.text(SHARE),
            "Scored": f"{own.mean.n:,} of {own.items:,}",
            "No score": _no_score(own.no_score) or None,
        }
        for result in results
        for system, own in result.systems.items()
        for label, figure in (own.shares or {"": own.mean}).items()
    ]
    return pd.DataFrame(rows)


def trend_finding(judge: str, points: Sequence[TrendPoint], style: str) -> str:
    """From this judge's first run to its last, since other judges' scores need not compare."""
    systems: dict[str, list[TrendPoint]] = {}
    for point in points:
        if point.judge == judge and point.figure.value is not None:
            systems.setdefault(point.system, []).append(point)
    moves = [
        f"{system} went from {own[0].figure.text(style)} in run {own[0].run} "
        f"to {own[-1].figure.text(style)} in run {own[-1].run}"
        for system, own in systems.items()
        if len(own) > 1
    ]
    if not moves:
        return f"{judge} has scored no system twice. Run it again after a change to see a trend."
    return f"By {judge}, {'; '.join(moves[:_NAMED])}. Compare tests whether a change is more than chance."


def trend_table(points: Sequence[TrendPoint], style: str) -> pd.DataFrame:
    rows = [
        (p.run, f"{p.created_at:%Y-%m-%d %H:%M}", p.judge, p.system, p.figure.text(style), p.figure.n)
        for p in points
    ]
    return pd.DataFrame(rows, columns=["Run", "Started (UTC)", "Judge", "System", "Mean or share", "n"])


def difference_name(difference: Difference) -> str:
    label = difference.label
    return f"{difference.metric}: {label}" if label else titled(difference.metric, difference.scale)


def comparison_finding(first: str, second: str, differences: Sequence[Difference]) -> str:
    if not any(each.change.n for each in differences):
        return f"There is nothing to compare: {first} and {second} share no metric and question."
    verdicts: dict[str, list[str]] = {}
    for each in differences:
        verdicts.setdefault(_verdict(each), []).append(
            f"{each.metric}: {each.label}" if each.label else each.metric
        )
    unclear = verdicts.pop("unclear", None)
    clear = ", but ".join(f"{verdict} on {_listed(names)}" for verdict, names in verdicts.items())
    sentences = [f"Compared with {first}, {second} is {clear}."] if clear else []
    if unclear:
        between = "" if clear else f" between {first} and {second}"
        sentences.append(f"On {_listed(unclear)}, these questions show no clear difference{between}.")
    return " ".join(sentences)


def comparison_table(differences: Sequence[Difference]) -> pd.DataFrame:
    rows = [
        (
            difference_name(each),
            *(
                figure.text(SHARE if each.label else MEAN)
                for figure in (each.first, each.second, each.change)
            ),
            _verdict(each).capitalize(),
            each.change.n,
        )
        for each in differences
    ]
    return pd.DataFrame(
        rows, columns=["Criterion", "First", "Second", "Second minus first", "The second is", "n"]
    )


def faults_finding(system: str, faults: Faults) -> str:
    counts = {name: len(subjects) for name, subjects in faults.subjects.items()}
    if not faults.scored:
        return f"The wrong answers of {system} cannot be sorted yet."
    wrong = (
        f"{sum(counts.values()):,} of the {faults.scored:,} scored answers of {system} fail on correctness."
    )
    if sum(counts.values()) == counts["unsorted"]:
        return wrong
    return (
        f"{wrong} Retrieval is at fault for {counts['retrieval']:,}, where the passages lacked what was "
        f"needed, and generation for {counts['unfaithful'] + counts['generation']:,}, where they had it."
    )


def faults_table(faults: Faults) -> pd.DataFrame:
    rows = [
        (FAULTS[name][0], len(subjects), faults.shares[name].text(SHARE), FAULTS[name][1])
        for name, subjects in faults.subjects.items()
        if subjects
    ]
    return pd.DataFrame(rows, columns=["Fault", "Answers", "Share of wrong answers", "Meaning"])


def corrected_finding(metric: str, scale: Scale, found: CorrectedScores) -> str:
    overall = found.overall
    if overall.mean.value is None:
        return f"There is no corrected score for {metric}. {overall.mean.reason}"
    scope = f"all {overall.items:,} answers"
    if overall.items < found.population:
        scope = f"the {overall.items:,} answers that a judge saw, of {found.population:,}"
    passing = "" if overall.pass_rate.value is None else f", and passed {overall.pass_rate.text(SHARE)}"
    sentences = [
        f"Had the experts rated {scope}, they would have given about {overall.mean.text(MEAN)} "
        f"on {titled(metric, scale)}{passing}. They rated {overall.mean.n:,}.",
    ]
    if alone := [f"{judge} says {mean:{MEAN}}" for judge, mean in found.judges_alone.items()]:
        sentences.append(f"Uncorrected, {_listed(alone)}.")
    if overall.ratings_saved:
        sentences.append(
            f"Without a judge, this precision would have taken about {overall.ratings_saved:,} more rated "
            "items."
        )
    return " ".join(sentences)


def corrected_table(systems: dict[str, Corrected]) -> pd.DataFrame:
    rows = [
        (
            system,
            own.mean.reason if own.mean.value is None else own.mean.text(MEAN),
            None if own.pass_rate.value is None else own.pass_rate.text(SHARE),
            own.mean.n,
            own.ratings_saved,
        )
        for system, own in systems.items()
    ]
    columns = ["System", "Corrected mean", "Corrected pass rate", "Rated", "Ratings saved"]
    return pd.DataFrame(rows, columns=columns).astype({"Rated": "Int64", "Ratings saved": "Int64"})


def gap_finding(first: str, second: str, gap: Figure, scale: Scale) -> str:
    if gap.value is None:
        return f"The difference cannot be estimated. {gap.reason}"
    verdict = _verdict(Difference("", None, scale, gap, gap, gap))
    opening = (
        "The experts’ ratings show no clear difference"
        if verdict == "unclear"
        else f"The experts would find {second} {verdict}"
    )
    return f"{opening}: {second} minus {first} is {gap.text(MEAN)}."


def plan_finding(total: int, rated: int) -> str:
    if total <= rated:
        return f"The {rated:,} rated items already give that precision."
    return f"That takes about {total:,} rated items, {total - rated:,} more than now."


def _standing(own: Summary) -> str:
    if not own.mean.n:
        return "has no score"
    if own.shares:
        label = max(own.shares, key=lambda each: own.shares[each].value or 0)
        return f"is most often “{label}”, at {own.shares[label].text(SHARE)}"
    passing = "" if own.pass_rate.value is None else f" and passes {own.pass_rate.value:{SHARE}}"
    return f"averages {own.mean.text(MEAN)}{passing}"


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _no_score(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {NO_SCORE[why]}" for why, count in counts.items() if count)


def _verdict(difference: Difference) -> str:
    low, high = difference.change.low, difference.change.high
    if low is None or high is None or low <= 0 <= high:
        return "unclear"
    if difference.label:
        return "higher" if low > 0 else "lower"
    return "better" if (low > 0) == difference.scale.higher_is_better else "worse"
