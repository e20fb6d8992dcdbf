"""A judge's continuous scores against the experts' levels."""

from collections.abc import Sequence

import altair as alt
import pandas as pd

from reviewkit.domain.scale import Scale
from reviewkit.reports.charts import BLUE, ORANGE

_STEPS = 50


def cutoff_chart(scores: pd.DataFrame, scale: Scale, cutoffs: Sequence[float]) -> alt.LayerChart:
    """`scores` has the columns `human` and `judge`.

    Near scores share a dot, so any number of them is light.
    """
    step = (scores["judge"].max() - scores["judge"].min()) / _STEPS or 1
    near = scores.assign(near=(scores["judge"] / step).round(), Experts=scores["human"].map(scale.label))
    dots = near.groupby(["Experts", "near"], as_index=False).agg(
        score=("judge", "mean"), Items=("judge", "size")
    )
    x = alt.X("score:Q", title="Judge's score").scale(zero=False, padding=12)
    spread = (
        alt.Chart(dots)
        .mark_circle(color=BLUE)
        .encode(
            x=x,
            y=alt.Y("Experts:N").scale(domain=[level.label for level in reversed(scale.levels)]),
            size=alt.Size("Items:Q", legend=None),
            tooltip=["Experts:N", alt.Tooltip("score:Q", format=".2f"), "Items:Q"],
        )
    )
    lines = alt.Chart(pd.DataFrame({"score": cutoffs})).mark_rule(color=ORANGE, strokeWidth=2).encode(x=x)
    return alt.LayerChart(layer=[spread, lines], height=90 + 50 * len(scale.levels))
