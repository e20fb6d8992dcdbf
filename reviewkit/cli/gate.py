"""`reviewkit gate`: the sign-off decision as an exit code."""

from typing import TYPE_CHECKING, Annotated

import typer

from reviewkit.cli.agreement import DECLARE_RANDOM, Metrics, RandomSample, file_tables, print_frame
from reviewkit.cli.files import Files, with_read_options
from reviewkit.cli.output import AsJson, print_json, say
from reviewkit.domain.errors import NotFound

if TYPE_CHECKING:
    from reviewkit.domain.gate import GateResult
    from reviewkit.formats.batch import ReadOptions

Judge = Annotated[str, typer.Option(metavar="NAME", help="The judge to decide on.")]
MinKappa = Annotated[float, typer.Option(metavar="X", help="The lowest kappa to accept, such as 0.6.")]
MaxLetThrough = Annotated[
    float | None, typer.Option(metavar="P", help="The share of bad answers that it may pass, such as 0.1.")
]
MaxFailures = Annotated[
    float | None,
    typer.Option(metavar="P", help="The share of items that it may fail on.", show_default="0.05"),
]
MinConsistency = Annotated[
    float | None, typer.Option(metavar="P", help="For pairs: the share with one verdict in both orders.")
]
Looks = Annotated[
    int, typer.Option(min=1, metavar="N", help="Times that this sample has been gated, this one included.")
]


@with_read_options
def gate(
    files: Files,
    *,
    options: "ReadOptions",
    judge: Judge,
    min_kappa: MinKappa,
    max_let_through: MaxLetThrough = None,
    max_failures: MaxFailures = None,
    min_consistency: MinConsistency = None,
    metrics: Metrics = None,
    random_sample: RandomSample = False,
    looks: Looks = 1,
    as_json: AsJson = False,
) -> None:
    """Decide whether a judge can stand in for the experts. Exits with 0 only if every metric is trusted."""
    from reviewkit.domain.gate import GateCriteria
    from reviewkit.stats.corrected import NOT_RANDOM
    from reviewkit.stats.gate import decide

    limits = {
        "max_let_through": max_let_through,
        "max_failures": max_failures,
        "min_consistency": min_consistency,
    }
    criteria = GateCriteria.parse(
        {"min_kappa": min_kappa} | {k: v for k, v in limits.items() if v is not None}
    )
    tables, notes = file_tables(files, options, metrics)
    judges = {
        name for rows, _ in tables.values() for name in rows.loc[rows["kind"] == "judge", "rater"].unique()
    }
    if judge not in judges:
        raise NotFound(f"There is no judge called “{judge}”. Judges: {', '.join(sorted(judges)) or 'none'}.")
    results = {
        metric: decide(ratings, scale, judge, criteria, random_sample=random_sample, looks=looks)
        for metric, (ratings, scale) in tables.items()
    }
    if as_json:
        print_json({"judge": judge, "criteria": criteria, "metrics": results, "notes": notes})
    else:
        for note in notes:
            say(note)
        for metric, result in results.items():
            _show(metric, judge, result)
        if not random_sample and any(NOT_RANDOM in result.reasons for result in results.values()):
            say(DECLARE_RANDOM)
    if any(result.decision != "trusted" for result in results.values()):
        raise typer.Exit(1)


def _show(metric: str, judge: str, result: "GateResult") -> None:
    from reviewkit.reports.gate import checks_table, gate_finding

    say(f"\n{metric}\n{gate_finding(judge, result)}")
    if result.decision != "trusted":
        for reason in result.reasons:
            say(f"- {reason}")
    if result.checks:
        print_frame(checks_table(result))
