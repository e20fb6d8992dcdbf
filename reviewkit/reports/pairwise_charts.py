"""A judge's verdicts in one order against the other."""

from itertools import product

import altair as alt
import pandas as pd

from reviewkit.domain.pairwise import SIDES, JudgePairwise
from reviewkit.reports.charts import heat_layers, tooltips

WINNERS = dict(zip(SIDES, ("A wins", "Tie", "B wins"), strict=True))
_FLIPS = {(1, -1): "first twice", (-1, 1): "second twice"}


def orders_chart(result: JudgePairwise) -> alt.LayerChart:
    """A steady judge fills the diagonal. The selection `cell` gives `a_first` and `b_first`, as in SIDES."""
    rows = [
        (
            ab,
            ba,
            WINNERS[ab],
            WINNERS[ba],
            result.orders[row][column],
            "consistent" if ab == ba else _FLIPS.get((ab, ba), ""),
        )
        for (row, ab), (column, ba) in product(enumerate(SIDES), repeat=2)
    ]
    cells = pd.DataFrame(
        rows, columns=["a_first", "b_first", "A shown first", "B shown first", "Pairs", "meaning"]
    )
    most, winners = max(map(max, result.orders)), alt.Scale(domain=list(WINNERS.values()))
    base = alt.Chart(cells).encode(
        x=alt.X("B shown first:N", scale=winners).axis(orient="top", labelAngle=0, labelFlush=False),
        y=alt.Y("A shown first:N", scale=winners),
        tooltip=tooltips("A shown first:N", "B shown first:N", "Pairs:Q"),
    )
    texts = [
        base.mark_text(fontSize=15, fontWeight=600, dy=-6).encode(text=alt.Text("Pairs:Q", format=",")),
        base.mark_text(fontSize=11, dy=12).encode(text=alt.Text("meaning:N")),
    ]
    layers = heat_layers(base, "Pairs", most, ["a_first", "b_first"], texts)
    return alt.LayerChart(layer=layers, height=290)
