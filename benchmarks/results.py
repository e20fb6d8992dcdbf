"""The Results and Improve views on 100,000 answers and 470,000 ratings: opening each, and again."""

import io
import time
from collections.abc import Callable

import numpy as np
import pandas as pd

from benchmarks.workloads import Shape, answers_file, load, ratings_file, verdict, workspace
from reviewkit.services import evidence, judges, measures
from reviewkit.services.context import Context
from reviewkit.services.improve import disagreements, versions
from reviewkit.services.results import comparing, corrected, scores

SHAPE = Shape(100_000, words=12)
METRIC = "criterion-0"
NOTES = ["The figure is another plan's.", "No source has that claim.", "It leaves out the condition."]
OPENING, CLICK = 4.0, 0.5
"""Targets, in seconds of CPU time."""


def views(ctx: Context, dataset_id: int) -> dict[str, Callable[[], object]]:
    run = scores.find(ctx, dataset_id)
    sides = [comparing.Side(run, system) for system in ("system-0", "system-1")]
    selection = evidence.default_selection(ctx, dataset_id, measures.find(ctx, dataset_id, METRIC))
    judge = judges.find(ctx, run.judge)
    return {
        "Scores": lambda: (scores.summarise(ctx, run), scores.items(ctx, run, METRIC)),
        "Trend": lambda: scores.trend(ctx, run, METRIC),
        "Compare systems": lambda: comparing.compare(ctx, *sides),
        "Corrected score": lambda: corrected.estimate(ctx, selection),
        "Themes": lambda: disagreements.find_themes(ctx, selection, judge),
        "Compare judges": lambda: versions.compare(ctx, selection, judge),
        "Remap": lambda: versions.remapping(ctx, selection, judge),
    }


def seconds(view: Callable[[], object]) -> float:
    start = time.process_time()
    view()
    return time.process_time() - start


def main() -> None:
    ratings = pd.read_csv(io.BytesIO(ratings_file(SHAPE)))
    # A tenth of the answers have only the judges' scores, which leaves something to correct.
    ratings = ratings[(ratings["kind"] == "judge") | (ratings.index // 10 % 10 > 0)]
    ratings["note"] = np.random.default_rng(0).choice(NOTES, len(ratings))
    with workspace() as ctx:
        load(ctx, "answers.jsonl", answers_file(SHAPE))
        dataset_id = load(ctx, "ratings.csv", ratings.to_csv(index=False).encode())
        for name, view in views(ctx, dataset_id).items():
            first, again = seconds(view), seconds(view)
            print(
                f"{name}: {first:.2f} s ({verdict(first < OPENING)}), then {again:.2f} s "
                f"({verdict(again < CLICK)})"
            )


if __name__ == "__main__":
    main()
