"""`reviewkit knowledge-base`: put a dataset's questions to a Bedrock knowledge base."""

from typing import TYPE_CHECKING, Annotated

import typer

from reviewkit.cli.options import DatasetName, Estimate, Region, argument, option, shared_options
from reviewkit.cli.output import AsJson, announce, answer, print_frame, print_json, say
from reviewkit.cli.retrieval import FilterText, LabelsName
from reviewkit.cli.workspace import open_dataset

if TYPE_CHECKING:
    from reviewkit.domain.retrieval_trials import Search
    from reviewkit.services.context import Context

    Query = tuple[Context, int, Search]

app = typer.Typer(help="Fill a dataset from a Bedrock knowledge base, time it, and choose its settings.")

Results = Annotated[int, option("N", "How many passages the model receives.")]
SearchType = Annotated[str, option("TYPE", "HYBRID or SEMANTIC. By default Bedrock chooses.")]
Calls = Annotated[int, option("N", "Timed calls for each setting.")]


def _query(
    id: Annotated[str, argument("ID", "The knowledge base's id.")],
    dataset: DatasetName,
    reranker: Annotated[str, option("MODEL", "A reranking model. A grid also tries without it.")] = "",
    candidates: Annotated[int, option("N", "How many results the reranker chooses from.")] = 25,
    where: FilterText = "",
    managed: Annotated[bool, option(None, "It is a managed knowledge base.", "--managed")] = False,
    region: Region = "",
    concurrency: Annotated[int, option("N", "Calls at once, from 1 to 64.")] = 4,
) -> "Query":
    from reviewkit.domain.retrieval_trials import Search
    from reviewkit.formats.trec import filter_from

    base = {"id": id, "managed": managed, "region": region, "concurrency": concurrency}
    search = base | {"reranker": reranker, "candidates": candidates, "filter": filter_from(where)}
    return *open_dataset(dataset), Search.parse(search)


with_query = shared_options(_query, "query")


@app.command()
@with_query
def fill(
    query: "Query",
    system: Annotated[str, option("NAME", "What to call it. By default its id and settings.")] = "",
    generator: Annotated[str, option("MODEL", "Also have this model answer, by its ARN.")] = "",
    results: Results = 5,
    search_type: SearchType = "",
    estimate: Estimate = False,
    as_json: AsJson = False,
) -> None:
    """Store its results as a new system. Run it again to carry on; exit 1 while questions remain."""
    from reviewkit.services.retrieval import filling

    ctx, dataset_id, search = query
    search = search.changed(
        system=system, generator=generator, results=results, search_type=search_type.upper() or None
    )
    plan = filling.plan(ctx, dataset_id, search)
    announce({"calls": plan.calls}, str(plan), estimate, as_json)
    filled = filling.fill(ctx, dataset_id, search)
    answer({"system": search.system_name, **vars(filled)}, str(filled), as_json)
    raise typer.Exit(int(bool(filled.left)))


@app.command()
@with_query
def latency(
    query: "Query",
    calls: Calls = 400,
    results: Results = 5,
    search_type: SearchType = "",
    estimate: Estimate = False,
    as_json: AsJson = False,
) -> None:
    """Time Retrieve alone, with retries off: p50, p95, p99 and throttled calls.

    Exits with 1 if none is answered.
    """
    from reviewkit.reports import retrieval as words
    from reviewkit.services.retrieval import trials

    ctx, dataset_id, search = query
    plan = trials.Plan([search.changed(results=results, search_type=search_type.upper() or None)], calls)
    announce({"calls": plan.calls}, str(plan), estimate, as_json)
    [trial] = trials.run(ctx, dataset_id, plan)
    answer(trial, "\n".join([words.latency_finding(trial), *words.trial_notes([trial])]), as_json)
    raise typer.Exit(int(not trial.p50.n))


@app.command()
@with_query
def grid(
    query: "Query",
    min_recall: Annotated[float, option("SHARE", "Drop settings below it, such as 0.8.")],
    max_p95: Annotated[float, option("MS", "Drop settings that are slower.")],
    counts: Annotated[
        list[int] | None,
        option("N", "Passages for the model. Repeatable. By default 3, 5 and 10.", "--results"),
    ] = None,
    types: Annotated[
        list[str] | None, option("TYPE", "HYBRID or SEMANTIC. Repeatable.", "--search-type")
    ] = None,
    labels: LabelsName = None,
    calls: Calls = 100,
    token_price: Annotated[float, option("DOLLARS", "For a million input tokens of your model.")] = 3,
    rerank_price: Annotated[float, option("DOLLARS", "For a thousand reranked queries.")] = 2,
    estimate: Estimate = False,
    as_json: AsJson = False,
) -> None:
    """Name the cheapest settings that meet a recall and a latency limit. Exits with 1 if none does."""
    from reviewkit.domain.retrieval_trials import COUNTS, Limits
    from reviewkit.reports import retrieval as words
    from reviewkit.services.retrieval import labels as labelling
    from reviewkit.services.retrieval import trials

    ctx, dataset_id, search = query
    prices = {"token_price": token_price, "rerank_price": rerank_price}
    limits = Limits.parse({"min_recall": min_recall, "max_p95": max_p95, **prices})
    plan = trials.Plan(
        search.grid(counts or COUNTS, types or ()), calls, labelling.load(ctx, dataset_id, labels)
    )
    announce({"calls": plan.calls}, str(plan), estimate, as_json)
    found = trials.run(ctx, dataset_id, plan)
    best = limits.cheapest(found)
    if as_json:
        rows = [dict(each) | {"cost": limits.cost(each), "missed": limits.missed(each)} for each in found]
        print_json({"cheapest": best and best.search, "limits": limits, "trials": rows})
    else:
        say("\n".join([words.grid_finding(found, limits), *words.trial_notes(found, limits)]))
        print_frame(words.trials_table(found, limits))
    raise typer.Exit(int(best is None))
