"""`reviewkit signoff`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reviewkit.cli.gate import (
    Judge,
    MaxFailures,
    MaxLetThrough,
    MinConsistency,
    MinKappa,
    SealedSample,
    find_claim,
    given_limits,
)
from reviewkit.cli.options import DatasetName, RatingsPerItem, option
from reviewkit.cli.output import AsJson, answer, print_frame, print_json, say, write_file
from reviewkit.cli.workspace import open_dataset
from reviewkit.domain.errors import NotFound, ReviewkitError

if TYPE_CHECKING:
    from reviewkit.domain.signoff import Approval, Evaluation
    from reviewkit.services.context import Context
    from reviewkit.services.signoff.claims import Claim

app = typer.Typer(
    help="Set limits, seal a sample and approve a judge. `reviewkit gate --dataset` evaluates it."
)

OneMetric = Annotated[str, option("NAME", "The criterion.")]
Size = Annotated[int | None, typer.Option(metavar="N", help="How many items to draw.")]
Slices = Annotated[
    list[str] | None,
    typer.Option(
        "--slice",
        metavar="FIELD=VALUE[,KAPPA[,P]]",
        help="It must pass alone, by default on the same limits.",
    ),
]


@app.command("limits")
def set_limits(
    dataset: DatasetName,
    metric: OneMetric,
    min_kappa: MinKappa = None,
    max_let_through: MaxLetThrough = None,
    max_failures: MaxFailures = None,
    min_consistency: MinConsistency = None,
    slices: Slices = None,
    as_json: AsJson = False,
) -> None:
    """Save a criterion's limits.

    Any left out keep their saved or suggested values; `--slice ''` drops the slices.
    """
    from reviewkit.domain.signoff import Limits
    from reviewkit.reports.gate import limits_text
    from reviewkit.services import measures
    from reviewkit.services.signoff import limits

    ctx, dataset_id = open_dataset(dataset)
    measure = measures.find(ctx, dataset_id, metric)
    new = limits.current(ctx, dataset_id, measure) or Limits.suggested(measure.criterion)
    overall = new.overall.changed(**given_limits(min_kappa, max_let_through, max_failures, min_consistency))
    same = overall.model_dump(include={"min_kappa", "max_let_through"})
    new = new.changed(
        overall=overall, slices=[same | _slice(text) for text in slices if text] if slices else new.slices
    )
    limits.save(ctx, dataset_id, measure, new)
    answer(new, limits_text(new), as_json)


@app.command()
def seal(
    dataset: DatasetName,
    metric: OneMetric,
    size: Size = None,
    reviewer: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Repeatable. By default you.")
    ] = None,
    ratings_per_item: RatingsPerItem = 1,
    as_json: AsJson = False,
) -> None:
    """Draw a fresh sealed sample, by default of 150 items, and assign it."""
    from reviewkit.domain.signoff import SEALED_SIZE
    from reviewkit.services import measures, people, rounds
    from reviewkit.services.signoff import sealed

    ctx, dataset_id = open_dataset(dataset)
    measure = measures.find(ctx, dataset_id, metric)
    reviewers = [people.find_reviewer(ctx, each).id for each in reviewer] if reviewer else [ctx.person_id]
    plan = rounds.Plan(measure.version.id, reviewers, ratings_per_item)
    started = sealed.draw(ctx, dataset_id, measure, SEALED_SIZE if size is None else size, plan)
    answer(started, f"Sealed “{started.sample}”, with {started.assigned:,} ratings to give.", as_json)


@app.command()
def more(
    dataset: DatasetName,
    metric: OneMetric,
    judge: Judge,
    size: Size = None,
    sample: SealedSample = None,
    as_json: AsJson = False,
) -> None:
    """Extend the sealed sample, by default by as many items as an undecided evaluation asked for."""
    from reviewkit.services.signoff import claims

    ctx, dataset_id = open_dataset(dataset)
    claim = find_claim(ctx, dataset_id, metric, judge, sample)
    if size is None and not (size := _evaluation(ctx, claim).result.more_ratings):
        raise ReviewkitError(
            "The last evaluation did not ask for more ratings. To add some anyway, give --size."
        )
    added = claims.rate_more(ctx, claim, size)
    answer(added, added.summary, as_json)


@app.command()
def status(dataset: DatasetName, as_json: AsJson = False) -> None:
    """Every evaluation and approval. It uses no look."""
    from reviewkit.reports.gate import approval_finding, drift_finding, looks_table
    from reviewkit.services.signoff import approvals, evaluations

    ctx, dataset_id = open_dataset(dataset)
    history, given = evaluations.history(ctx, dataset_id), approvals.list_approvals(ctx, dataset_id)
    if as_json:
        print_json({"evaluations": history, "approvals": given})
        return
    if history:
        print_frame(looks_table(history))
    else:
        say("No judge has been evaluated on this dataset.")
    for approval in given:
        drifts = [drift_finding(each.drift) for each in approval.rechecks[:1] if each.drift]
        say(" ".join([approval_finding(approval), *drifts]))


@app.command()
def approve(
    dataset: DatasetName,
    metric: OneMetric,
    judge: Judge,
    comment: Annotated[str, option("TEXT", "Kept with the approval.")] = "",
    sample: SealedSample = None,
    as_json: AsJson = False,
) -> None:
    """Approve a judge whose current evaluation found it trusted."""
    from reviewkit.reports.gate import approval_finding
    from reviewkit.services.signoff import approvals

    ctx, dataset_id = open_dataset(dataset)
    claim = find_claim(ctx, dataset_id, metric, judge, sample)
    approval = approvals.approve(ctx, _evaluation(ctx, claim).id, comment)
    answer(approval, approval_finding(approval), as_json)


@app.command()
def recheck(
    dataset: DatasetName, metric: OneMetric, judge: Judge, size: Size = None, as_json: AsJson = False
) -> None:
    """Start a check for drift, by default on 50 fresh items, or finish the one under way.

    Exits with 1 on drift.
    """
    from reviewkit.domain.signoff import RECHECK_SIZE
    from reviewkit.reports.gate import drift_finding
    from reviewkit.services.signoff import approvals

    ctx, dataset_id = open_dataset(dataset)
    approval = _approval(ctx, find_claim(ctx, dataset_id, metric, judge, None))
    if pending := [each for each in approval.rechecks if not each.drift]:
        drift = approvals.finish_recheck(ctx, pending[0].id)
        answer(drift, drift_finding(drift), as_json)
        raise typer.Exit(int(drift.verdict == "drifted"))
    started = approvals.start_recheck(ctx, approval.id, RECHECK_SIZE if size is None else size)
    said = f"Drew “{started.sample}”. When the experts and the judge have rated it, run this again."
    answer(started, said, as_json)


@app.command()
def report(
    dataset: DatasetName,
    metric: OneMetric,
    judge: Judge,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for report.html and ratings.csv.")],
    unseal: Annotated[
        bool, typer.Option("--unseal", help="Write the ratings too, which unseals the sample for good.")
    ] = False,
    sample: SealedSample = None,
) -> None:
    """Write the evidence report and, once the sample is unsealed, its ratings."""
    from reviewkit.reports.evidence import RATINGS_FILE, REPORT_FILE
    from reviewkit.reports.gate import UNSEALING
    from reviewkit.services.signoff import report as reports
    from reviewkit.services.signoff import sealed

    ctx, dataset_id = open_dataset(dataset)
    claim = find_claim(ctx, dataset_id, metric, judge, sample)
    evaluation = _evaluation(ctx, claim)
    try:  # before anything is unsealed
        out.mkdir(parents=True, exist_ok=True)
        (out / REPORT_FILE).touch()
    except OSError as error:
        raise ReviewkitError(f"Cannot write to {out}: {error.strerror}.") from None
    if claim.sample.sealed:
        say(UNSEALING + ("" if unseal else " To export them, add --unseal."), error=True)
    if unseal:
        sealed.unseal(ctx, claim.sample)
    write_file(out / REPORT_FILE, reports.html(ctx, evaluation.id))
    if unseal or not claim.sample.sealed:
        write_file(out / RATINGS_FILE, reports.ratings_file(ctx, evaluation.id))


def _slice(text: str) -> dict[str, str]:
    """`FIELD=VALUE`, then any limits. A value may itself hold commas."""
    if not (found := re.fullmatch(r"([^=]+)=(.+?)(?:,([\d.]+))?(?:,([\d.]+))?", text)):
        raise ReviewkitError(
            f"“{text}” is not a slice. Write one such as topic=billing or topic=billing,0.5,0.3."
        )
    parts = zip(("field", "value", "min_kappa", "max_let_through"), found.groups(), strict=True)
    return {name: value for name, value in parts if value}


def _evaluation(ctx: "Context", claim: "Claim") -> "Evaluation":
    from reviewkit.services.signoff import evaluations

    if found := evaluations.standing(ctx, claim).evaluation:
        return found
    raise NotFound(
        f"{claim.judge.label} has not been evaluated on “{claim.sample.name}”. "
        "Run `reviewkit gate --dataset`."
    )


def _approval(ctx: "Context", claim: "Claim") -> "Approval":
    from reviewkit.services.signoff import approvals

    if given := approvals.list_approvals(ctx, claim.sample.dataset_id, claim.measure.id, claim.judge.name):
        return min(given, key=lambda each: bool(each.out_of_date))
    raise NotFound(f"{claim.judge.label} has not been approved for {claim.measure.name}.")
