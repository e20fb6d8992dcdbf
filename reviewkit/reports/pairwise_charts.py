"""A judge's verdicts in one order against the other."""

from itertools import product

import altair as alt
import pandas as pd

from reviewkit.domain.pairwise import SIDES, JudgePairwise
from reviewkit.reports.charts import DEEP, GREY, INK, ORANGE, PALE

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
    most, winners = max(map(max, result.orders)) or 1, alt.Scale(domain=list(WINNERS.values()))
    base = alt.Chart(cells).encode(
        x=alt.X("B shown first:N", scale=winners).axis(orient="top", labelAngle=0, labelFlush=False),
        y=alt.Y("A shown first:N", scale=winners),
        tooltip=["A shown first:N", "B shown first:N", "Pairs:Q"],
    )
    shade = alt.Scale(type="sqrt", domain=[0, most], range=[PALE, DEEP], interpolate="rgb")
    ink = alt.when(alt.datum["Pairs"] > most * 0.42).then(alt.value("white")).otherwise(alt.value(INK))
    cell = alt.selection_point("cell", fields=["a_first", "b_first"], toggle=False, empty=False)
    outline = base.mark_rect(cursor="pointer", fillOpacity=0, stroke=ORANGE, strokeWidth=4).encode(
        strokeOpacity=alt.when(cell).then(alt.value(1)).otherwise(alt.value(0))
    )
    layers = [
        base.mark_rect(stroke=GREY, strokeWidth=0.5).encode(
            color=alt.Color("Pairs:Q", scale=shade, legend=None)
        ),
        base.mark_text(fontSize=15, dy=-6).encode(text=alt.Text("Pairs:Q", format=","), color=ink),
        base.mark_text(fontSize=11, dy=12).encode(text="meaning:N", color=ink),
        outline.add_params(cell),
    ]
    return alt.LayerChart(layer=layers, height=290)
