"""How fast the intervals are, against scipy.stats.bootstrap over scikit-learn and on awkward data."""

import os
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import bootstrap
from sklearn.metrics import cohen_kappa_score

from benchmarks.workloads import seconds
from reviewkit.domain.scale import Scale
from reviewkit.stats.agreement import agreement
from reviewkit.stats.crosstab import Crosstab, kappa
from reviewkit.stats.resampling import DRAWS

SHAPES = {
    "three experts, two judges": {},
    "groups of 2-5": {"grouped": True},
    "stratified weights": {"stratified": True},
    "30 sparse experts": {"experts": 30},
    "0-100 scale": {"levels": 101},
    "0-100, groups, weights, 30 experts": {"levels": 101, "grouped": True, "stratified": True, "experts": 30},
    "scores between levels": {"continuous": True},
}
PAGE_SECONDS = {10_000: 0.3, 100_000: 1.0}


def simulated(n: int, levels: int = 5, experts: int = 3, judges: int = 2, **shape: bool) -> pd.DataFrame:
    rng, raters = np.random.default_rng(0), 3 + judges
    item, seat = np.divmod(np.arange(n * raters), raters)
    human = seat < 3
    score = (levels - 1) * (rng.random(n)[item] + rng.normal(0, 0.15, len(item))).clip(0, 1)
    rater = np.where(human, (rng.integers(experts, size=n)[item] + seat) % experts, experts + seat)
    stratum = rng.integers(4, size=n)[item]
    group = np.repeat(np.arange(n), rng.integers(2, 6, n))[item]
    columns = {
        "subject": item,
        "item_id": item.astype(str),
        "metric": "quality",
        "rater": rater.astype(str),
        "kind": np.where(human, "human", "judge"),
        "adjudicator": False,
        "outcome": "scored",
        "value": np.where(human | (not shape.get("continuous")), score.round(), score),
        "reason": "",
        "group": group.astype(str) if shape.get("grouped") else "",
        "stratum": stratum.astype(str) if shape.get("stratified") else "",
        "inclusion_probability": 0.1 * (1 + stratum) if shape.get("stratified") else np.nan,
    }
    return pd.DataFrame(columns)


def peer(human: np.ndarray, judge: np.ndarray, draws: int = DRAWS) -> None:
    def statistic(a: np.ndarray, b: np.ndarray) -> float:
        return cohen_kappa_score(a, b, labels=range(5), weights="quadratic")

    options = {"paired": True, "vectorized": False, "method": "percentile", "batch": 20}
    bootstrap((human, judge), statistic, n_resamples=draws, rng=0, **options)


def two_raters(n: int) -> tuple[np.ndarray, np.ndarray]:
    scores = simulated(n)["value"].to_numpy(int).reshape(n, -1)
    return scores[:, 0].copy(), scores[:, -1].copy()


def report(what: str, ours: float, theirs: float, target: int) -> None:
    verdict = "met" if theirs / ours >= target else "MISSED"
    print(f"{what}: {ours:.3f} s against {theirs:.1f} s, {theirs / ours:.0f}x (target {target}x: {verdict})")


def one_interval() -> None:
    human, judge = two_raters(1000)
    ours = seconds(lambda: kappa(Crosstab.of(human, judge, 5), "kappa_quadratic"), repeats=10)
    report("Kappa interval, 1,000 items", ours, seconds(peer, human, judge, repeats=3), 100)


def whole_command() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "ratings.csv"
        ratings = simulated(100_000, judges=1).astype({"value": int}).rename(columns={"value": "score"})
        ratings[["item_id", "metric", "rater", "kind", "score"]].to_csv(path, index=False)
        command = [Path(sys.executable).with_name("reviewkit"), "agreement", path, "--json"]
        # The first run compiles the libraries, as installing with pip does.
        env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
        ours = seconds(lambda: subprocess.run(command, check=True, capture_output=True, env=env), repeats=4)
    report("reviewkit agreement, 100,000 items", ours, seconds(peer, *two_raters(100_000)), 10)


def shapes() -> None:
    for n, target in PAGE_SECONDS.items():
        for name, shape in SHAPES.items():
            data = simulated(n, **shape), Scale.of(range(shape.get("levels", 5)), pass_from=2)
            took = seconds(agreement, *data, repeats=3)
            tracemalloc.start()
            agreement(*data)
            peak = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
            verdict = "met" if took <= target else "MISSED"
            print(f"{n:,} items, {name}: {took:.2f} s, {peak:.0f} MB (target {target} s: {verdict})")


if __name__ == "__main__":
    one_interval()
    shapes()
    whole_command()
