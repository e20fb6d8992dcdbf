"""Scoring 10,000 questions of 100 results against ir-measures, and other shapes from files and a dataset."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from reviewkit.domain.items import Item, Response
from reviewkit.domain.settings import load_settings
from reviewkit.services.context import open_workspace
from reviewkit.services.imports import ensure_dataset
from reviewkit.services.imports.items import store_items
from reviewkit.services.retrieval import labels, rankings
from reviewkit.stats.retrieval import score
from tests.harness import COMMAND

RATIO, REPEATS = 1.5, 3
# Questions, results for each, and k.
SHAPES = ((10_000, 100, 10), (10_000, 100, 100), (100_000, 10, 5), (1_000, 1_000, 1_000))
PEER = """
import json, sys, ir_measures as ir
k = int(sys.argv[3])
names = {ir.R@k: "recall", ir.P@k: "precision", ir.Success@k: "hit_rate", ir.RR@k: "mrr", ir.nDCG@k: "ndcg"}
found = ir.calc_aggregate(names, ir.read_trec_qrels(sys.argv[1]), ir.read_trec_run(sys.argv[2]))
print(json.dumps({names[measure]: value for measure, value in found.items()}))
"""


def write_files(folder: Path, questions: int, results: int) -> tuple[Path, Path]:
    rng = np.random.default_rng(0)
    with (folder / "qrels").open("w") as qrels, (folder / "run").open("w") as run:
        for q in range(questions):
            pool = rng.choice(5_000_000, 2 * results, replace=False)
            judged = rng.choice(pool, 10, replace=False)
            qrels.writelines(f"q{q} 0 doc-{d} {(n + 1) % 4}\n" for n, d in enumerate(judged))
            scores = np.sort(rng.choice(10**6, results, replace=False))[::-1] / 10**6
            run.writelines(f"q{q} Q0 doc-{pool[n]} {n + 1} {s:.6f} run\n" for n, s in enumerate(scores))
    return folder / "qrels", folder / "run"


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds on the clock, and of CPU."""
    started, cpu = time.perf_counter(), sum(os.times()[:4])
    work()
    return time.perf_counter() - started, sum(os.times()[:4]) - cpu


def output(*command: object) -> dict:
    return json.loads(subprocess.run(list(map(str, command)), check=True, capture_output=True).stdout)


def against_the_peer(folder: Path, questions: int, results: int, k: int) -> None:
    qrels, run = write_files(folder, questions, results)
    ours = partial(output, *COMMAND, "retrieval", "--qrels", qrels, "--run", run, "--k", k, "--json")
    theirs = partial(output, sys.executable, "-c", PEER, qrels, run, k)
    found = ours()
    assert all(abs(found[name]["value"] - value) < 1e-9 for name, value in theirs().items())
    own, peer = np.median([(timed(ours), timed(theirs)) for _ in range(REPEATS)], axis=0)
    ratio, cpu = own / peer
    print(
        f"{questions:,} questions of {results:,} results, k = {k:,}: {own[0]:.2f} s with intervals, "
        f"ir-measures {peer[0]:.2f} s. Ratio {ratio:.2f} ({cpu:.2f} in CPU); at most {RATIO}: "
        f"{'met' if ratio <= RATIO else 'MISSED'}"
    )


def from_a_dataset(questions: int, results: int, k: int) -> None:
    ctx, name = open_workspace(load_settings()), f"{questions} by {results}"
    sources = np.random.default_rng(0).integers(20 * results, size=(questions, results + 3)).tolist()
    items = [
        Item(
            f"q{q}",
            f"Question {q}?",
            metadata={"reference_sources": [f"{d}.pdf" for d in row[:3]]},
            responses=[
                Response(passages=[{"text": "word " * 40, "source": f"s3://b/{d}.pdf"} for d in row[3:]])
            ],
        )
        for q, row in enumerate(sources)
    ]
    with ctx.db.write() as conn:
        dataset = ensure_dataset(conn, name)
        store_items(conn, dataset, items)
    del items

    def page() -> None:
        rankings.check_filters(ctx, dataset, "default")
        score(rankings.ranking(ctx, dataset, "default", labels.load(ctx, dataset, labels.REFERENCES)), k)

    command = partial(output, *COMMAND, "retrieval", "--dataset", name, "--k", k, "--json")
    for label, work in {"command": command, "page, first visit": page, "page, later visit": page}.items():
        print("Dataset of {}, {}: {:.2f} s ({:.2f} s of CPU)".format(name, label, *timed(work)))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["REVIEWKIT_HOME"] = folder
        os.environ.pop("REVIEWKIT_DATABASE_URL", None)
        for shape in SHAPES:
            against_the_peer(Path(folder), *shape)
        for shape in (SHAPES[0], SHAPES[2]):
            from_a_dataset(*shape)


if __name__ == "__main__":
    main()
