"""A workspace of any shape, in which every page has something to show."""

import numpy as np
import pandas as pd

from benchmarks import workloads
from benchmarks.workloads import Shape, load, seconds
from reviewkit.demo.agents import RUBRIC
from reviewkit.domain.gate import GateCriteria
from reviewkit.domain.samples import Design
from reviewkit.domain.signoff import Limits
from reviewkit.formats.batch import File
from reviewkit.formats.bedrock_jobs.results import Output, Result, Score
from reviewkit.formats.read import read
from reviewkit.services import datasets, ledger, measures, rounds, rubrics, samples
from reviewkit.services.agents import traces, trajectories
from reviewkit.services.bedrock.attaching import store_attached
from reviewkit.services.catalogue import load_catalogue
from reviewkit.services.context import Context
from reviewkit.services.people import ensure_raters
from reviewkit.services.signoff import claims, evaluations, limits
from reviewkit.services.subjects import load_subjects

LIMITS = Limits(overall=GateCriteria(min_kappa=0.3))


def fill(ctx: Context, shape: Shape) -> dict[str, float]:
    """Returns each import's seconds. Pages open on the newest dataset and run, so the largest come last."""
    found = {}

    def timed(name: str, data: bytes) -> None:
        found[name] = seconds(load, ctx, name, data)
        print(f"  Import {name}: {found[name]:.2f} s")

    add_traces(ctx, shape)
    timed("answers.jsonl", workloads.answers_file(shape))
    dataset_id = datasets.find(ctx, workloads.DATASET).id
    add_bedrock_job(ctx, dataset_id)
    timed("verdicts.csv", workloads.verdicts_file(shape))
    timed("ratings.csv", workloads.ratings_file(shape))
    add_decision(ctx, dataset_id, shape)
    return found


def shown_first(ctx: Context) -> tuple[datasets.Dataset, measures.Measure]:
    """The dataset and criterion on which the pages open."""
    dataset = datasets.list_datasets(ctx)[0]
    return dataset, measures.list_measures(ctx, dataset.id, "single")[0]


def add_traces(ctx: Context, shape: Shape) -> None:
    rubrics.publish(ctx, rubrics.save_draft(ctx, RUBRIC))
    imported = traces.store(ctx, read([File("spans.jsonl", workloads.traces_file(shape))]), "agent")
    trajectories.expect(ctx, imported.dataset_id, File("tools.csv", workloads.expected_tools_file(shape)))


def add_bedrock_job(ctx: Context, dataset_id: int) -> None:
    """A finished job that scored a tenth of the answers on two metrics."""
    rng, metrics = np.random.default_rng(4), ("Builtin.Correctness", "Builtin.Faithfulness")
    with ctx.db.write() as conn:
        ids = load_catalogue(conn, dataset_id).singles.index.tolist()
        results = [
            Result(each.item, [Score(name, float(rng.random() < 0.8), "Simulated.") for name in metrics])
            for each in load_subjects(conn, ids[: len(ids) // 10]).values()
        ]
        output = Output(results, {"rag"}, {"simulated-evaluator"})
        store_attached(conn, ctx, dataset_id, output, [], name="Simulated job", fingerprint="simulated")


def add_decision(ctx: Context, dataset_id: int, shape: Shape) -> None:
    """A sealed sample of a fiftieth of the answers, two people's ratings of it, and a judge's evaluation."""
    _, measure = shown_first(ctx)
    sample = samples.draw(ctx, dataset_id, Design(size=shape.answers // 50, sealed=True))
    rng, plan = np.random.default_rng(5), rounds.Plan(measure.version.id, [], 2, "Sealed reviews")
    said = {"criterion_id": measure.criterion_id, "outcome": "scored", "reason": "", "note": ""}
    with ctx.db.write() as conn:
        round_id = rounds.add_round(conn, ctx, sample.id, plan, "imported")
        members = load_catalogue(conn, dataset_id).singles.loc[samples.member_ids(conn, sample.id)]
        question, system = (members[x].str.extract(r"(\d+)")[0].astype(int) for x in ("item_id", "system"))
        for person_id in ensure_raters(conn, ["simulated-0", "simulated-1"]).values():
            values = workloads.scores(shape, (question * shape.systems + system).to_numpy(), rng)
            table = pd.DataFrame({"subject_id": members.index, "value": values.astype(float), **said})
            ledger.store_reviews(
                conn, round_id, table.assign(person_id=person_id, purpose="review", shown="AB")
            )
    limits.save(ctx, dataset_id, measure, LIMITS)
    judge = claims.candidates(ctx, dataset_id, measure)[0]
    evaluations.evaluate(ctx, [claims.Claim(measure, judge, sample)])
