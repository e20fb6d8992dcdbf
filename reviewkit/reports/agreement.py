"""Agreement in plain words, and as a table with a line of explanation for each statistic."""

from typing import get_args

import pandas as pd

from reviewkit.domain.agreement import LEFT_OUT, MIN_GROUPS_TO_PASS, Agreement, JudgeAgreement, KappaName
from reviewkit.domain.figures import Figure
from reviewkit.reports.bias import count

_STRENGTHS = ((0.8, "very strong"), (0.6, "strong"), (0.4, "moderate"), (0.2, "weak"))
_SHARE, _NUMBER = ".1%", ".3f"
_STATISTICS = {
    "kappa_quadratic": ("Quadratic kappa", _NUMBER, "Agreement beyond chance; far misses cost most."),
    "kappa_linear": ("Linear kappa", _NUMBER, "The same, with each step apart costing equally."),
    "kappa": ("Kappa", _NUMBER, "Exact agreement beyond chance: 0 is guessing, 1 is perfect."),
    "exact": ("Exact agreement", _SHARE, "The judge chose the experts' level."),
    "within_one": ("Within one", _SHARE, "Judge and experts are at most one level apart."),
    "let_through": ("Bad answers let through", _SHARE, "The experts fail them; the judge does not."),
    "good_rejected": ("Good answers rejected", _SHARE, "The experts pass them; the judge does not."),
    "leniency": ("Leniency", _NUMBER, "Points by which the judge is kinder; below 0 is harsher."),
    "spearman": ("Spearman", _NUMBER, "Whether both rank the items alike, whatever the offset."),
    "kendall_tau_b": ("Kendall's tau-b", _NUMBER, "Whether both put any two items in the same order."),
    "gwet_ac1": ("Gwet's AC1", _NUMBER, "Like kappa, but stays high when one level is very common."),
    "gwet_ac2": ("Gwet's AC2", _NUMBER, "AC1 with credit for near misses."),
    "failures": ("Judge failures", _SHARE, "Attempts that gave no usable score."),
    "applicability": ("Applicability", _SHARE, "Judge and experts agree on whether the criterion applies."),
    "alpha": ("Experts' alpha", _NUMBER, "The experts among themselves; 0.8 counts as reliable."),
    "experts_ac1": ("Experts' AC1", _NUMBER, "Gwet's AC1 of the experts among themselves."),
    "human": ("Human ceiling", _NUMBER, "Kappa of one expert against the other experts."),
    "judge": ("Judge on equal terms", _NUMBER, "Kappa of the judge in that expert's place."),
    "gap": ("Gap to the ceiling", _NUMBER, "Below 0, the judge does worse than an expert."),
    "alt_test": ("Alternative annotator test", ".0%", "Experts whom it could replace, given a head start."),
    "corrected_mean": ("Corrected mean", _NUMBER, "The experts' likely mean had they rated every item."),
    "corrected_pass_rate": ("Corrected pass rate", _SHARE, "The share of all items that they would pass."),
}
KAPPA_TITLES = {name: _STATISTICS[name][0] for name in get_args(KappaName)}


def finding(judge_name: str, result: JudgeAgreement, agreement: Agreement) -> str:
    """A short paragraph of plain text. It describes the evidence; only the gate decides."""
    if not result.n:
        return f"No item has a score from both {judge_name} and the experts yet. {left_out(result)}".strip()
    sentences = (
        _headline(judge_name, result),
        _mistakes(result, agreement),
        _against_experts(result),
        _caution(result),
        "Percentages are weighted to stand for the whole dataset." if agreement.weighted else "",
        left_out(result),
    )
    return " ".join(sentence for sentence in sentences if sentence)


def experts_finding(agreement: Agreement) -> str:
    """How far the experts agree among themselves, which limits what any judge can show."""
    humans = agreement.humans
    rated = f"{count(humans.raters, 'expert')} scored {count(humans.items, 'item')}."
    if humans.alpha.value is None:
        return f"{rated} {humans.alpha.reason}" if humans.alpha.n else rated
    return (
        f"{rated} They differed on {humans.disputed:,}, with {humans.adjudicated:,} adjudicated. "
        f"Their own agreement (alpha) is {humans.alpha.text()}, where 0.8 counts as reliable."
    )


def left_out(result: JudgeAgreement) -> str:
    parts = [f"{count(n, 'item')} where {LEFT_OUT[reason]}" for reason, n in result.left_out.items()]
    return f"Left out: {'; '.join(parts)}." if parts else ""


def statistics_table(result: JudgeAgreement, agreement: Agreement) -> pd.DataFrame:
    """Columns Statistic, Value, Interval, n and Explanation, as text apart from n."""
    rows = [
        (
            title,
            _value(figure, style),
            figure.interval(style),
            figure.n,
            f"{meaning} {figure.reason or ''}".strip(),
        )
        for title, figure, style, meaning in statistics(result, agreement)
    ]
    table = pd.DataFrame(rows, columns=["Statistic", "Value", "Interval", "n", "Explanation"])
    return table.astype({"n": "Int64"})


def statistics(result: JudgeAgreement, agreement: Agreement) -> list[tuple[str, Figure, str, str]]:
    """Title, figure, number style and meaning of each statistic that applies, the headline first."""
    test = result.alt_test
    figures = vars(result) | vars(result.ceiling)
    figures |= {"alpha": agreement.humans.alpha, "experts_ac1": agreement.humans.gwet_ac1}
    figures["alt_test"] = Figure(test.winning_rate, n=len(test.p_values), reason=test.reason)
    hidden = _beside_the_point(result, agreement)
    return [
        (title, figures[key], style, meaning)
        for key, (title, style, meaning) in _STATISTICS.items()
        if key not in hidden
    ]


def _beside_the_point(result: JudgeAgreement, agreement: Agreement) -> set[str]:
    scale = agreement.scale
    hide = {
        ("kappa_quadratic", "kappa_linear", "gwet_ac2"): result.headline == "kappa",
        ("within_one", "leniency", "spearman", "kendall_tau_b", "corrected_mean"): not scale.ordered,
        ("within_one",): len(scale.levels) <= 3,
        ("leniency",): result.leniency.n is None,
        ("let_through", "good_rejected", "corrected_pass_rate"): scale.pass_level is None,
        ("applicability",): result.applicability.value is None,
        ("experts_ac1", "human", "judge", "gap", "alt_test"): not agreement.humans.alpha.n,
        ("corrected_mean", "corrected_pass_rate"): "no_human_score" not in result.left_out,
    }
    return {key for keys, hidden in hide.items() if hidden for key in keys}


def _value(figure: Figure, style: str) -> str:
    return "undefined" if figure.value is None else format(figure.value, "z" + style)


def _percent(share: float) -> str:
    """Never rounded to all or none."""
    if 0 < share < 0.01 or 0.99 < share < 1:
        return "under 1%" if share < 0.5 else "over 99%"
    return f"{share:.0%}"


def _strength(kappa: float) -> str:
    return next((word for floor, word in _STRENGTHS if kappa >= floor), "very weak or absent")


def _headline(name: str, result: JudgeAgreement) -> str:
    kappa, items = result.headline_kappa, count(result.n, "item")
    if result.exact.value is None:
        ranks = f"On {items}, the rank correlation of {name} with the experts is {result.spearman.text()}."
        return f"{ranks} {kappa.reason}"
    opening = f"{name} gave the same rating as the experts on {_percent(result.exact.value)} of {items}."
    if kappa.value is None:
        return f"{opening} {kappa.reason}"
    if kappa.low is None or kappa.high is None:
        return f"{opening} Kappa is {kappa.text()}, but that is no evidence yet. {kappa.reason}"
    worst, best = _strength(kappa.low), _strength(kappa.high)
    strength = worst if worst == best else f"between {worst} and {best}"
    figure = f"{KAPPA_TITLES[result.headline].lower()} {kappa.text()}"
    return f"{opening} Allowing for chance, agreement is {strength}: {figure}, where 1 is perfect."


def _mistakes(result: JudgeAgreement, agreement: Agreement) -> str:
    sentences, missed, leniency = [], result.let_through, result.leniency
    if missed.value is not None:
        bad = count(missed.n or 0, "answer")
        bound = "" if missed.high is None or missed.value == 1 else f" (it could be {_percent(missed.high)})"
        sentences.append(f"Of {bad} that the experts failed, it let {_percent(missed.value)} through{bound}.")
    elif missed.n == 0:
        sentences.append("The experts failed no answer, so nothing shows whether it would catch a bad one.")
    if (
        leniency.value
        and leniency.low is not None
        and leniency.high is not None
        and leniency.low * leniency.high > 0
    ):
        amount = (
            f", by {abs(leniency.value):.2g} points on average" if len(agreement.scale.levels) > 2 else ""
        )
        sentences.append(f"It is {'kinder' if leniency.value > 0 else 'harsher'} than the experts{amount}.")
    return " ".join(sentences)


def _against_experts(result: JudgeAgreement) -> str:
    judge, human, gap = result.ceiling.judge, result.ceiling.human, result.ceiling.gap
    if human.n == 0:
        return "No item has two experts' ratings, so how well the experts agree with each other is unknown."
    if gap.low is None or gap.high is None:
        return ""
    figures = f"(kappa {judge.value:z.2f} against {human.value:z.2f})"
    if gap.low <= 0 <= gap.high:
        return f"These ratings cannot tell whether it does better or worse than one expert {figures}."
    return f"On equal terms it does {'better' if gap.low > 0 else 'worse'} than one expert {figures}."


def _caution(result: JudgeAgreement) -> str:
    if result.groups >= MIN_GROUPS_TO_PASS:
        return ""
    few = count(result.groups, "item" if result.groups == result.n else "independent question")
    return f"With only {few}, this is a first impression: rate at least {MIN_GROUPS_TO_PASS}."
