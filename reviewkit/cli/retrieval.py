"""`reviewkit retrieval`: ranking metrics, from TREC files or from a dataset."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple, NoReturn

import typer

from reviewkit.cli.files import Encoding
from reviewkit.cli.options import DatasetOrFile, option
from reviewkit.cli.output import AsJson, print_frame, print_json, say, write_file
from reviewkit.cli.workspace import open_dataset
from reviewkit.domain.errors import ReviewkitError

if TYPE_CHECKING:
    from reviewkit.domain.retrieval import Scored
    from reviewkit.domain.retrieval_filters import FilterCheck


LabelsName = Annotated[str | None, option("NAME", "Which of the dataset's labels. By default the first.")]
FilterText = Annotated[
    str, option("JSON", 'A filter on metadata: Bedrock\'s form, or {"tenant": "acme"}.', "--filter")
]


class _Extras(NamedTuple):
    notes: list[str]
    check: "FilterCheck | None"
    cutoff: str | None


def retrieval(
    *,
    qrels: Annotated[Path | None, option("FILE", "TREC labels: question 0 document grade.")] = None,
    run: Annotated[Path | None, option("FILE", "TREC results: question Q0 document rank score name.")] = None,
    k: Annotated[
        int | None,
        option("N", "How many results the model receives. By default 10, or all in a dataset.", "--k", "-k"),
    ] = None,
    dataset: DatasetOrFile = None,
    system: Annotated[str | None, option("NAME", "The dataset's retriever. By default the first.")] = None,
    labels: LabelsName = None,
    save_labels: Annotated[bool, option(None, "Keep --qrels in the dataset.", "--save-labels")] = False,
    relevant_from: Annotated[float | None, option("GRADE", "The lowest relevant grade. Usually 1.")] = None,
    baseline: Annotated[str | None, option("NAME_OR_FILE", "Another system or run, to compare with.")] = None,
    cutoff: Annotated[str | None, option("SCORE", "What this similarity cut-off does; or 'suggest'.")] = None,
    check_filters: Annotated[
        bool, option(None, "Only list results that break their filter; exit 1 if any do.", "--check-filters")
    ] = False,
    where: FilterText = "",
    questions: Annotated[Path | None, option("FILE", "Also write each question's figures as CSV.")] = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Score a retriever: recall, precision, hit rate, MRR and nDCG, all cut at k."""
    from reviewkit.domain.retrieval import TREC_K
    from reviewkit.formats.batch import File
    from reviewkit.formats.trec import filter_from, read_qrels, read_run
    from reviewkit.stats.retrieval import ranking_of_run, score

    if bool(dataset) == bool(run) or (not qrels and (run or save_labels)) or (qrels and labels):
        raise ReviewkitError(
            "Give --qrels with --run, or --dataset with at most one of --labels and --qrels."
        )
    if run and (system or save_labels or check_filters or where):
        raise ReviewkitError("--system, --save-labels and filters need --dataset in place of --run.")
    table = read_qrels(File.open(qrels), encoding) if qrels else None
    notes: list[str] = []
    check = None
    if dataset:
        from reviewkit.services.retrieval import labels as labelling
        from reviewkit.services.retrieval import rankings

        ctx, dataset_id = open_dataset(dataset)
        system = system or next(iter(rankings.retrievers(ctx, dataset_id)), "")
        check = rankings.check_filters(ctx, dataset_id, system, filter_from(where))
        if check_filters:
            _show_breaches(check, as_json)
        if qrels and table is not None:
            use = labelling.save_file if save_labels else labelling.of_qrels
            chosen = use(ctx, dataset_id, qrels.name, table)
        else:
            chosen = labelling.load(ctx, dataset_id, labels)
        found = [rankings.ranking(ctx, dataset_id, name, chosen) for name in filter(None, [system, baseline])]
        k = min(each.depth for each in found) if k is None else k
        notes = [f"Labels: {chosen.name}.", *chosen.notes]
    else:
        assert table is not None
        k = TREC_K if k is None else k
        files = map(File.open, filter(None, [run, baseline]))
        found = [ranking_of_run(file.name, read_run(file, k, encoding), table) for file in files]
    if relevant_from is not None:
        found = [replace(each, relevant_from=relevant_from) for each in found]
    scored, other = score(found[0], k), score(found[1], k) if baseline else None
    if questions:
        _write_questions(questions, scored, other)
    _show(scored, other, _Extras(notes, check, cutoff), as_json)


def _write_questions(path: Path, scored: "Scored", baseline: "Scored | None") -> None:
    from reviewkit.formats.export import table_file
    from reviewkit.reports.retrieval import questions_table

    write_file(path, table_file(questions_table(scored, baseline), "csv"))


def _show(scored: "Scored", baseline: "Scored | None", extras: _Extras, as_json: bool) -> None:
    from reviewkit.reports import retrieval as words
    from reviewkit.stats.retrieval import compare
    from reviewkit.stats.retrieval_cutoffs import tune

    name, old_name = scored.ranking.name, baseline.ranking.name if baseline else ""
    notes, findings = extras.notes + words.notes(scored), [words.finding(scored)]
    report = {"system": name, "k": scored.k, **scored.counts, **scored.figures, "notes": notes}
    changes = compare(scored, baseline) if baseline else None
    if baseline and changes:
        report["baseline"] = {"system": old_name, **baseline.counts, **changes}
        findings.append(words.comparison_finding(baseline, changes))
    if extras.cutoff is not None:
        tuning = tune(scored, _cutoff(extras.cutoff), baseline)
        report["cutoff"] = vars(tuning.cut) | {
            "suggested": tuning.suggested,
            "baseline": tuning.old and tuning.old.cut,
            "equivalent": tuning.equivalent,
        }
        findings.append(words.cutoff_finding(name, tuning, old_name))
    if extras.check and extras.check.checked:
        report["filters"] = extras.check
        findings.append(words.filter_finding(extras.check))
    if as_json:
        print_json(report)
    else:
        say("\n".join(findings + notes))
        print_frame(words.metrics_table(scored, changes))


def _cutoff(text: str) -> float | None:
    try:
        return None if text == "suggest" else float(text)
    except ValueError:
        raise ReviewkitError("--cutoff takes a score such as 0.5, or the word suggest.") from None


def _show_breaches(check: "FilterCheck", as_json: bool) -> NoReturn:
    from reviewkit.reports.retrieval import breaches_table, filter_finding

    if not check.checked:
        raise ReviewkitError(f"{filter_finding(check)} Give one with --filter.")
    if as_json:
        print_json({"filters": check})
    else:
        say(filter_finding(check))
        if check.breaches:
            print_frame(breaches_table(check))
    raise typer.Exit(int(bool(check.breaches)))
