"""Whether the retriever or the generator is to blame for each wrong answer."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from reviewkit.domain.permissions import Permission
from reviewkit.domain.results import FAULTS, Faults
from reviewkit.domain.templates import TEMPLATES
from reviewkit.services.context import Context, needs
from reviewkit.services.results.scores import TREND_RUNS, ScoredRun, check_system, load_runs, load_scores
from reviewkit.stats.results import design_of, passed

_NEEDED = {
    "Correctness": "to find the wrong answers",
    "Context coverage": "to tell retrieval faults from generation faults",
    "Faithfulness": "to see which generation faults depart from the passages",
}


@dataclass(frozen=True)
class Source:
    run: ScoredRun
    metric: str
    scores: pd.DataFrame
    passed: "pd.Series[bool]"


@needs(Permission.READ)
def sort_faults(ctx: Context, run: ScoredRun, system: str) -> tuple[Faults, list[Source]]:
    """Each metric comes from this run, or else from the dataset's run that has most of the scores wanted."""
    check_system(ctx, run, system)
    with ctx.db.read() as conn:
        others = [other for other in load_runs(conn, run.dataset_id) if other.id != run.id]
        found = {name: _source(conn, [run, *others], name, system) for name in _NEEDED}
    sources = {name: source for name, source in found.items() if source}
    missing = [
        f"It takes scores on {name}, with a pass level, {purpose}. No run has them for {system}."
        for name, purpose in _NEEDED.items()
        if name not in sources
    ]
    named = {name: source.run.label for name, source in sources.items()}
    if not (correct := sources.get("Correctness")):
        return Faults(0, {}, {}, named, missing), []
    wrong = correct.passed.index[~correct.passed]
    covered, faithful = (
        (sources[name].passed.astype(float) if name in sources else pd.Series(dtype=float)).reindex(wrong)
        for name in ("Context coverage", "Faithfulness")
    )
    kind = np.select(
        [covered.isna(), covered == 0, faithful == 0], ["unsorted", "retrieval", "unfaithful"], "generation"
    )
    design, item = design_of(correct.scores), correct.scores.index.get_indexer(wrong)
    subjects = {name: wrong[kind == name].tolist() for name in FAULTS}
    shares = {name: design.share(item, kind == name) for name in FAULTS}
    return Faults(len(correct.passed), subjects, shares, named, missing), list(sources.values())


def _source(conn: Connection, runs: list[ScoredRun], name: str, system: str) -> Source | None:
    candidates = [
        (run, metric)
        for run in runs
        for metric in run.metrics.values()
        for criterion in [metric.criterion]
        if criterion.builtin == TEMPLATES[name].builtin or _bare(criterion.name) == _bare(name)
        if criterion.mode == "single" and criterion.scale.pass_level is not None
    ]
    best = None
    for run, metric in candidates[:TREND_RUNS]:
        scores = load_scores(conn, run, metric)
        scores = scores[scores["system"] == system]
        passing = passed(scores, metric.criterion.scale)
        if len(passing) > (len(best.passed) if best else 0):
            best = Source(run, metric.criterion.name, scores, passing)
            if run is runs[0]:
                break
    return best


def _bare(name: str) -> str:
    """The same for `Context coverage`, `context_coverage` and `Builtin.ContextCoverage`."""
    return "".join(filter(str.isalnum, name.casefold().removeprefix("builtin.")))
