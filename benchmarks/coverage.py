"""Whether the intervals and the gate keep their promises, on simulated ratings whose truth is known.

Run as `python -m benchmarks.coverage [TRIALS]`. Expert and judge cut two correlated normal scores into
levels. The judge's true kappa is just under the gate's floor, so every pass is a false one.
"""

import sys
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.stats import kendalltau, spearmanr
from sklearn.metrics import cohen_kappa_score

from reviewkit.domain.figures import Figure
from reviewkit.domain.gate import GateCriteria
from reviewkit.domain.scale import PASS_FAIL, Scale
from reviewkit.stats.agreement import agreement
from reviewkit.stats.corrected import correct
from reviewkit.stats.gate import decide
from reviewkit.stats.panel import Panel

TRUE_KAPPA, FLOOR = 0.59, 0.6
ITEMS, GROUP = 4000, 4
SIZES, LOOKS = (60, 120, 240), (120, 240, 480, 960)
POOLED = (2400,)  # enough for groups to be pooled into blocks
SKEWED = {2: (0.1,), 3: (0.1, 0.3), 5: (0.04, 0.1, 0.2, 0.4)}
NQ301 = Path(__file__).parents[2] / "shared/data/reference/nq301/ratings.csv"


@dataclass(frozen=True)
class World:
    levels: int
    skewed: bool
    sampling: str
    correlation: float = 0.0

    @property
    def scale(self) -> Scale:
        return Scale.of(range(self.levels), pass_from=self.levels // 2)

    def draw(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """The expert's and the judge's levels. Answers to one question share half of their variance."""
        scores = rng.normal(size=(2, n))
        if self.sampling == "groups":
            scores = (scores + rng.normal(size=(2, n // GROUP)).repeat(GROUP, axis=1)) / 2**0.5
        scores[1] = self.correlation * scores[0] + (1 - self.correlation**2) ** 0.5 * scores[1]
        below = SKEWED[self.levels] if self.skewed else np.arange(1, self.levels) / self.levels
        return np.searchsorted([NormalDist().inv_cdf(share) for share in below], scores)

    def everything(self) -> np.ndarray:
        return self.draw(400_000, np.random.default_rng(0))

    def tuned(self) -> "World":
        def excess(correlation: float) -> float:
            levels = replace(self, correlation=correlation).everything()
            return cohen_kappa_score(*levels, weights="quadratic") - TRUE_KAPPA

        return replace(self, correlation=brentq(excess, 0.4, 0.99, xtol=1e-4))

    def truth(self) -> dict[str, float]:
        (human, judge), bar = self.everything(), self.levels // 2
        return {
            "kappa_quadratic": TRUE_KAPPA,
            "exact": np.mean(human == judge),
            "let_through": np.mean(judge[human < bar] >= bar),
            "spearman": spearmanr(human, judge).statistic,
            "kendall_tau_b": kendalltau(human, judge).statistic,
            "leniency": np.mean(judge - human),
        }

    def ratings(self, human: np.ndarray, judge: np.ndarray, n: int) -> pd.DataFrame:
        """The first n items rated; when stratified, a quarter of them from the judge's lowest level."""
        item, stratum, chance = np.arange(ITEMS), np.zeros(ITEMS, int), np.full(ITEMS, n / ITEMS)
        rated = item[:n]
        if self.sampling == "strata":
            stratum, sizes = (judge > 0).astype(int), np.array([n // 4, n - n // 4])
            sizes = np.minimum(sizes, np.bincount(stratum))
            rated = np.concatenate([item[stratum == one][:size] for one, size in enumerate(sizes)])
            chance = (sizes / np.bincount(stratum))[stratum]
        subject, rater = np.r_[rated, item], np.repeat(["human", "judge"], [len(rated), ITEMS])
        columns = {"subject": subject, "rater": rater, "kind": rater, "value": np.r_[human[rated], judge]}
        columns |= {"stratum": stratum[subject], "inclusion_probability": chance[subject]}
        return table(columns | {"group": subject // GROUP if self.sampling == "groups" else ""})


def table(columns: dict[str, object]) -> pd.DataFrame:
    usual = {"adjudicator": False, "outcome": "scored", "reason": "", "group": "", "stratum": ""}
    return pd.DataFrame(usual | {"inclusion_probability": np.nan} | columns)


def covers(figure: Figure, truth: float) -> float:
    return np.nan if figure.low is None else float(figure.low <= truth <= figure.high)


def coverage(world: World, sizes: tuple[int, ...], trials: int, rng: np.random.Generator) -> pd.Series:
    truth, covered = world.truth(), []
    for trial in range(trials):
        human, judge = world.draw(ITEMS, rng)
        result = agreement(world.ratings(human, judge, sizes[trial % len(sizes)]), world.scale).judges[
            "judge"
        ]
        truth |= {"corrected_mean": human.mean(), "corrected_pass_rate": np.mean(human >= world.levels // 2)}
        covered.append({name: covers(getattr(result, name), value) for name, value in truth.items()})
    return 100 * pd.DataFrame(covered).mean()


def ever_trusted(world: World, rng: np.random.Generator) -> bool:
    """Rate more and look again until the gate decides."""
    human, judge = world.draw(ITEMS, rng)
    for look, n in enumerate(LOOKS, 1):
        ratings = world.ratings(human, judge, n)
        decision = decide(ratings, world.scale, "judge", GateCriteria(min_kappa=FLOOR), looks=look).decision
        if decision != "undecided":
            break
    return decision == "trusted"


def error_ratio(draws: int = 20_000, n: int = 100) -> float:
    """On nq301: the corrected pass rate's mean squared error over that of the experts' ratings alone."""
    raw = pd.read_csv(NQ301).rename(columns={"item_id": "subject", "score": "value"})
    ratings = table(dict(raw) | {"adjudicator": raw["rater"] == "adjudicator"})
    whole, rng, errors = Panel.of(ratings, PASS_FAIL, random_sample=True), np.random.default_rng(0), []
    said = whole.reference.level
    for _ in range(draws):
        rated = whole.has(rng.choice(len(said), n, replace=False))
        reviews, rulings = (rows.where(rated[rows.item]) for rows in (whole.reviews, whole.rulings))
        estimate = correct(
            replace(whole, reviews=reviews, rulings=rulings), list(whole.judges)
        ).pass_rate.value
        # Where the sample is refused, about once in 1,000 per judge, the user has the ratings alone.
        errors.append([said[rated].mean() if estimate is None else estimate, said[rated].mean()])
    corrected, alone = np.square(np.array(errors) - said.mean()).mean(axis=0)
    return corrected / alone


def report(what: str, met: bool) -> None:
    print(f"{what}: {'met' if met else 'MISSED'}")


def main(trials: int = 300) -> None:
    settings = list(product((2, 3, 5), (False, True), ("simple", "groups", "strata")))
    index = pd.MultiIndex.from_tuples(settings, names=["levels", "skewed", "sampling"])
    rng, worlds = np.random.default_rng(1), [World(*setting).tuned() for setting in settings]
    for sizes, count in ((SIZES, trials), (POOLED, trials // 3)):
        results = pd.DataFrame([coverage(world, sizes, count, rng) for world in worlds], index)
        print(f"Per cent covered in {count} trials, of {sizes} rated items\n{results.round(1).to_string()}")
        for name, share in results.mean().items():
            report(f"Mean coverage of {name} {share:.1f}%, target 93%", share >= 93)
    passes = 100 * np.array([[ever_trusted(world, rng) for _ in range(trials)] for world in worlds]).mean(
        axis=1
    )
    noise = 300 * (0.025 * 0.975 / trials) ** 0.5  # three standard errors
    report(f"False passes over {len(LOOKS)} looks {passes.mean():.2f}%, target 2.5%", passes.mean() <= 2.5)
    report(
        f"Worst setting {passes.max():.1f}%, target 2.5% + {noise:.1f}% noise", passes.max() <= 2.5 + noise
    )
    if NQ301.exists():
        ratio = error_ratio()
        report(f"nq301 squared error, corrected over alone, {ratio:.3f}, target 0.5", ratio <= 0.5)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
