"""Charts in shades of one blue, so that they suit both themes and every kind of colour vision.

Give every channel as its class, such as `alt.Text`: Altair takes milliseconds to find the class for each.
"""

from collections.abc import Mapping, Sequence

import altair as alt
import pandas as pd

from reviewkit.domain.agreement import JudgeAgreement
from reviewkit.domain.figures import Figure
from reviewkit.domain.scale import Scale

BLUE, PALE, DEEP, GREY, INK, ORANGE = "#3987d6", "#eaf2fb", "#124a87", "#8a8f98", "#14202e", "#e69f00"
MAX_PRINTED_LEVELS = 12

# The pages' tests check each whole chart as it is drawn. Checking each part as it is made as well is slow.
alt.utils.schemapi.disable_debug_mode()


def tooltips(*fields: str) -> list[alt.Tooltip]:
    return [alt.Tooltip(field) for field in fields]


def confusion_chart(result: JudgeAgreement, scale: Scale) -> alt.LayerChart:
    """Experts in rows, the judge in columns. The selection `cell` gives the values `human` and `judge`.

    It is empty for a judge whose scores lie between the levels.
    """
    printed = len(scale.levels) <= MAX_PRINTED_LEVELS
    rows = [
        (human.value, judge.value, human.label, judge.label, count, f"{round(count, 1):,.10g}")
        for human, counts in zip(scale.levels, result.confusion or (), strict=False)
        for judge, count in zip(scale.levels, counts, strict=True)
        if printed or count
    ]
    cells = pd.DataFrame(rows, columns=["human", "judge", "Experts", "Judge", "count", "Items"])
    most = max((row[4] for row in rows), default=0)
    labels = [level.label for level in scale.levels]
    levels, overlap = alt.Scale(domain=labels), not printed
    base = alt.Chart(cells).encode(
        x=alt.X("Judge:N", scale=levels).axis(
            orient="top", labelAngle=0, labelOverlap=overlap, labelFlush=False
        ),
        y=alt.Y("Experts:N", scale=levels).axis(labelOverlap=overlap, labelFlush=False),
        tooltip=tooltips("Experts:N", "Judge:N", "Items:N"),
    )
    counts = base.mark_text(fontSize=14, fontWeight=600).encode(text=alt.Text("Items:N"))
    layers = heat_layers(base, "count", most, ["human", "judge"], [counts] * printed)
    return alt.LayerChart(layer=layers, height=min(520, 130 + 52 * len(labels)))


def heat_layers(
    base: alt.Chart, count: str, most: float, fields: list[str], texts: Sequence[alt.Chart]
) -> list[alt.Chart]:
    """Cells shaded by `count`, under `texts` or else with a legend. The selection `cell` gives `fields`."""
    shade = alt.Scale(type="sqrt", domain=[0, most or 1], range=[PALE, DEEP], interpolate="rgb")
    heat = base.mark_rect(stroke=GREY, strokeWidth=0.5 * bool(texts)).encode(
        color=alt.Color(f"{count}:Q", scale=shade, title="Items", legend=None if texts else alt.Legend())
    )
    ink = alt.ColorValue(INK).condition(test=alt.datum[count] > most * 0.42, value="white")
    # An outline marks the choice: fading the other cells would make their counts unreadable on a dark page.
    cell = alt.selection_point("cell", fields=fields, toggle=False, empty=False)
    outline = base.mark_rect(cursor="pointer", fillOpacity=0, stroke=ORANGE, strokeWidth=4).encode(
        strokeOpacity=alt.StrokeOpacityValue(0).condition(param=cell.name, empty=False, value=1)
    )
    return [heat, *(text.encode(color=ink) for text in texts), outline.add_params(cell)]


def interval_chart(
    rows: Mapping[str, Figure], title: str, *, style: str = ".2f", limit: float | None = None
) -> alt.LayerChart:
    """A dot and whiskers for each figure, and a dashed line at `limit`. The selection `row` gives `name`."""
    data = pd.DataFrame(
        [(name, one.value, one.low, one.high, one.text(style), one.n) for name, one in rows.items()],
        columns=["name", "value", "low", "high", "Figure", "n"],
    ).astype({"value": float, "low": float, "high": float})
    base = alt.Chart(data).encode(
        y=alt.Y("name:N", scale=alt.Scale(domain=list(rows)), title=None).axis(
            labelLimit=260, labelFlush=False
        ),
        tooltip=[alt.Tooltip("name:N", title="Name"), *tooltips("Figure:N", "n:Q")],
    )
    axis = alt.Axis(format=style, title=title, tickCount=6)
    dots = base.mark_point(color=BLUE, filled=True, size=110, opacity=1, cursor="pointer")
    missing = base.transform_filter("!isValid(datum.value)").mark_text(color=GREY, align="left")
    layers = [
        base.mark_rule(color=BLUE, strokeWidth=2).encode(
            x=alt.X("low:Q", axis=axis).scale(zero=False), x2=alt.X2("high:Q")
        ),
        dots.encode(x=alt.X("value:Q", axis=axis).scale(zero=False, padding=12)).add_params(
            alt.selection_point("row", fields=["name"])
        ),
        missing.encode(x=alt.XValue(6), text=alt.Text("Figure:N")),
    ]
    if limit is not None:
        line = alt.Chart(pd.DataFrame({"limit": [limit]})).mark_rule(color=GREY, strokeDash=[5, 4])
        layers.append(line.encode(x=alt.X("limit:Q", axis=axis)))
    return alt.LayerChart(layer=layers, height=70 + 34 * len(rows))
