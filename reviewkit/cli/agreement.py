"""`reviewkit agreement`: how well each judge agrees with the experts, from files or from the workspace."""

from typing import TYPE_CHECKING, Annotated

import typer

from reviewkit.cli.files import OptionalFiles, with_read_options
from reviewkit.cli.options import DatasetOrFile, Metrics, RandomSample, Samples, Where
from reviewkit.cli.output import AsJson, print_frame, print_json, say
from reviewkit.cli.sources import DECLARE_RANDOM, check_source, dataset_tables, file_tables

if TYPE_CHECKING:
    from reviewkit.domain.agreement import Agreement
    from reviewkit.formats.batch import ReadOptions

Epsilon = Annotated[
    float,
    typer.Option(min=0, max=1, metavar="X", help="The judge's head start in the alternative annotator test."),
]


@with_read_options
def agreement(
    files: OptionalFiles = None,
    *,
    options: "ReadOptions",
    dataset: DatasetOrFile = None,
    samples: Samples = None,
    where: Where = None,
    metrics: Metrics = None,
    random_sample: RandomSample = False,
    epsilon: Epsilon = 0.2,
    as_json: AsJson = False,
) -> None:
    """Measure how well each judge agrees with the experts."""
    from reviewkit.stats.agreement import agreement as measure

    check_source(files, options, dataset, samples or where, random_sample)
    if dataset:
        tables, notes = dataset_tables(dataset, metrics, samples, where)
    else:
        tables, notes = file_tables(files or [], options, metrics)
    results = {
        metric: measure(ratings, scale, random_sample=random_sample, epsilon=epsilon)
        for metric, (ratings, scale) in tables.items()
    }
    if as_json:
        print_json({"metrics": results, "notes": notes})
        return
    for note in notes:
        say(note)
    for metric, result in results.items():
        _show(metric, result)
    if files and not random_sample and not all(result.probability_sample for result in results.values()):
        say(DECLARE_RANDOM)


def _show(metric: str, result: "Agreement") -> None:
    from reviewkit.reports.agreement import experts_finding, finding, statistics_table

    say(f"\n{metric} (scale: {result.scale})\n{experts_finding(result)}")
    for name, judge in result.judges.items():
        say(f"\n{finding(name, judge, result)}")
        if judge.n:
            print_frame(statistics_table(judge, result))
