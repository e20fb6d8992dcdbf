"""Charts of a judge's scores. Shape or position repeats whatever colour says."""

from collections.abc import Mapping, Sequence

import altair as alt
import pandas as pd

from reviewkit.domain.figures import Figure
from reviewkit.domain.results import NO_SCORE_BAR, Difference, TrendPoint
from reviewkit.reports.charts import BLUE, GREY, ORANGE, tooltips
from reviewkit.reports.results import MEAN, SHARE, difference_name


def bar_chart(counts: Mapping[str, int], title: str = "Items") -> alt.LayerChart:
    """A bar for each count, in grey where it is not of scores. The selection `row` gives `name`."""
    data = pd.DataFrame({"name": list(counts), "count": list(counts.values())})
    base = alt.Chart(data.assign(scored=~data["name"].str.startswith(NO_SCORE_BAR))).encode(
        y=alt.Y("name:N", scale=alt.Scale(domain=list(counts)), title=None).axis(
            labelLimit=340, labelFlush=False
        ),
        tooltip=[alt.Tooltip("name:N", title="Name"), alt.Tooltip("count:Q", title=title)],
    )
    widest = alt.Scale(domain=[0, max(1, *counts.values()) * 1.1], nice=False)
    bars = base.encode(
        x=alt.X("count:Q", title=title, scale=widest).axis(format=",d", tickMinStep=1, tickCount=6)
    )
    # The whole row takes the click, since a bar of one item among thousands is too thin to hit.
    rows = base.mark_bar(opacity=0.001, cursor="pointer").encode(x=alt.XValue(0), x2=alt.X2Value("width"))
    layers = [
        bars.mark_bar().encode(color=alt.ColorValue(GREY).condition(test=alt.datum["scored"], value=BLUE)),
        bars.mark_text(align="left", dx=4, color=GREY).encode(text=alt.Text("count:Q", format=",d")),
        rows.add_params(alt.selection_point("row", fields=["name"], toggle=False)),
    ]
    return alt.LayerChart(layer=layers, height=70 + 32 * len(counts))


def trend_chart(points: Sequence[TrendPoint], title: str, style: str) -> alt.LayerChart:
    """A line joins only the runs of one judge version. The selection `row` gives `name`, the run's number."""
    rows = [
        (
            str(p.run),
            f"Run {p.run}, {p.created_at:%d %b}: {p.judge}",
            p.judge,
            p.system,
            p.figure.text(style),
            *_ends(p.figure),
        )
        for p in points
    ]
    data = pd.DataFrame(rows, columns=["name", "Run", "Judge", "System", "Figure", "value", "low", "high"])
    base = alt.Chart(data.astype({"value": float, "low": float, "high": float})).encode(
        x=alt.X("Run:N", sort=list(data["Run"].unique()), title=None).axis(
            labelAngle=0, labelOverlap=True, labelExpr="split(datum.label, ': ')"
        ),
        xOffset=alt.XOffset("System:N", scale=alt.Scale(paddingOuter=1)),
        color=alt.Color("System:N").legend(orient="bottom", labelLimit=260),
        tooltip=tooltips("Run:N", "System:N", "Figure:N"),
    )
    value = alt.Y("value:Q", title=title).scale(zero=False).axis(format=style)
    dots = base.mark_point(filled=True, size=130, opacity=1, cursor="pointer")
    layers = [
        base.mark_line(strokeWidth=1.5).encode(y=value, detail=alt.Detail("Judge:N")),
        base.mark_rule(strokeWidth=2).encode(y=alt.Y("low:Q", title=title), y2=alt.Y2("high:Q")),
        dots.encode(y=value, shape=alt.Shape("System:N").legend(orient="bottom")).add_params(
            alt.selection_point("row", fields=["name"], toggle=False)
        ),
    ]
    return alt.LayerChart(layer=layers, height=360)


def dumbbell_chart(differences: Sequence[Difference], first: str, second: str) -> alt.LayerChart:
    """Each metric's two means, as places on its own scale. The selection `row` gives `name`, the metric."""
    rows = []
    for each in differences:
        lowest, highest = (0, 1) if each.label else (each.scale.values[0], each.scale.values[-1])
        for side, figure in ((first, each.first), (second, each.second)):
            if figure.value is not None:
                place, text = (
                    (figure.value - lowest) / (highest - lowest),
                    figure.text(SHARE if each.label else MEAN),
                )
                rows.append((each.metric, difference_name(each), side, place, text))
    data = pd.DataFrame(rows, columns=["name", "Criterion", "Side", "place", "Figure"])
    base = alt.Chart(data).encode(
        x=alt.X("place:Q", title="From the lowest level to the highest")
        .scale(domain=[0, 1])
        .axis(format=SHARE, tickCount=5),
        y=alt.Y("Criterion:N", sort=None, title=None).axis(labelLimit=260, labelFlush=False),
    )
    legend = alt.Legend(orient="top", title=None, labelLimit=320)
    ends = base.mark_point(filled=True, size=170, opacity=0.9, cursor="pointer").encode(
        color=alt.Color("Side:N", legend=legend).scale(domain=[first, second], range=[ORANGE, BLUE]),
        shape=alt.Shape("Side:N", legend=legend).scale(domain=[first, second], range=["diamond", "circle"]),
        tooltip=tooltips("Criterion:N", "Side:N", "Figure:N"),
    )
    layers = [
        base.mark_line(color=GREY, strokeWidth=3).encode(detail=alt.Detail("Criterion:N")),
        ends.add_params(alt.selection_point("row", fields=["name"], toggle=False)),
    ]
    return alt.LayerChart(layer=layers, height=110 + 40 * len(differences))


def _ends(figure: Figure) -> tuple[float | None, ...]:
    return figure.value, figure.low, figure.high
