import numpy as np
import pandas as pd
import pytest
from scipy import stats

from reviewkit.domain.scale import Scale
from reviewkit.stats.panel import Panel
from reviewkit.stats.reviewers import standings

SCALE = Scale.of(range(1, 6))


def of(scores, scale=SCALE, group=None):
    """`scores` is items by raters, with NaN where someone gave none."""
    rows = (
        pd.DataFrame(scores).rename(columns="r{}".format).stack().dropna().rename_axis(["subject", "rater"])
    )
    rows = rows.reset_index(name="value").assign(kind="human", adjudicator=False, outcome="scored", reason="")
    groups = rows["subject"].map(group).astype(str) if group else ""
    return standings(Panel.of(rows.assign(group=groups, stratum="", inclusion_probability=np.nan), scale))


def test_against_a_plain_loop_and_scipy():
    rng = np.random.default_rng(1)
    scores = np.where(rng.random((60, 4)) < 0.3, np.nan, rng.integers(1, 6, (60, 4)))
    both = [(row[0], row[1:][~np.isnan(row[1:])]) for row in scores if not np.isnan(row[0])]
    gaps = [own - others.mean() for own, others in both if len(others)]
    agreement, leniency = of(scores)["r0"]
    assert agreement.value == pytest.approx(
        np.mean([(others == own).mean() for own, others in both if len(others)])
    )
    assert (leniency.low, leniency.high) == pytest.approx(stats.ttest_1samp(gaps, 0).confidence_interval())
    assert of(scores, SCALE.changed(higher_is_better=False))["r0"].leniency.value == -leniency.value


def test_the_interval_covers_when_items_come_in_groups():
    rng, covered = np.random.default_rng(2), 0
    for _ in range(200):
        lean = np.repeat(rng.integers(-1, 2, 20), 5) + rng.integers(-1, 2, 100)
        leniency = of(np.c_[3 + lean, np.full(100, 3)], group=lambda item: item // 5)["r0"].leniency
        covered += leniency.low <= 0 <= leniency.high
    assert 182 <= covered <= 198


def test_no_figure_is_invented():
    assert of([[1, np.nan], [np.nan, 2]])["r1"].agreement.value is None
    labels = of([[1, 2]], SCALE.changed(kind="labels"))["r0"]
    assert (labels.leniency.value, labels.agreement.value, labels.agreement.low) == (None, 0, None)
