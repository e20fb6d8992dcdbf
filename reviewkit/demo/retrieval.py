"""The demo's relevance labels, and a simulated grid of a knowledge base's settings."""

import numpy as np
from sqlalchemy import Connection

from reviewkit.db import tables as t
from reviewkit.db.tables.base import now
from reviewkit.demo.answers import reference_sources
from reviewkit.demo.loop import Demo
from reviewkit.domain.retrieval_trials import COUNTS, Search, Trial
from reviewkit.services.context import Context, add
from reviewkit.stats.resampling import Design
from reviewkit.stats.retrieval import mean_of, percentile

_CALLS = 160


def extend(conn: Connection, ctx: Context, demo: Demo) -> None:
    labels = [[question, source, 1] for question, source in reference_sources().items()]
    add(conn, t.label_file, dataset_id=demo.dataset_id, name="Simulated reference sources", labels=labels)
    started, rng = now(), np.random.default_rng(0)
    difficulty = rng.random(_CALLS)
    for search in Search(id="Simulated", reranker="simulated").grid(COUNTS, ["SEMANTIC", "HYBRID"]):
        hybrid, reranked = search.search_type == "HYBRID", bool(search.reranker)
        missed = (0.9 - 0.25 * hybrid) * (1 - 0.6 * reranked) / search.results**0.8
        times = rng.lognormal(np.log(240 + 70 * hybrid + 900 * reranked + 3 * search.results), 0.3, _CALLS)
        trial = Trial(
            search=search,
            calls=_CALLS,
            warm_up=search.concurrency,
            throttled=0,
            failed=0,
            recall=mean_of(Design.simple(_CALLS), (difficulty > missed).astype(float)),
            tokens=300 * search.results,
            p50=percentile(times, 0.5),
            p95=percentile(times, 0.95),
            p99=percentile(times, 0.99),
        )
        add(conn, t.retrieval_trial, dataset_id=demo.dataset_id, started_at=started, trial=trial.model_dump())
