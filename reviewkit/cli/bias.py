"""`reviewkit bias`: what sways each judge, of single answers or of pairs, and the remedies."""

from typing import TYPE_CHECKING, Annotated

import typer

from reviewkit.cli.files import OptionalFiles, with_read_options
from reviewkit.cli.options import DatasetOrFile, Metric, Samples, Where
from reviewkit.cli.output import AsJson, print_json, say
from reviewkit.cli.sources import check_source, from_files, from_workspace
from reviewkit.domain.errors import ReviewkitError

if TYPE_CHECKING:
    import pandas as pd

    from reviewkit.formats.batch import ReadOptions

Judge = Annotated[str | None, typer.Option(metavar="NAME", help="Only this judge.")]
JudgeModel = Annotated[
    str | None,
    typer.Option(metavar="MODEL", help="With a file: the judge's model, if its name does not say."),
]


@with_read_options
def bias(
    files: OptionalFiles = None,
    *,
    options: "ReadOptions",
    dataset: DatasetOrFile = None,
    samples: Samples = None,
    where: Where = None,
    metric: Metric = None,
    judge: Judge = None,
    judge_model: JudgeModel = None,
    as_json: AsJson = False,
) -> None:
    """Check judges for position, length and self-preference bias, and for noise."""
    from reviewkit.reports.bias import STATUSES, TOPICS
    from reviewkit.services import evidence
    from reviewkit.services.bias import Checked, check

    check_source(files, options, dataset, samples or where, judge_model)
    if dataset:
        ctx, selection, notes = from_workspace(dataset, metric, samples, where, None)
        metric, names = (
            selection.measure.name,
            [judge] if judge else _judges(evidence.ratings(ctx, selection)),
        )
        results = {name: check(ctx, selection, name) for name in names}
    else:
        given = from_files(files or [], options, metric, None)
        metric, notes, names = given.metric, given.notes, [judge] if judge else _judges(given.ratings)
        if judge_model and len(names) > 1:
            raise ReviewkitError(f"Say with --judge which judge that model is: {', '.join(names)}.")
        results = {
            n: Checked.of(given.ratings, given.scale, given.answers, n, judge_model or n) for n in names
        }
    if as_json:
        judges = {name: {**vars(each.bias), "findings": each.findings} for name, each in results.items()}
        print_json({"metric": metric, "judges": judges, "notes": notes})
        return
    for note in notes:
        say(note)
    for name, checked in results.items():
        say(f"\n{name} on {metric}")
        for each in checked.findings:
            say(f"  {TOPICS[each.topic]} ({STATUSES[each.status].lower()}): {each.sentence}")
            if each.remedy:
                say(f"    Remedy: {each.remedy}")


def _judges(ratings: "pd.DataFrame") -> list[str]:
    if not (names := sorted(ratings["rater"][ratings["kind"] == "judge"].unique())):
        raise ReviewkitError("No judge has scored this criterion, so there is nothing to check.")
    return names
