"""Verdicts on pairs in plain words, and as tables."""

from collections.abc import Mapping

import pandas as pd

from reviewkit.domain.figures import Figure
from reviewkit.domain.pairwise import LEFT_OUT, UNBEATEN, JudgePairwise, Pairwise, Preferences, WinRate
from reviewkit.reports.bias import count, direction, length_finding, position_finding, self_preference_finding

EXPERTS = "Experts"
_SHARE, _NUMBER = ".1%", ".3f"


def sources(report: Pairwise, *judges: str) -> dict[str, Preferences]:
    """The preferences of the experts and of these judges, where they have any."""
    found = {name + " (judge)" * (name == EXPERTS): report.judges[name].preferences for name in judges}
    return {name: each for name, each in {EXPERTS: report.experts, **found}.items() if each.win_rates}


def systems_finding(who: str, preferences: Preferences) -> str:
    """Which system is better, according to the experts or one judge."""
    opening = f"According to {'the experts' if who == EXPERTS else who},"
    if preferences.ranking:
        return f"{opening} {_ranked(preferences.ranking)}"
    [match] = preferences.win_rates
    rate, (leader, other) = match.rate, (match.system, match.opponent)
    if rate.value is not None and rate.value < 0.5:
        rate, leader, other = _opposite(rate), other, leader
    wins = f"{rate.text('.0%')} of {count(rate.n or 0, 'pair')}, with ties as half"
    if direction(rate, 0.5):
        return f"{opening} {leader} is better than {other}: it wins {wins}."
    return f"{opening} neither {leader} nor {other} is clearly better: {leader} wins {wins}."


def judge_finding(name: str, result: JudgePairwise) -> str:
    """How far this judge's preferences can be believed."""
    if not result.n:
        return f"{name} has no usable verdict yet. {_left_out(result)}".strip()
    position = position_finding(result)
    swayed = (length_finding(result.bias.length), self_preference_finding(result.bias.self_preference))
    sentences = (
        _agreement(name, result),
        position.sentence,
        _fixed_order(result.preferences) if position.status == "found" else "",
        *(each.sentence for each in swayed if each.status in ("found", "warning")),
        _left_out(result),
    )
    return " ".join(sentence for sentence in sentences if sentence)


def notes(report: Pairwise) -> list[str]:
    """What a reader must know about the pairs as a whole."""
    unscored = ", ".join(f"{n:,} {why.replace('_', ' ')}" for why, n in report.humans.left_out.items())
    said = (
        report.systems == ("A", "B")
        and "No systems are named, so the win rates are those of sides A and B, whoever wrote them.",
        report.without_systems
        and f"Win rates leave out {count(report.without_systems, 'pair')} not between two named systems.",
        unscored and f"Experts' ratings without a verdict: {unscored}.",
        report.weighted and "Percentages are weighted to stand for the whole dataset.",
    )
    return [note for note in said if isinstance(note, str) and note]


def win_rate_table(preferences: Mapping[str, Preferences]) -> pd.DataFrame:
    """The last two columns are what a judge would have claimed from one fixed order."""
    rows = [
        (m.system, m.opponent, who, m.wins, m.ties, m.losses, *(f and f.text(".0%") for f in _rates(m)))
        for who, each in preferences.items()
        for m in each.win_rates
    ]
    columns = ["System", "Against", "According to", "Wins", "Ties", "Losses", "Win rate"]
    table = pd.DataFrame(rows, columns=[*columns, "If always shown first", "If always shown second"])
    return table.sort_values(columns[:2], kind="stable").dropna(axis=1, how="all")


def ranking_table(preferences: Mapping[str, Preferences]) -> pd.DataFrame:
    rows = [
        (who, system, figure.text(".0%"), figure.n, figure.reason)
        for who, each in preferences.items()
        for system, figure in each.ranking.items()
    ]
    table = pd.DataFrame(
        rows, columns=["According to", "System", "Chance against an average system", "n", "Note"]
    )
    return table.astype({"n": "Int64"}).dropna(axis=1, how="all")


def combined_table(verdicts: pd.DataFrame) -> pd.DataFrame:
    """A table of combined verdicts as people read it, with the winner by name."""
    a, b = (verdicts[f"system_{side}"].replace("", side.upper()) for side in "ab")
    winner = (
        a.where(verdicts["value"] > 0, b).mask(verdicts["value"] == 0, "tie").where(verdicts["value"].notna())
    )
    columns = ["item_id", "system_a", "system_b", "rater", "kind", "winner", "value", "outcome", "reason"]
    return verdicts.assign(winner=winner)[columns].sort_values(columns[:3], kind="stable")


def statistics_table(r: JudgePairwise, report: Pairwise) -> pd.DataFrame:
    """Columns Statistic, Value, Interval, n and Explanation, as text apart from n."""
    test = Figure(
        r.position_p,
        n=r.first_both + r.second_both,
        reason=r.position_effect.reason if r.position_p is None else None,
    )
    rows = [
        ("Consistency", r.consistency, _SHARE, "The same winner, or a tie, in both orders."),
        ("First-slot rate", r.first_slot_rate, _SHARE, "Wins for the answer shown first; 50% is fair."),
        ("Position effect", r.position_effect, _SHARE, "Pairs won twice by the first slot, less the second."),
        ("Position test (p)", test, ".2g", "The chance of so uneven a split of flips from a fair judge."),
        ("Same verdict as the experts", r.accuracy, _SHARE, "Both orders combined; a tie must match a tie."),
        ("… without ties", r.accuracy_without_ties, _SHARE, "Only pairs where both named a winner."),
        ("… with A shown first", r.accuracy_a_first, _SHARE, "What that order alone would have scored."),
        ("… with B shown first", r.accuracy_b_first, _SHARE, "What that order alone would have scored."),
        ("Kappa", r.kappa, _NUMBER, "Agreement on A, B or tie beyond chance: 0 is guessing, 1 is perfect."),
    ]
    if r.kappa_quadratic.n is not None:
        rows.append(
            ("Quadratic kappa", r.kappa_quadratic, _NUMBER, "The same, with the strength of preference.")
        )
    if report.humans.alpha.n:
        rows += [
            (
                "Same verdict as one expert",
                r.accuracy_per_vote,
                _SHARE,
                "Against each vote, not the consensus.",
            ),
            ("… without ties", r.accuracy_per_vote_without_ties, _SHARE, "Only where both named a winner."),
            ("Experts' alpha", report.humans.alpha, _NUMBER, "Experts among themselves; 0.8 is reliable."),
            ("Human ceiling", r.ceiling.human, _NUMBER, "Kappa of one expert against the other experts."),
            ("Judge on equal terms", r.ceiling.judge, _NUMBER, "Kappa of the judge in that expert's place."),
        ]
    rows += [
        (
            "Length excess",
            r.length_excess,
            _SHARE,
            "How much more often than the experts it picks the longer.",
        ),
        (
            "Length coefficient",
            r.length_coefficient,
            _NUMBER,
            "The pull of length at the same expert verdict.",
        ),
    ]
    cells = [
        (title, Figure(f.value).text(style), f.interval(style), f.n, f"{meaning} {f.reason or ''}".strip())
        for title, f, style, meaning in rows
    ]
    return pd.DataFrame(cells, columns=["Statistic", "Value", "Interval", "n", "Explanation"]).astype(
        {"n": "Int64"}
    )


def _rates(match: WinRate) -> tuple[Figure | None, ...]:
    return match.rate, match.shown_first, match.shown_second


def _opposite(rate: Figure) -> Figure:
    value, low, high = (None if share is None else 1 - share for share in (rate.value, rate.high, rate.low))
    return Figure(value, low, high, rate.n, rate.reason)


def _ranked(ranking: dict[str, Figure]) -> str:
    ranked = [(name, figure) for name, figure in ranking.items() if figure.value is not None]
    sentences = []
    if unbeaten := [name for name, figure in ranking.items() if figure.reason == UNBEATEN]:
        sentences.append(
            f"{' and '.join(unbeaten)} won every pair against the rest, a lead that has no finite estimate."
        )
    if not ranked:
        return sentences[0] if sentences else f"there is no ranking. {next(iter(ranking.values())).reason}"
    (first, best), (second, next_best), *_ = ranked
    among = (
        f"{len(ranked)} systems"
        if len(ranked) == len(ranking)
        else f"the {len(ranked)} systems that can be given a number"
    )
    sentences.append(
        f"{first} ranks first of {among}, with a {best.text('.0%')} chance of beating an average one."
    )
    if best.low is not None and next_best.high is not None and best.low > next_best.high:
        return " ".join([*sentences, f"It is clearly ahead of {second}."])
    return " ".join([*sentences, f"Its interval overlaps that of {second}, at {next_best.text('.0%')}."])


def _agreement(name: str, result: JudgePairwise) -> str:
    if result.accuracy.value is None:
        return f"No expert has rated a pair that {name} judged, so whether it is right is unknown."
    kappa = "" if result.kappa.low is None else f", with kappa {result.kappa.value:z.2f}"
    pairs = count(result.accuracy.n or 0, "pair")
    return f"{name} gave the experts' verdict on {result.accuracy.text('.0%')} of {pairs}{kappa}."


def _fixed_order(preferences: Preferences) -> str:
    match preferences.win_rates:
        case [WinRate(system=system, shown_first=Figure(value=first), shown_second=Figure(value=second))]:
            return (
                f"In one fixed order, {system} would have won {first:.0%} if shown first and {second:.0%} "
                "if shown second."
            )
    return ""


def _left_out(result: JudgePairwise) -> str:
    parts = [f"{count(n, 'pair')} where {LEFT_OUT[reason]}" for reason, n in result.left_out.items()]
    return f"Left out: {'; '.join(parts)}." if parts else ""
