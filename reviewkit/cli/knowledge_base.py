"""`reviewkit knowledge-base`: put a dataset's questions to a Bedrock knowledge base."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from reviewkit.cli.agreement import print_frame
from reviewkit.cli.output import AsJson, print_json, say
from reviewkit.cli.retrieval import FilterText, LabelsName, option
from reviewkit.cli.workspace import DatasetName, context

if TYPE_CHECKING:
    from reviewkit.domain.retrieval_trials import Search
    from reviewkit.services.context import Context

app = typer.Typer(help="Fill a dataset from a Bedrock knowledge base, time it, and choose its settings.")

Id = Annotated[str, typer.Argument(metavar="ID", help="The knowledge base's id.", show_default=False)]
Region = Annotated[str, option("NAME", "By default the Region of your AWS configuration.")]
Results = Annotated[int, option("N", "How many passages the model receives.")]
SearchType = Annotated[str, option("TYPE", "HYBRID or SEMANTIC. By default Bedrock chooses.")]
Reranker = Annotated[str, option("MODEL", "A reranking model's id or ARN.")]
Candidates = Annotated[int, option("N", "How many results the reranker chooses from.")]
Managed = Annotated[bool, option(None, "It is a managed knowledge base.", "--managed")]
Concurrency = Annotated[int, option("N", "How many calls at a time.")]
Calls = Annotated[int, option("N", "Timed calls for each setting.")]
Estimate = Annotated[bool, option(None, "Print the number of calls; make none.", "--estimate")]


@app.command()
def fill(
    command: typer.Context,
    id: Id,
    dataset: DatasetName,
    system: Annotated[str, option("NAME", "What to call it. By default its id and settings.")] = "",
    generator: Annotated[str, option("MODEL", "Also have this model answer, by its ARN.")] = "",
    results: Results = 5,
    search_type: SearchType = "",
    reranker: Reranker = "",
    candidates: Candidates = 25,
    where: FilterText = "",
    managed: Managed = False,
    region: Region = "",
    concurrency: Concurrency = 4,
    estimate: Estimate = False,
    as_json: AsJson = False,
) -> None:
    """Store its results as a new system. Run it again to carry on; exit 1 while questions remain."""
    from reviewkit.services.retrieval import filling

    ctx, dataset_id, search = _start(command.params)
    _announce(filling.plan(ctx, dataset_id, search), estimate, as_json)
    filled = filling.fill(ctx, dataset_id, search)
    if as_json:
        print_json({"system": search.system_name, **vars(filled)})
    else:
        say(str(filled))
    raise typer.Exit(int(bool(filled.left)))


@app.command()
def latency(
    command: typer.Context,
    id: Id,
    dataset: DatasetName,
    calls: Calls = 400,
    results: Results = 5,
    search_type: SearchType = "",
    reranker: Reranker = "",
    candidates: Candidates = 25,
    where: FilterText = "",
    managed: Managed = False,
    region: Region = "",
    concurrency: Concurrency = 4,
    estimate: Estimate = False,
    as_json: AsJson = False,
) -> None:
    """Time Retrieve alone, with retries off: p50, p95, p99 and throttled calls.

    Exit 1 if none is answered.
    """
    from reviewkit.reports import retrieval as words
    from reviewkit.services.retrieval import trials

    ctx, dataset_id, search = _start(command.params)
    plan = trials.Plan([search], calls)
    _announce(plan, estimate, as_json)
    [trial] = trials.run(ctx, dataset_id, plan)
    if as_json:
        print_json(trial)
    else:
        say("\n".join([words.latency_finding(trial), *words.trial_notes([trial])]))
    raise typer.Exit(int(not trial.p50.n))


@app.command()
def grid(
    command: typer.Context,
    id: Id,
    dataset: DatasetName,
    min_recall: Annotated[float, option("SHARE", "Drop settings below it, such as 0.8.")],
    max_p95: Annotated[float, option("MS", "Drop settings that are slower.")],
    counts: Annotated[
        list[int] | None, option("N", "Repeatable. By default 3, 5 and 10.", "--results")
    ] = None,
    types: Annotated[
        list[str] | None, option("TYPE", "HYBRID or SEMANTIC. Repeatable.", "--search-type")
    ] = None,
    reranker: Annotated[str, option("MODEL", "Try each setting with this reranker too.")] = "",
    candidates: Candidates = 25,
    labels: LabelsName = None,
    calls: Calls = 100,
    token_price: Annotated[float, option("DOLLARS", "For a million input tokens of your model.")] = 3,
    rerank_price: Annotated[float, option("DOLLARS", "For a thousand reranked queries.")] = 2,
    where: FilterText = "",
    managed: Managed = False,
    region: Region = "",
    concurrency: Concurrency = 4,
    estimate: Estimate = False,
    as_json: AsJson = False,
) -> None:
    """Name the cheapest settings that meet a recall and a latency limit. Exit 1 if none does."""
    from reviewkit.domain.retrieval_trials import COUNTS, Limits
    from reviewkit.reports import retrieval as words
    from reviewkit.services.retrieval import labels as labelling
    from reviewkit.services.retrieval import trials

    ctx, dataset_id, search = _start(command.params)
    limits = Limits.parse({name: command.params[name] for name in Limits.model_fields})
    plan = trials.Plan(
        search.grid(counts or COUNTS, types or ()), calls, labelling.load(ctx, dataset_id, labels)
    )
    _announce(plan, estimate, as_json)
    found = trials.run(ctx, dataset_id, plan)
    best = limits.cheapest(found)
    if as_json:
        rows = [dict(each) | {"cost": limits.cost(each), "missed": limits.missed(each)} for each in found]
        print_json({"cheapest": best and best.search, "limits": limits, "trials": rows})
    else:
        say("\n".join([words.grid_finding(found, limits), *words.trial_notes(found, limits)]))
        print_frame(words.trials_table(found, limits))
    raise typer.Exit(int(best is None))


def _start(options: dict[str, Any]) -> tuple["Context", int, "Search"]:
    """The options that are named as a search's fields make the search."""
    from reviewkit.domain.retrieval_trials import Search
    from reviewkit.formats.trec import filter_from
    from reviewkit.services import datasets

    fields = {name: value for name, value in options.items() if name in Search.model_fields}
    fields |= {
        "search_type": fields.get("search_type", "").upper() or None,
        "filter": filter_from(options["where"]),
    }
    ctx = context()
    return ctx, datasets.find(ctx, options["dataset"]).id, Search.parse(fields)


def _announce(plan: Any, estimate: bool, as_json: bool) -> None:
    if estimate and as_json:
        print_json({"calls": plan.calls})
    else:
        say(str(plan), error=not estimate)
    if estimate:
        raise typer.Exit
