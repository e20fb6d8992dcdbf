"""`reviewkit pairwise`: which system wins, and whether order or length sways the judges."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reviewkit.cli.files import OptionalFiles, with_read_options
from reviewkit.cli.options import DatasetOrFile, Metric, Samples, Where
from reviewkit.cli.output import AsJson, print_frame, print_json, say, write_file
from reviewkit.cli.sources import check_source, from_files, from_workspace

if TYPE_CHECKING:
    from reviewkit.domain.pairwise import Pairwise
    from reviewkit.formats.batch import ReadOptions

PairsFile = Annotated[
    Path | None, typer.Option("--pairs", metavar="FILE", help="The pairs' text and systems, for length bias.")
]
Combined = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Also write each pair's combined verdicts to this CSV file."),
]


@with_read_options
def pairwise(
    files: OptionalFiles = None,
    *,
    options: "ReadOptions",
    pairs_file: PairsFile = None,
    dataset: DatasetOrFile = None,
    samples: Samples = None,
    where: Where = None,
    metric: Metric = None,
    combined: Combined = None,
    as_json: AsJson = False,
) -> None:
    """Compare systems by verdicts on pairs, and test the judges for position and length bias."""
    from reviewkit.reports.pairwise import notes
    from reviewkit.stats.pairwise import Pairs

    check_source(files, options, dataset, samples or where, pairs_file)
    if dataset:
        from reviewkit.services.pairwise import compare

        ctx, selection, said = from_workspace(dataset, metric, samples, where, "pair")
        compared = compare(ctx, selection)
        pairs, report, metric = compared.pairs, compared.report, selection.measure.name
    else:
        given = from_files([*(files or ()), *filter(None, [pairs_file])], options, metric, "pair")
        pairs = Pairs(given.ratings, given.scale, given.answers)
        report, metric, said = pairs.report(), given.metric, given.notes
    said += notes(report)
    if combined:
        from reviewkit.formats.export import table_file
        from reviewkit.reports.pairwise import combined_table

        write_file(combined, table_file(combined_table(pairs.combined()[0]), "csv"))
    if as_json:
        print_json({"metric": metric, **vars(report), "notes": said})
    else:
        say("\n".join([f"{metric}: {report.pairs:,} pairs.", *said]))
        _show(report)


def _show(report: "Pairwise") -> None:
    from reviewkit.reports import pairwise as words
    from reviewkit.reports.bias import findings

    if sources := words.sources(report, *report.judges):
        say("\n" + "\n".join(words.systems_finding(who, each) for who, each in sources.items()))
        print_frame(words.win_rate_table(sources))
    if any(each.ranking for each in sources.values()):
        print_frame(words.ranking_table(sources))
    for name, result in report.judges.items():
        say(f"\n{words.judge_finding(name, result)}")
        for each in findings(result.bias, result):
            if each.status == "found":
                say(f"Remedy: {each.remedy}")
        if result.n:
            print_frame(words.statistics_table(result, report))
