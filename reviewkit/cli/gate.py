"""`reviewkit gate`: the sign-off decision as an exit code."""

from typing import TYPE_CHECKING, Annotated

import typer

from reviewkit.cli.files import OptionalFiles, with_read_options
from reviewkit.cli.options import DatasetOrFile, Metrics, RandomSample
from reviewkit.cli.output import AsJson, print_frame, print_json, say
from reviewkit.cli.sources import DECLARE_RANDOM, check_source, file_tables
from reviewkit.cli.workspace import open_dataset
from reviewkit.domain.errors import NotFound, ReviewkitError

if TYPE_CHECKING:
    import pandas as pd

    from reviewkit.cli.sources import Tables
    from reviewkit.domain.gate import GateCriteria, GateResult
    from reviewkit.formats.batch import ReadOptions
    from reviewkit.services.context import Context
    from reviewkit.services.signoff.claims import Claim

Judge = Annotated[str, typer.Option(metavar="NAME", help="The judge to decide on.")]
MinKappa = Annotated[float | None, typer.Option(metavar="X", help="The lowest kappa to accept, such as 0.6.")]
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
SealedSample = Annotated[
    str | None, typer.Option("--sample", metavar="NAME", help="A sealed sample other than the newest.")
]
Looks = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Times that this sample has been gated, this one included."),
]


@with_read_options
def gate(
    files: OptionalFiles = None,
    *,
    options: "ReadOptions",
    judge: Judge,
    dataset: DatasetOrFile = None,
    sample: SealedSample = None,
    min_kappa: MinKappa = None,
    max_let_through: MaxLetThrough = None,
    max_failures: MaxFailures = None,
    min_consistency: MinConsistency = None,
    metrics: Metrics = None,
    random_sample: RandomSample = False,
    looks: Looks = None,
    as_json: AsJson = False,
) -> None:
    """Decide whether a judge can stand in for the experts. Exits with 0 only if every metric is trusted.

    With --dataset it uses the sealed sample, the saved limits and, unless nothing has changed, a look.
    """
    from reviewkit.domain.gate import GateCriteria

    check_source(files, options, dataset, sample, random_sample)
    limits = given_limits(min_kappa, max_let_through, max_failures, min_consistency)
    if dataset:
        if limits or looks:
            raise ReviewkitError(
                "A dataset keeps its own limits and looks. "
                "An owner sets the limits with `reviewkit signoff limits`."
            )
        trusted = _gate_dataset(dataset, metrics, judge, sample, as_json)
    else:
        if min_kappa is None:
            raise ReviewkitError("Give the lowest kappa to accept, such as --min-kappa 0.6.")
        criteria = GateCriteria.parse(limits)
        tables, notes = file_tables(files or [], options, metrics)
        results = _decide(tables, judge, criteria, random_sample, looks or 1)
        if as_json:
            print_json({"judge": judge, "criteria": criteria, "metrics": results, "notes": notes})
        else:
            _show_file(judge, results, notes, random_sample)
        trusted = all(result.decision == "trusted" for result in results.values())
    if not trusted:
        raise typer.Exit(1)


def given_limits(*values: float | None) -> dict[str, float]:
    """From the four options, in the order of GateCriteria."""
    from reviewkit.domain.gate import GateCriteria

    named = zip(GateCriteria.model_fields, values, strict=True)
    return {name: value for name, value in named if value is not None}


def find_claim(ctx: "Context", dataset_id: int, metric: str, judge: str, sample: str | None) -> "Claim":
    from reviewkit.services import judges, measures
    from reviewkit.services.signoff import claims, sealed

    measure, version = measures.find(ctx, dataset_id, metric), judges.find(ctx, judge)
    known = sealed.list_sealed(ctx, dataset_id, measure)
    if chosen := [each for each in known if sample in (None, each.name)]:
        return claims.Claim(measure, version, chosen[0])
    if known:
        raise NotFound(
            f"There is no sealed sample called “{sample}”. There is: {', '.join(x.name for x in known)}."
        )
    raise NotFound(f"There is no sealed sample for {measure.name}. Draw one with `reviewkit signoff seal`.")


def _decide(
    tables: "Tables", judge: str, criteria: "GateCriteria", random_sample: bool, looks: int
) -> "dict[str, GateResult]":
    from reviewkit.stats.gate import decide

    judges = {
        name for rows, _ in tables.values() for name in rows.loc[rows["kind"] == "judge", "rater"].unique()
    }
    if judge not in judges:
        raise NotFound(f"There is no judge called “{judge}”. Judges: {', '.join(sorted(judges)) or 'none'}.")
    return {
        metric: decide(ratings, scale, judge, criteria, random_sample=random_sample, looks=looks)
        for metric, (ratings, scale) in tables.items()
    }


def _gate_dataset(
    dataset: str, metrics: list[str] | None, judge: str, sample: str | None, as_json: bool
) -> bool:
    from reviewkit.reports.gate import moved_limits, parts_table
    from reviewkit.services import measures
    from reviewkit.services.signoff import approvals, evaluations, limits

    ctx, dataset_id = open_dataset(dataset)
    if not (names := metrics or [each.name for each in limits.limited(ctx, dataset_id)]):
        raise ReviewkitError(
            f"“{dataset}” has no limits yet. An owner sets them with `reviewkit signoff limits`."
        )
    found = evaluations.evaluate(ctx, [find_claim(ctx, dataset_id, name, judge, sample) for name in names])
    history = evaluations.history(ctx, dataset_id)
    # A stored result must not keep a pipeline green once fresh items have contradicted it.
    contradicted = [f"{x.criterion}: {reason}" for x in found for reason in approvals.contradictions(ctx, x)]
    notes = [f"{each.criterion}: look {each.look} at “{each.sample}”." for each in found]
    for each in found:
        if moved := moved_limits(each.basis.limits, each.measure_id, history):
            notes.append(f"{each.criterion}: {moved}")
    notes += contradicted
    others = [each.name for each in measures.list_measures(ctx, dataset_id) if each.name not in names]
    if others and not metrics:
        notes.append(f"Not decided, since they have no limits: {', '.join(others)}.")
    if as_json:
        results = {
            each.criterion: {
                **vars(each.result),
                "limits": each.basis.limits,
                "slices": {part.slice: part.result for part in each.findings.parts[1:]},
            }
            for each in found
        }
        print_json({"judge": found[0].judge, "metrics": results, "notes": notes})
    else:
        say("\n".join(notes))
        for each in found:
            _show(each.criterion, each.judge, each.result, parts_table(each))
    return not contradicted and all(each.result.decision == "trusted" for each in found)


def _show_file(judge: str, results: "dict[str, GateResult]", notes: list[str], random_sample: bool) -> None:
    from reviewkit.reports.gate import checks_table
    from reviewkit.stats.corrected import NOT_RANDOM

    for note in notes:
        say(note)
    for metric, result in results.items():
        _show(metric, judge, result, checks_table(result))
    if not random_sample and any(NOT_RANDOM in result.reasons for result in results.values()):
        say(DECLARE_RANDOM)


def _show(metric: str, judge: str, result: "GateResult", checks: "pd.DataFrame") -> None:
    from reviewkit.reports.gate import gate_finding

    say(f"\n{metric}\n{gate_finding(judge, result)}")
    if result.decision != "trusted":
        for reason in result.reasons:
            say(f"- {reason}")
    if len(checks):
        print_frame(checks)
