"""Where the first relevant result falls, and what a cut-off trades."""

from collections.abc import Mapping

import altair as alt
import numpy as np
import pandas as pd

from reviewkit.domain.retrieval import Scored, Tuning
from reviewkit.reports.charts import BLUE, ORANGE, tooltips

NOT_FOUND = "Not found"
_RANKS_SHOWN = 10
_POINTS = 200


def first_ranks(scored: Scored) -> "pd.Series[str]":
    """By question, the bar of `rank_chart` that it falls in."""
    names = [*map(str, range(1, _RANKS_SHOWN + 1)), f"Over {_RANKS_SHOWN}"][: scored.k]
    codes = (scored.questions["first_hit"].clip(upper=len(names)) - 1).fillna(len(names)).astype(int)
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index([*names, NOT_FOUND])), codes.index)


def rank_chart(scored: Scored) -> alt.Chart:
    """The selection `bar` gives `Rank`."""
    counts = first_ranks(scored).value_counts(sort=False)
    data = pd.DataFrame({"Rank": counts.index.astype(str), "Questions": counts.to_numpy()})
    bar = alt.selection_point("bar", fields=["Rank"], toggle=False)
    chart: alt.Chart = (
        alt.Chart(data, height=240)
        .mark_bar(cursor="pointer")
        .encode(
            x=alt.X("Rank:N", sort=None, title="Rank of the first relevant result").axis(labelAngle=0),
            y=alt.Y("Questions:Q").axis(tickMinStep=1),
            color=alt.ColorValue(BLUE).condition(test=alt.datum["Rank"] == NOT_FOUND, value=ORANGE),
            opacity=alt.OpacityValue(0.35).condition(param=bar.name, value=1),
            tooltip=tooltips("Rank:N", "Questions:Q"),
        )
        .add_params(bar)
    )
    return chart


def cutoff_chart(tunings: Mapping[str, Tuning]) -> alt.LayerChart:
    """A precision-recall curve for each system, marked at the cut-off.

    The selection `point` gives `cutoff`.
    """
    curves = pd.concat(_thinned(each.curve).assign(System=name) for name, each in tunings.items())
    marks = pd.DataFrame(
        (name, each.cut.recall.value, each.cut.precision.value or 0, f"cut-off {each.cut.cutoff:g}")
        for name, each in tunings.items()
    ).set_axis(["System", "recall", "precision", "text"], axis=1)
    legend = alt.Legend(orient="top", title=None, labelLimit=400, symbolType="stroke")
    place = {
        "x": alt.X("recall:Q", title="Recall").axis(format=".0%").scale(domain=[0, 1]),
        "y": alt.Y("precision:Q", title="Precision").axis(format=".0%").scale(domain=[0, 1]),
        "color": alt.Color("System:N", legend=legend).scale(domain=list(tunings), range=[BLUE, ORANGE]),
    }
    line, marked = (alt.Chart(data).encode(**place) for data in (curves, marks))  # type: ignore[arg-type]
    shares = [alt.Tooltip(f"{name}:Q", format=".0%") for name in ("recall", "precision")]
    layers = [
        line.mark_line().encode(
            order=alt.Order("cutoff:Q", sort="descending"),
            strokeDash=alt.StrokeDash("System:N", legend=legend).scale(domain=list(tunings)),
        ),
        line.mark_point(size=150, opacity=0, filled=True, cursor="pointer")
        .encode(tooltip=[alt.Tooltip("System:N"), alt.Tooltip("cutoff:Q", title="cut-off"), *shares])
        .add_params(alt.selection_point("point", fields=["cutoff"], toggle=False)),
        marked.mark_point(size=140, filled=True, opacity=1),
        marked.mark_text(dy=-14, dx=6, fontSize=13, align="left").encode(text=alt.Text("text:N")),
    ]
    return alt.LayerChart(layer=layers, height=380)


def _thinned(curve: pd.DataFrame) -> pd.DataFrame:
    return curve.iloc[np.unique(np.linspace(0, len(curve) - 1, _POINTS).astype(int))]
